#include "runtime/sharding.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "graph/primitive.hpp"
#include "graph/shape.hpp"
#include "ranks/launcher.hpp"
#include "winesap/ops.hpp"

namespace winesap {
namespace {

std::int64_t units_before(const Split& split, std::ptrdiff_t rank) {
  return std::reduce(split.shares.begin(), split.shares.begin() + rank);
}

std::int64_t all_units(const Split& split) { return units_before(split, std::ssize(split.shares)); }

std::int64_t count_before(const Shape& shape, int axis) {
  return element_count({shape.begin(), shape.begin() + axis});
}

/// A tensor seen as [outer, the units with what is inside them], and this rank's run of the second.
struct OwnRun {
  OwnRun(const Shape& whole, const Split& split) : shape(whole), axis(split.axis) {
    if (split.outer > 1) {
      shape[axis] /= split.outer;
      shape.insert(shape.begin() + axis++, split.outer);
    }
    const std::int64_t inner = shape[axis] / all_units(split);
    first = units_before(split, job_place().rank) * inner;
    end = units_before(split, job_place().rank + 1) * inner;
  }

  Shape shape;
  int axis;
  std::int64_t first;
  std::int64_t end;
};

/// The axis of each input, and then of the result, that runs along the split one, or else kNoAxis.
/// It is empty if the node has no such rule.
using AxisMap = std::vector<int>;
constexpr int kNoAxis = -1;

bool has_axis(const Axes& axes, int axis) { return std::ranges::count(axes, axis) > 0; }

AxisMap map_view(const Node& node, int axis) {
  const auto keeps_length = [&] { return node.inputs[0].dim(axis) == node.shape[axis]; };
  const auto kept_if = [&](bool holds, int shift = 0) {
    return holds ? AxisMap{axis, axis + shift} : AxisMap{};
  };
  switch (node.op) {
    case Op::Broadcast: return kept_if(keeps_length());
    case Op::Permute: return {axis, inverse_permutation(node.get<Axes>())[axis]};
    case Op::Flip: return kept_if(!has_axis(node.get<Axes>(), axis));
    case Op::Slice:
    case Op::Pad: {
      const auto& strided = node.get<Strided>();
      return kept_if(keeps_length() && strided.starts[axis] == 0 && strided.steps[axis] == 1);
    }
    case Op::Windows:
      return kept_if(axis != node.get<Window>().axis, axis > node.get<Window>().axis ? 1 : 0);
    case Op::Fold: {
      const int distance = axis - node.get<Window>().axis;
      return kept_if(distance < 0 || distance > 1, distance > 1 ? -1 : 0);
    }
    default: return {};
  }
}

AxisMap map_reduction(const Axes& reduced, int axis) {
  if (has_axis(reduced, axis)) return {axis, kNoAxis};
  const auto earlier = std::ranges::count_if(reduced, [axis](int other) { return other < axis; });
  return {axis, axis - static_cast<int>(earlier)};
}

AxisMap map_matmul(std::size_t which, int axis) {
  // The batch, the rows, the columns and the K axis.
  const std::array<AxisMap, 4> maps{{{0, 0, 0}, {1, kNoAxis, 1}, {kNoAxis, 2, 2}, {2, 1, kNoAxis}}};
  return *std::ranges::find(maps, axis, [which](const AxisMap& map) { return map[which]; });
}

AxisMap map_axis(const Node& node, std::size_t which, int axis) {
  AxisMap everywhere(node.inputs.size() + 1, axis);
  if (fusion_of(node) == Fusion::Elementwise) return everywhere;
  if (fusion_of(node) == Fusion::Reduce) return map_reduction(node.get<Axes>(), axis);
  const auto is_indexed = [&] { return node.get<Axes>()[0] == axis; };
  switch (node.op) {
    case Op::Matmul: return map_matmul(which, axis);
    case Op::Conv:
    case Op::ConvInputGradient: return axis == 0 ? AxisMap{0, kNoAxis, 0} : AxisMap{};
    case Op::ConvWeightGradient: return axis == 0 ? AxisMap{0, 0, kNoAxis} : AxisMap{};
    case Op::Gather: return is_indexed() ? AxisMap{kNoAxis, axis, axis} : everywhere;
    case Op::ScatterAdd: return is_indexed() ? AxisMap{kNoAxis, axis, axis, kNoAxis} : everywhere;
    case Op::ScatterSet: return is_indexed() ? AxisMap{} : everywhere;
    case Op::Depend:
      std::fill(everywhere.begin() + 1, everywhere.end() - 1, kNoAxis);
      return everywhere;
    case Op::Recover: return {axis, axis, kNoAxis, axis};
    default: return map_view(node, axis);
  }
}

}  // namespace

// Fewer and larger units survive more reshapes.
Split split_of_rows(Shape rows) {
  const std::int64_t unit =
      std::reduce(rows.begin(), rows.end(), std::int64_t{0}, std::gcd<std::int64_t, std::int64_t>);
  for (Size& count : rows) count /= unit;
  return {0, 1, std::move(rows)};
}

Shape own_shape(const Shape& whole, const Split& split) {
  return with_length(whole, split.axis,
                     whole[split.axis] / all_units(split) * split.shares[job_place().rank]);
}

Tensor slice_own_part(const Tensor& whole, const Split& split) {
  const OwnRun run(whole.shape(), split);
  return reshape(slice(reshape(whole, run.shape), run.axis, run.first, run.end),
                 own_shape(whole.shape(), split));
}

Tensor pad_own_part(const Tensor& own, const Shape& whole, const Split& split) {
  const OwnRun run(whole, split);
  Padding widths(run.shape.size(), {0, 0});
  widths[run.axis] = {run.first, run.shape[run.axis] - run.end};
  return reshape(pad(reshape(own, with_length(run.shape, run.axis, run.end - run.first)), widths),
                 whole);
}

std::optional<Split> split_after_reshape(const Split& split, const Shape& from, const Shape& to) {
  if (element_count(from) == 0) return std::nullopt;
  const std::int64_t outer = count_before(from, split.axis) * split.outer;
  for (int axis = 0; axis < std::ssize(to); ++axis) {
    const std::int64_t before = count_before(to, axis);
    if (outer % before == 0 && to[axis] % (outer / before * all_units(split)) == 0)
      return Split{axis, outer / before, split.shares};
  }
  return std::nullopt;
}

std::optional<ShardingRule> sharding_rule(const Node& node, std::size_t which, const Split& split) {
  if (node.op == Op::Reshape) {
    const auto output = split_after_reshape(split, node.inputs[0].shape(), node.shape);
    return output ? std::optional(ShardingRule{{split}, output}) : std::nullopt;
  }
  const AxisMap map = map_axis(node, which, split.axis);
  if (map.empty() || map[which] != split.axis) return std::nullopt;
  ShardingRule rule;
  for (const int axis : map)
    rule.inputs.push_back(axis == kNoAxis ? std::nullopt : std::optional(split.on_axis(axis)));
  rule.output = rule.inputs.back();
  rule.inputs.pop_back();
  return rule;
}

}  // namespace winesap
