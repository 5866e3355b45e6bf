/// How the ranks divide a tensor, and where each primitive takes such a division.
#pragma once

#include <optional>
#include <vector>

#include "graph/node.hpp"

namespace winesap {

/// The axis is read as [outer, units, inner], and each rank holds a run of the units. So a batch
/// stays split when it is merged with other axes, as in [time * batch * heads].
struct Split {
  int axis = 0;
  std::int64_t outer = 1;
  /// The units of each rank.
  Shape shares;

  bool operator==(const Split&) const = default;
  Split on_axis(int other) const { return {other, outer, shares}; }
};

/// Of a first axis of which each rank has this many rows. Some rank must have one.
Split split_of_rows(Shape rows);
Shape own_shape(const Shape& whole, const Split& split);
Tensor slice_own_part(const Tensor& whole, const Split& split);
/// With zeros in the place of the other ranks' parts.
Tensor pad_own_part(const Tensor& own, const Shape& whole, const Split& split);

/// How each rank can run a node on its own parts of the inputs.
struct ShardingRule {
  /// An input without a split is needed whole.
  std::vector<std::optional<Split>> inputs;
  /// Without one, the node reduces over the split axis, and the ranks' results must be combined.
  std::optional<Split> output;
};

/// The rule under which input `which` stays as it is split. Nothing if the node mixes the parts.
std::optional<ShardingRule> sharding_rule(const Node& node, std::size_t which, const Split& split);

/// Nothing if the units would lie across two axes.
std::optional<Split> split_after_reshape(const Split& split, const Shape& from, const Shape& to);

}  // namespace winesap
