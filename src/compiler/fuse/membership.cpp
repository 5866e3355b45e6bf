#include "compiler/fuse/membership.hpp"

#include <algorithm>
#include <optional>

#include "compiler/fuse/limits.hpp"
#include "compiler/fuse/native_group.hpp"
#include "graph/primitive.hpp"
#include "graph/shape.hpp"

namespace winesap::compiler {
namespace {

bool any_depends_on(const Coordinates& coordinates, int axis_id) {
  return std::any_of(coordinates.begin(), coordinates.end(),
                     [&](const Index& index) { return index.depends_on(axis_id); });
}

/// Runs `axes` of `at` through the positions of `position`.
void sweep(Coordinates& at, const Shape& shape, const Axes& axes, const Index& position) {
  const Coordinates swept = unflatten_index(position, pick(shape, axes));
  for (std::size_t place = 0; place < axes.size(); ++place) at[axes[place]] = swept[place];
}

/// Returns the list that got the member's store.
std::vector<Store>& add_member(Draft& draft, const Node& node, Member member,
                               const NodeBuffers& buffers) {
  Group& group = draft.group;
  const bool per_element =
      group.anchor == Anchor::Reduce && any_depends_on(member.coordinates, kColumn);
  std::vector<Store>& stores = per_element ? group.element_stores : group.stores;
  stores.push_back({buffers.at(node), flatten_index(member.coordinates, node.shape), member.value});
  draft.members.emplace_back(&node, std::move(member));
  return stores;
}

/// `at` holds the coordinates of the reduction's input.
Member lower_reduction(Lowering& lowering, Group& group, const Node& node, const Coordinates& at) {
  const ExpressionId value = lowering.value(node.inputs[0], at);
  group.reductions.push_back({combiner_of(node.op), value});
  return {pick(at, other_axes(node.get<Axes>(), node.inputs[0].ndim())),
          lowering.result(static_cast<int>(group.reductions.size()) - 1, node.dtype)};
}

Member start_map(Lowering& lowering, Group& group, const Node& node) {
  group.rows = element_count(node.shape);
  const Coordinates at = unflatten_index(group.axis(kRow), node.shape);
  return {at, lowering.compute(node, at)};
}

Member start_reduction(Lowering& lowering, Group& group, const Node& node) {
  const Tensor& input = node.inputs[0];
  group.anchor = Anchor::Reduce;
  group.rows = element_count(node.shape);
  group.columns = element_count(pick(input.shape(), node.get<Axes>()));
  Coordinates at(input.ndim());
  sweep(at, input.shape(), other_axes(node.get<Axes>(), input.ndim()), group.axis(kRow));
  sweep(at, input.shape(), node.get<Axes>(), group.axis(kColumn));
  return lower_reduction(lowering, group, node, at);
}

/// See `multiply_with_fallback`.
Fallback lower_fallback(Lowering& lowering, const Group& group, const Node& matmul) {
  const Size length = matmul.inputs[2].length(kInner);
  const auto lower = [&](const Tensor& factor) {
    Coordinates at{group.axis(kBatch), group.axis(kRow), group.axis(kColumn),
                   Index::axis(kInner, length)};
    for (int axis = 0; axis < kAxisCount; ++axis) {
      if (is_same(factor.length(axis), 1)) at[axis] = 0;
    }
    return lowering.value(factor, at);
  };
  return {lower(matmul.inputs[2]), lower(matmul.inputs[3]), length};
}

Member start_matmul(Lowering& lowering, Group& group, const Node& node) {
  group.anchor = Anchor::Matmul;
  group.batches = node.shape[0];
  group.rows = node.shape[1];
  group.columns = node.shape[2];
  group.inner = node.inputs[0].length(2);
  const Index batch = group.axis(kBatch);
  group.left = lowering.value(node.inputs[0], {batch, group.axis(kRow), group.axis(kInner)});
  group.right = lowering.value(node.inputs[1], {batch, group.axis(kInner), group.axis(kColumn)});
  if (node.inputs.size() > 2) group.fallback = lower_fallback(lowering, group, node);
  return {{batch, group.axis(kRow), group.axis(kColumn)}, lowering.result(0, node.dtype)};
}

Member start_scatter(Lowering& lowering, Group& group, const Node& node) {
  const int axis = node.get<Axes>()[0];
  const Axes before = all_axes(axis);
  const Axes after = other_axes(all_axes(axis + 1), node.inputs[0].ndim());
  group.anchor = Anchor::Scatter;
  group.accumulates = node.op == Op::ScatterAdd;
  group.batches = element_count(pick(node.shape, before));
  group.rows = node.shape[axis];
  group.columns = element_count(pick(node.shape, after));
  group.inner = node.inputs[1].length(axis);
  Coordinates at(node.shape.size());
  sweep(at, node.shape, before, group.axis(kBatch));
  sweep(at, node.shape, after, group.axis(kColumn));
  at[axis] = group.axis(kInner);
  group.target = lowering.value(node.inputs[1], at);
  group.update = lowering.value(node.inputs[2], at);
  at[axis] = group.axis(kRow);
  return {at, lowering.value(node.inputs[0], at)};
}

/// Finds which element of a node belongs to each point of a draft's nest, by following a member's
/// coordinates forwards through elementwise nodes and one-to-one views.
class Aligner {
 public:
  Aligner(const Draft& draft, const NodeBuffers& buffers) : draft_(draft), buffers_(buffers) {}

