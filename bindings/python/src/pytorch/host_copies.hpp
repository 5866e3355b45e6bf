/// Copies on the CPU of small arrays that were sent to a GPU. A check of a mask or of labels is
/// answered from them, and so does not wait for the step that the GPU is running.
///
/// Arrays never change, so a copy is right for as long as its array lives. Everything here needs
/// the graph lock.
#pragma once

#include <list>
#include <unordered_map>

#include "graph/node.hpp"

namespace winesap::python::pytorch {

class HostCopies {
 public:
  /// Copies `bytes`, the elements of `array`, if they are of a kind that programs look at.
  void offer(const Tensor& array, std::span<const std::byte> bytes);
  /// `copy` need not have run.
  void keep(const Tensor& array, const Tensor& copy);
  /// Undefined if there is none.
  Tensor find(const Tensor& array) const;

 private:
  struct Copy {
    /// This also keeps any other node from having the same address.
    std::weak_ptr<Node> original;
    const Node* address;
    std::uint64_t size_bytes;
  };

  void drop(std::list<Copy>::iterator copy);

  /// The oldest comes first.
  std::list<Copy> copies_;
  std::unordered_map<const Node*, Tensor> by_address_;
  std::uint64_t held_bytes_ = 0;
  /// The copies of dead arrays are dropped when this much is held.
  std::uint64_t sweep_bytes_ = 0;
};

}  // namespace winesap::python::pytorch
