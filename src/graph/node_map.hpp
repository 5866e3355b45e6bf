/// Sets and maps of nodes, for passes over a whole graph.
///
/// Nodes that are close in a graph have close serials, so these keep runs of serials together in
/// pages. With a hash table of pointers, nearly every lookup in a large graph would miss the cache.
#pragma once

#include <array>
#include <bitset>
#include <optional>
#include <unordered_map>
#include <utility>

#include "graph/node.hpp"

namespace winesap {

constexpr std::size_t kNodesInPage = 64;

class NodeSet {
 public:
  /// Returns whether the node is new.
  bool insert(const Node& node) {
    auto&& bit = pages_[node.serial / kNodesInPage][node.serial % kNodesInPage];
    if (bit) return false;
    bit = true;
    return true;
  }

  bool contains(const Node& node) const {
    const auto page = pages_.find(node.serial / kNodesInPage);
    return page != pages_.end() && page->second[node.serial % kNodesInPage];
  }

 private:
  std::unordered_map<std::uint64_t, std::bitset<kNodesInPage>> pages_;
};

/// References to its values stay valid as it grows.
template <class T>
class NodeMap {
 public:
  /// Null if the node has no value.
  const T* find(const Node& node) const {
    const auto page = pages_.find(node.serial / kNodesInPage);
    if (page == pages_.end()) return nullptr;
    const std::optional<T>& value = page->second[node.serial % kNodesInPage];
    return value ? &*value : nullptr;
  }
  T* find(const Node& node) { return const_cast<T*>(std::as_const(*this).find(node)); }
  bool contains(const Node& node) const { return find(node) != nullptr; }

  /// Throws if the node has no value.
  const T& at(const Node& node) const {
    // NOLINTNEXTLINE(bugprone-unchecked-optional-access)
    return pages_.at(node.serial / kNodesInPage)[node.serial % kNodesInPage].value();
  }

  T& operator[](const Node& node) {
    std::optional<T>& value = pages_[node.serial / kNodesInPage][node.serial % kNodesInPage];
    return value ? *value : value.emplace();
  }

 private:
  std::unordered_map<std::uint64_t, std::array<std::optional<T>, kNodesInPage>> pages_;
};

}  // namespace winesap
