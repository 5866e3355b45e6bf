/// Producer-consumer fusion. Materialized values are taken in order. Each joins the latest of its
/// producers' groups, if that group can compute it point by point and no cycle results, and
/// otherwise starts a group.
#include <algorithm>

#include "compiler/fuse/fusion_cost.hpp"
#include "compiler/fuse/membership.hpp"
#include "compiler/fuse/native_group.hpp"
#include "compiler/ir/coordinate_memo.hpp"
#include "compiler/passes.hpp"
#include "graph/shape.hpp"

namespace winesap::compiler {
namespace {

/// Gives each output a node of its own, since each needs a buffer of its own.
Tensors distinct_outputs(const Tensors& outputs) {
  Tensors distinct;
  NodeSet taken;
  for (Tensor output : outputs) {
    while (node_of(output).op == Op::Reshape) output = Tensor(node_of(output).inputs[0]);
    if (node_of(output).op == Op::Placeholder || !taken.insert(node_of(output))) {
      output = make_tensor({Op::Materialize, {output}});
    }
    distinct.push_back(output);
  }
  return distinct;
}

/// Whether a value's neighbours in the nest lie apart in memory along every axis, and it and its
/// source overflow the cache.
bool is_scattered(const DeviceCosts& device, const Node& node, const Index& offset) {
  return !is_cached(device, 2 * element_count(node.shape)) && offset.first_step(kRow) != 1 &&
         offset.first_step(kColumn) != 1;
}

class GroupFormer {
 public:
  GroupFormer(const Target& target, bool fuse) : target_(target), fuse_(fuse) {}

  void add_buffer(const Node& node, ProgramBuffer::Role role) {
    if (buffers_.contains(node)) return;
    buffers_[node] = static_cast<BufferId>(graph_.buffers.size());
    graph_.buffers.push_back({role, node.dtype, element_count(node.shape)});
    homes_.push_back(kNoGroup);
  }

  void place(const Node& node) {
    if (node.op == Op::Placeholder || is_same(element_count(node.shape), 0)) return;
    if (node.op == Op::Kernel && joins_call(node)) return;
    const GroupSet producers = producers_of(node);
    int latest = -1;
    for (const GroupId producer : producers) latest = std::max(latest, depths_[producer]);
    for (const GroupId producer : producers) {
      if (fuse_ && depths_[producer] == latest && try_join(node, producer, producers)) return;
    }
    home_of(node) = graph_.dependencies.add_group(producers);
    drafts_.push_back(start_group(node, buffers_));
    depths_.push_back(latest + 1);
  }

  GroupGraph finish(const Tensors& outputs) {
    graph_.groups.reserve(drafts_.size());
    for (Draft& draft : drafts_) graph_.groups.push_back(std::move(draft.group));
    for (const Tensor& output : outputs) graph_.outputs.push_back(buffers_.at(node_of(output)));
    return std::move(graph_);
  }

 private:
  static constexpr GroupId kNoGroup = -1;

  GroupId& home_of(const Node& node) { return homes_[buffers_.at(node)]; }

  /// The groups of the materialized values that the node's expression reads.
  GroupSet producers_of(const Node& node) {
    GroupSet producers;
    inlined_.assign({&node});
    for (std::size_t next = 0; next < inlined_.size(); ++next) {
      for (const Tensor& tensor : inlined_[next]->inputs) {
        const Node& input = node_of(tensor);
        if (const BufferId* buffer = buffers_.find(input)) {
          if (homes_[*buffer] != kNoGroup) producers.insert(homes_[*buffer]);
        } else if (std::ranges::count(inlined_, &input) == 0) {
          inlined_.push_back(&input);
        }
      }
    }
    return producers;
  }

  bool joins_call(const Node& node) {
    std::vector<const Node*>& others = calls_[node_of(node.inputs[0])];
    const auto twin =
        std::ranges::find_if(others, [&](const Node* other) { return is_same_call(node, *other); });
    if (twin == others.end()) {
      others.push_back(&node);
      return false;
    }
    home_of(node) = home_of(**twin);
    join_native(drafts_[home_of(node)], node, buffers_);
    return true;
  }

  bool try_join(const Node& node, GroupId home, const GroupSet& producers) {
    const auto is_acceptable = [&](const Index& offset) {
      return !(target_.needs_contiguous_stores && is_scattered(target_.costs, node, offset)) &&
             !graph_.dependencies.may_precede(home, producers);
    };
    if (!join_group(drafts_[home], node, buffers_, target_.costs.kernel, is_acceptable))
      return false;
    home_of(node) = home;
    for (const GroupId other : producers) {
      if (other == home) continue;
      graph_.dependencies.add_edge(other, home);
      depths_[home] = std::max(depths_[home], depths_[other] + 1);
    }
    return true;
  }

  const Target& target_;
  bool fuse_;
  GroupGraph graph_;
  NodeBuffers buffers_;
  /// For each buffer, the group that stores it.
  std::vector<GroupId> homes_;
  std::vector<Draft> drafts_;
  /// The longest chain of groups before each one, when it last grew. It only guides choices.
  std::vector<int> depths_;
  /// The nodes that started the group of a native kernel, by their first input.
  NodeMap<std::vector<const Node*>> calls_;
  /// Scratch space of `producers_of`.
  std::vector<const Node*> inlined_;
};

}  // namespace

GroupGraph form_groups(const Tensors& inputs, const Tensors& outputs, const Target& target,
                       bool fuse) {
  const Tensors results = distinct_outputs(outputs);
  const Tensors materialized = choose_materialized(results, target, fuse);

  const CoordinateMemo memo;
  GroupFormer former(target, fuse);
  using Role = ProgramBuffer::Role;
  for (const Tensor& input : inputs) former.add_buffer(node_of(input), Role::Input);
  for (const Tensor& result : results) former.add_buffer(node_of(result), Role::Output);
  for (const Tensor& tensor : materialized) former.add_buffer(node_of(tensor), Role::Temporary);
  for (const Tensor& tensor : materialized) former.place(node_of(tensor));
  return former.finish(results);
}

}  // namespace winesap::compiler
