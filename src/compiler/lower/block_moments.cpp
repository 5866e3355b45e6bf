/// The variance of a tensor's columns needs their mean first, so as written it takes two passes
/// over memory. A batch norm is the common case. This pass takes both moments for each block of
/// rows, which stays in the cache or in a matmul's registers, and combines those. For any centre c,
///
///     sum((x - c)^2) = sum over blocks of (sum((x - block mean)^2) + rows * (block mean - c)^2)
///
/// No term is negative, so nothing cancels as in the mean of squares less the squared mean.
#include <algorithm>
#include <optional>

#include "compiler/lower/convolutions.hpp"
#include "compiler/passes.hpp"
#include "graph/node_map.hpp"
#include "graph/scalar.hpp"
#include "graph/shape.hpp"
#include "graph/walk.hpp"
#include "winesap/ops.hpp"

namespace winesap::compiler {
namespace {

bool sums_leading_axes(const Node& node) {
  if (node.op != Op::ReduceSum || !is_floating(node.dtype) ||
      compute_type(node.dtype) != node.dtype)
    return false;
  const auto& axes = node.get<Axes>();
  return axes == all_axes(static_cast<int>(axes.size()));
}

/// The tensor with a length of 1 along `axes`, if its views show that it does not change along
/// them.
Tensor without_broadcast(const Tensor& tensor, const Axes& axes) {
  const Node& node = node_of(tensor);
  if (node.op == Op::Permute) {
    const Tensor source = without_broadcast(node.inputs[0], pick(node.get<Axes>(), axes));
    return source.defined() ? permute_dims(source, node.get<Axes>()) : source;
  }
  if (node.op != Op::Broadcast || !is_same(element_count(pick(node.inputs[0].shape(), axes)), 1))
    return {};
  return broadcast_to(node.inputs[0], collapsed(node.shape, axes));
}

struct Deviation {
  Tensor x;
  Tensor centre;
};

/// If `total` sums the squares of x less a centre that is the same in every row.
std::optional<Deviation> deviation_beneath(const Node& total) {
  const Node& square = node_of(total.inputs[0]);
  if (square.op != Op::Multiply || !same_node(square.inputs[0], square.inputs[1]))
    return std::nullopt;
  const Node& difference = node_of(square.inputs[0]);
  if (difference.op != Op::Subtract) return std::nullopt;
  const Tensor centre = without_broadcast(difference.inputs[1], total.get<Axes>());
  if (!centre.defined()) return std::nullopt;
  return Deviation{difference.inputs[0], centre};
}

/// Each is [blocks, columns], or broadcasts to it.
struct BlockMoments {
  Tensor rows;
  Tensor mean;
  /// Of the deviations from `mean`.
  Tensor squares;
};

/// The last block may be partial.
BlockMoments moments_by_block(const Tensor& x, Size rows, Size columns, std::int64_t block_rows) {
  const Size block = block_rows;
  const Size blocks = divide_up(rows, block);
  const bool is_whole = is_known_multiple(rows, block);
  const auto in_blocks = [&](const Tensor& table) {
    const Size width = table.length(1);
    const Tensor padded = is_whole ? table : placed(table, unmoved(table), {blocks * block, width});
    return reshape(padded, {blocks, block, width});
  };
  const Device device = x.device();
  Tensor counts = make_constant(block_rows, {}, x.dtype(), device);
  if (!is_whole) {
    const Tensor numbers =
        make_tensor({.op = Op::Iota, .shape = {blocks}, .dtype = DType::Int64}, device);
    const Tensor left = size_as_tensor(rows, DType::Int64, device) - numbers * block_rows;
    counts = reshape(astype(minimum(left, block_rows), x.dtype()), {blocks, 1});
  }
  const Tensor table = in_blocks(reshape(x, {rows, columns}));
  const Tensor mean = sum(table, {1}) / counts;
  Tensor squares = square(table - expand_dims(mean, 1));
  if (!is_whole)
    squares = where(in_blocks(make_constant(true, {rows, 1}, DType::Bool, device)), squares, 0);
  return {counts, mean, sum(squares, {1})};
}

/// What is summed of one tensor over its leading axes.
struct MomentSums {
  const Node* plain = nullptr;
  bool has_squares = false;
  std::optional<BlockMoments> blocks = std::nullopt;
};

class MomentBlocker {
 public:
  explicit MomentBlocker(const Target& target) : target_(target) {}

  /// Returns whether there is anything to rewrite.
  bool find_pairs(const Tensors& outputs) {
    bool found = false;
    visit_in_order(outputs, has_run, [&](const Tensor& tensor) {
      const Node& node = node_of(tensor);
      if (!sums_leading_axes(node)) return;
      const std::optional<Deviation> deviation = deviation_beneath(node);
      MomentSums& sums = by_tensor_[node_of(deviation ? deviation->x : node.inputs[0])];
      if (!deviation) {
        if (!sums.has_squares) sums.plain = &node;
      } else if (sums.plain != nullptr && sums.plain->get<Axes>() == node.get<Axes>() &&
                 is_large(node)) {
        found = sums.has_squares = true;
        by_sum_[node] = by_sum_[*sums.plain] = &sums;
      }
    });
    return found;
  }

  Tensor rewritten(const Tensor& tensor) {
    const Node& node = node_of(tensor);
    if (!by_sum_.contains(node)) return tensor;
    MomentSums& sums = *by_sum_.at(node);
    const Size columns = element_count(node.shape);
    if (!sums.blocks)  // The plain sum comes first.
      sums.blocks =
          moments_by_block(node.inputs[0], rows_of(node), columns, target_.costs.moment_block_rows);
    const BlockMoments& blocks = *sums.blocks;
    const std::optional<Deviation> deviation = deviation_beneath(node);
    if (!deviation) return reshape(sum(blocks.mean * blocks.rows, {0}), node.shape);
    const Tensor between =
        square(blocks.mean - reshape(deviation->centre, {1, columns})) * blocks.rows;
    return reshape(sum(blocks.squares + between, {0}), node.shape);
  }

 private:
  static Size rows_of(const Node& total) {
    return element_count(pick(total.inputs[0].shape(), total.get<Axes>()));
  }

  bool is_large(const Node& total) const {
    // Images of a new size would otherwise cross the threshold in one layer after another, and
    // each crossing costs a trace.
    if (target_.rounds_as_if_fixed && total.get<Axes>().size() > 2) return true;
    const Size rows = rows_of(total);
    const std::int64_t columns = element_count(total.shape).estimate();
    const DeviceCosts& device = target_.costs;
    return target_.exceeds(
        rows, std::max(4 * device.moment_block_rows, device.cached_elements / columns));
  }

  const Target& target_;
  NodeMap<MomentSums> by_tensor_;
  NodeMap<MomentSums*> by_sum_;
};

}  // namespace

Tensors block_moments(const Tensors& outputs, const Target& target) {
  MomentBlocker blocker(target);
  if (!blocker.find_pairs(outputs)) return outputs;
  return rewrite(outputs, [&](const Tensor& tensor) { return blocker.rewritten(tensor); });
}

}  // namespace winesap::compiler