  std::optional<Coordinates> of_value(const Node& node) {
    if (const Member* member = draft_.find(node)) return member->coordinates;
    if (buffers_.contains(node) || std::ranges::count(visited_, &node) > 0) return std::nullopt;
    visited_.push_back(&node);
    return from_inputs(node);
  }

  std::optional<Coordinates> from_inputs(const Node& node) {
    for (std::size_t place = node.op == Op::Gather ? 1 : 0; place < node.inputs.size(); ++place) {
      if (const auto at = of_value(node_of(node.inputs[place]))) {
        return fusion_of(node) == Fusion::View ? through_view(node, *at) : at;
      }
    }
    return std::nullopt;
  }

 private:
  std::optional<Coordinates> through_view(const Node& view, const Coordinates& at) const {
    switch (view.op) {
      case Op::Reshape: return reshape_coordinates(at, view.inputs[0].shape(), view.shape);
      case Op::Permute: return pick(at, view.get<Axes>());
      case Op::Broadcast: return across_columns(view, at);
      default: return std::nullopt;
    }
  }

  /// A row's result, stretched back over the columns that it was reduced from.
  std::optional<Coordinates> across_columns(const Node& broadcast, Coordinates at) const {
    const Group& group = draft_.group;
    const Tensor& input = broadcast.inputs[0];
    if (group.anchor != Anchor::Reduce || !is_same(element_count(input), group.rows) ||
        !is_same(element_count(broadcast.shape), group.rows * group.columns)) {
      return std::nullopt;
    }
    Axes stretched = all_axes(input.ndim());
    std::erase_if(stretched, [&](int axis) {
      return !is_same(input.length(axis), 1) || is_same(broadcast.shape[axis], 1);
    });
    sweep(at, broadcast.shape, stretched, group.axis(kColumn));
    return at;
  }

  const Draft& draft_;
  const NodeBuffers& buffers_;
  std::vector<const Node*> visited_;
};

/// Whether a reduction whose input is at `at` runs over exactly the group's columns.
bool reduces_columns(const Group& group, const Node& node, const Coordinates& at) {
  const auto& axes = node.get<Axes>();
  return group.anchor == Anchor::Reduce && is_same(element_count(node.shape), group.rows) &&
         !any_depends_on(pick(at, axes), kRow) &&
         !any_depends_on(pick(at, other_axes(axes, node.inputs[0].ndim())), kColumn);
}

}  // namespace

Draft start_group(const Node& node, const NodeBuffers& buffers) {
  Draft draft;
  Lowering lowering(draft, buffers);
  Member member;
  switch (fusion_of(node)) {
    case Fusion::Reduce: member = start_reduction(lowering, draft.group, node); break;
    case Fusion::Matmul: member = start_matmul(lowering, draft.group, node); break;
    case Fusion::Scatter: member = start_scatter(lowering, draft.group, node); break;
    case Fusion::Native: member = start_native(lowering, draft.group, node); break;
    default: member = start_map(lowering, draft.group, node);
  }
  add_member(draft, node, std::move(member), buffers);
  return draft;
}

void join_native(Draft& draft, const Node& node, const NodeBuffers& buffers) {
  Lowering lowering(draft, buffers);
  add_member(draft, node, native_result(lowering, node), buffers);
}

bool join_group(Draft& draft, const Node& node, const NodeBuffers& buffers,
                const KernelLimits& limits,
                const std::function<bool(const Index&)>& is_acceptable) {
  Group& group = draft.group;
  const Fusion fusion = fusion_of(node);
  if (group.anchor >= Anchor::Scatter || fusion > Fusion::Reduce) return false;
  const std::optional<Coordinates> at = Aligner(draft, buffers).from_inputs(node);
  if (!at || (fusion == Fusion::Reduce && !reduces_columns(group, node, *at))) return false;

  const std::size_t old_expressions = group.expressions.size();
  const std::size_t old_reductions = group.reductions.size();
  Lowering lowering(draft, buffers);
  Member member = fusion == Fusion::Reduce ? lower_reduction(lowering, group, node, *at)
                                           : Member{*at, lowering.compute(node, *at)};
  std::vector<Store>& stores = add_member(draft, node, std::move(member), buffers);
  if (!lowering.failed() && fits_one_kernel(limits, group) && is_acceptable(stores.back().index))
    return true;
  stores.pop_back();
  draft.members.pop_back();
  group.expressions.resize(old_expressions);
  group.reductions.resize(old_reductions);
  return false;
}

}  // namespace winesap::compiler
