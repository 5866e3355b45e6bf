/// Fusion. Named nodes are taken in order. Each joins the latest group that it reads from, if that
/// group can compute it point by point and no cycle results, and otherwise starts a group.
#include <algorithm>

#include "compiler/fuse/membership.hpp"
#include "compiler/fuse/native_group.hpp"
#include "compiler/passes.hpp"
#include "graph/shape.hpp"
#include "graph/walk.hpp"

namespace winesap::compiler {
namespace {

/// Gives each output a node of its own, since each needs a buffer of its own.
Tensors distinct_outputs(const Tensors& outputs) {
  Tensors distinct;
  std::unordered_set<const Node*> taken;
  for (Tensor output : outputs) {
    while (node_of(output).op == Op::Reshape) output = Tensor(node_of(output).inputs[0]);
    if (node_of(output).op == Op::Placeholder || !taken.insert(&node_of(output)).second) {
      output = make_tensor({Op::Materialize, {output}});
    }
    distinct.push_back(output);
  }
  return distinct;
}

/// Whether a large member's neighbours in the nest lie apart in memory, along every axis.
bool is_scattered(const Draft& draft, const Node& member) {
  constexpr std::int64_t kCachedElements = 1 << 16;
  if (element_count(member.shape) < kCachedElements) return false;
  const Index place = flatten_index(draft.members.at(&member).coordinates, member.shape);
  return place.first_step(kRow) != 1 && place.first_step(kColumn) != 1;
}

class GroupFormer {
 public:
  GroupFormer(const Target& target, bool fuse) : target_(target), fuse_(fuse) {}

  void add_buffer(const Node& node, ProgramBuffer::Role role) {
    if (buffers_.emplace(&node, static_cast<BufferId>(graph_.buffers.size())).second) {
      graph_.buffers.push_back({role, node.dtype, element_count(node.shape)});
    }
  }

  void place(const Tensor& tensor) {
    const Node& node = node_of(tensor);
    if (node.op == Op::Placeholder || tensor.size() == 0) return;
    if (node.op == Op::Kernel && joins_call(node)) return;
    const std::set<int> sources = source_groups(node);
    int latest = -1;
    for (const int source : sources) latest = std::max(latest, depths_[source]);
    for (const int source : sources) {
      if (fuse_ && depths_[source] == latest && try_join(node, source, sources)) return;
    }
    homes_[&node] = static_cast<int>(drafts_.size());
    drafts_.push_back(start_group(node, buffers_));
    graph_.predecessors.push_back(sources);
    depths_.push_back(latest + 1);
  }

  GroupGraph finish(const Tensors& outputs) {
    for (Draft& draft : drafts_) graph_.groups.push_back(std::move(draft.group));
    for (const Tensor& output : outputs) graph_.outputs.push_back(buffers_.at(&node_of(output)));
    return std::move(graph_);
  }

 private:
  std::set<int> source_groups(const Node& node) const {
    std::set<int> sources;
    const auto is_named = [&](const Node& other) { return buffers_.contains(&other); };
    for (const Tensor& tensor : topological_order(node.inputs, is_named)) {
      const auto home = homes_.find(&node_of(tensor));
      if (home != homes_.end()) sources.insert(home->second);
    }
    return sources;
  }

  bool joins_call(const Node& node) {
    const auto twin =
        std::ranges::find_if(calls_, [&](const Node* other) { return is_same_call(node, *other); });
    if (twin == calls_.end()) {
      calls_.push_back(&node);
      return false;
    }
    const int home = homes_.at(*twin);
    join_native(drafts_[home], node, buffers_);
    homes_[&node] = home;
    return true;
  }

  bool try_join(const Node& node, int home, std::set<int> others) {
    others.erase(home);
    std::optional<Draft> joined = join_group(drafts_[home], node, buffers_);
    if (!joined || (target_.needs_contiguous_stores && is_scattered(*joined, node))) return false;
    if (graph_.any_needs(others, home)) return false;
    drafts_[home] = std::move(*joined);
    homes_[&node] = home;
    for (const int other : others) {
      graph_.predecessors[home].insert(other);
      depths_[home] = std::max(depths_[home], depths_[other] + 1);
    }
    return true;
  }

  const Target& target_;
  bool fuse_;
  GroupGraph graph_;
  NodeBuffers buffers_;
  std::vector<Draft> drafts_;
  /// The longest chain of groups before each one, when it last grew. It only guides choices.
  std::vector<int> depths_;
  std::unordered_map<const Node*, int> homes_;
  /// The nodes that started the group of a native kernel.
  std::vector<const Node*> calls_;
};

}  // namespace

bool GroupGraph::any_needs(const std::set<int>& later, int earlier) const {
  std::vector<int> open(later.begin(), later.end());
  std::vector<bool> seen(predecessors.size());
  while (!open.empty()) {
    const int group = open.back();
    open.pop_back();
    for (const int predecessor : predecessors[group]) {
      if (predecessor == earlier) return true;
      if (!seen[predecessor]) open.push_back(predecessor);
      seen[predecessor] = true;
    }
  }
  return false;
}

GroupGraph form_groups(const Tensors& inputs, const Tensors& outputs, const Target& target,
                       bool fuse) {
  const Tensors results = distinct_outputs(outputs);
  Tensors order = pending_order(results);
  const NamedNodes named = choose_named(order, results, target, fuse);
  std::erase_if(order, [&](const Tensor& tensor) { return !named.contains(&node_of(tensor)); });

  GroupFormer former(target, fuse);
  using Role = ProgramBuffer::Role;
  for (const Tensor& input : inputs) former.add_buffer(node_of(input), Role::Input);
  for (const Tensor& result : results) former.add_buffer(node_of(result), Role::Output);
  for (const Tensor& tensor : order) former.add_buffer(node_of(tensor), Role::Temporary);
  for (const Tensor& tensor : order) former.place(tensor);
  return former.finish(results);
}

}  // namespace winesap::compiler
