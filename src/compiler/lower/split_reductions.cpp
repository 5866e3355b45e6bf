/// Split-K, and its like for reductions and scatters: a long sum with few results becomes parts
/// that run side by side, and a short sum of the parts. Both stages are ordinary groups, so back
/// ends need no atomics and results repeat bit for bit.
///
/// Where sizes are symbolic, the number of parts is that for the top of the range, and their length
/// is a formula.
#include <algorithm>
#include <bit>
#include <map>

#include "compiler/passes.hpp"
#include "graph/node_map.hpp"
#include "graph/primitive.hpp"
#include "graph/scalar.hpp"
#include "graph/shape.hpp"
#include "graph/walk.hpp"
#include "support/arithmetic.hpp"
#include "winesap/ops.hpp"

namespace winesap::compiler {
namespace {

/// Turns `axis` into the two axes [parts, length], and pads its end.
Tensor split_axis(const Tensor& x, int axis, std::int64_t parts, Size length, Scalar filling) {
  Padding widths(x.ndim());
  widths[axis].second = parts * length - x.length(axis);
  Shape shape = with_length(x.shape(), axis, parts);
  shape.insert(shape.begin() + axis + 1, length);
  return reshape(pad(x, widths, filling), shape);
}

/// The same with at most `wanted` aligned parts, in a type wide enough for sums.
Tensor split_for_sum(const Tensor& x, int axis, std::int64_t wanted, Scalar filling,
                     const Target& target) {
  const auto length_in = [&](Size whole, Size parts) {
    return round_up(divide_up(whole, parts), Size(target.costs.part_multiple));
  };
  const Size most = x.length(axis).estimate();
  const std::int64_t parts = divide_up(most, length_in(most, wanted));
  return astype(split_axis(x, axis, parts, length_in(x.length(axis), parts), filling),
                compute_type(x.dtype()));
}

std::int64_t parts_of_matmul(const Operation& matmul, const Target& target) {
  const Tensor& a = matmul.inputs[0];
  return target.matmul_parts({a.length(0).estimate(), a.length(1).estimate(),
                              matmul.shape[2].estimate(), a.length(2).estimate(), a.dtype()});
}

const Node* beneath_views(const Tensor& tensor) {
  const Node* node = &node_of(tensor);
  while (node->op == Op::Reshape || node->op == Op::Permute || node->op == Op::Cast)
    node = &node_of(node->inputs[0]);
  return node;
}

/// The parts of each matmul, by an operand's source and the identity of its K. A reduction of that
/// source is split alike, so that it can be fused into the matmul, unless that is of float16.
using OperandParts = std::map<std::pair<const Node*, std::int64_t>, std::int64_t>;

OperandParts find_operand_parts(const Tensors& outputs, const Target& target) {
  OperandParts parts;
  if (!target.affords_epilogue_reduction || !target.matmul_parts) return parts;
  visit_in_order(outputs, has_run, [&](const Tensor& tensor) {
    const Node& node = node_of(tensor);
    if (node.op != Op::Matmul || !is_same(node.shape[0], 1) || node.dtype == DType::Float16) return;
    const Size inner = node.inputs[0].length(2);
    if ((element_count(node.shape) * inner).estimate() > target.largest_summing_matmul) return;
    for (const Tensor& operand : node.inputs) {
      parts.try_emplace({beneath_views(operand), inner.identity()}, parts_of_matmul(node, target));
    }
  });
  return parts;
}

/// Whether the arithmetic just behind `x` reads no view that takes neighbours from afar.
bool is_row_major(const Tensor& x) {
  constexpr std::size_t kNearestNodes = 32;
  std::vector<const Node*> near{&node_of(x)};
  for (std::size_t next = 0; next < std::min(near.size(), kNearestNodes); ++next) {
    const Node& node = *near[next];
    if (node.op == Op::Permute || node.op == Op::Windows || node.op == Op::Spread) return false;
    if (node.op == Op::Broadcast || fusion_of(node) > Fusion::View) continue;
    for (const Tensor& input : node.inputs) near.push_back(&node_of(input));
  }
  return true;
}

/// `reduction` is a node of the graph that `known` was found in.
std::int64_t parts_of_reduction(const Node& reduction, const OperandParts& known,
                                const Target& target) {
  const Tensor& x = reduction.inputs[0];
  const auto& axes = reduction.get<Axes>();
  const Size columns = element_count(pick(x.shape(), axes));
  const bool sums_samples =
      reduction.op == Op::ReduceSum && axes == all_axes(static_cast<int>(axes.size()));
  const auto matmul = known.find({beneath_views(x), columns.identity()});
  if (sums_samples && matmul != known.end()) return matmul->second;
  const std::int64_t rows = element_count(reduction.shape).estimate();
  const std::int64_t parts = target.reduction_parts(rows, columns.estimate());
  // Where the results are neighbours, as a norm's channels are, a thread takes four at once. And
  // its terms lie far apart, so beyond the cache each takes as long as two.
  if (parts <= 1 && rows >= 4 && !axes.empty() && axes.back() + 1 < x.ndim()) {
    const std::int64_t weight =
        rows * columns.estimate() > 2 * target.costs.cached_elements ? 2 : 1;
    return target.reduction_parts(rows / 4, columns.estimate() * weight) / weight;
  }
  const bool stays_whole = parts > 1 && axes == Axes{x.ndim() - 1} && target.keeps_rows_whole &&
                           target.keeps_rows_whole(rows, columns.estimate()) && is_row_major(x);
  return stays_whole ? 1 : parts;
}

Tensor split_matmul(const Operation& operation, const Target& target) {
  const Tensor& a = operation.inputs[0];
  const Tensor& b = operation.inputs[1];
  const bool has_fallback = operation.inputs.size() > 2;
  const std::int64_t parts = has_fallback ? 1 : parts_of_matmul(operation, target);
  if (parts <= 1) return make_tensor(operation);
  const Tensor partial = matmul(moveaxis(split_for_sum(a, 2, parts, 0, target), 2, 1),
                                split_for_sum(b, 1, parts, 0, target));
  return astype(sum(partial, {1}), operation.dtype);
}

Tensor split_reduction(const Operation& reduction, std::int64_t parts, const Target& target) {
  const Tensor& x = reduction.inputs[0];
  if (parts <= 1) return make_tensor(reduction);
  const auto& axes = reduction.get<Axes>();
  const Tensor table =
      reshape(permute_dims(x, joined(axes, other_axes(axes, x.ndim()))),
              {element_count(pick(x.shape(), axes)), element_count(reduction.shape)});
  const Tensor pieces = split_for_sum(
      table, 0, parts, reduction_identity(combiner_of(reduction.op), x.dtype()), target);
  const Tensor partial = make_tensor({reduction.op, {pieces}, Axes{1}});
  const Tensor total = make_tensor({reduction.op, {partial}, Axes{0}});
  return astype(reshape(total, reduction.shape), reduction.dtype);
}

Tensor split_scatter(const Operation& scatter, const Target& target) {
  const int axis = scatter.get<Axes>()[0];
  const Tensor& base = scatter.inputs[0];
  const Size updates = scatter.inputs[1].length(axis);
  const std::int64_t most =
      target.scatter_parts(element_count(base.shape()).estimate(), updates.estimate());
  if (most <= 1) return make_tensor(scatter);
  // A power of two divides most lengths. The padding of the others adds zeros to the first row.
  const auto parts = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(most)));
  const auto in_parts = [&](const Tensor& x) {
    return split_axis(x, axis, parts, divide_up(updates, Size(parts)), 0);
  };
  Shape shape = base.shape();
  shape.insert(shape.begin() + axis, parts);
  const Tensor tables = make_tensor({Op::ScatterAdd,
                                     {make_constant(0, shape, scatter.dtype, base.device()),
                                      in_parts(scatter.inputs[1]), in_parts(scatter.inputs[2])},
                                     Axes{axis + 1}});
  return base + make_tensor({Op::ReduceSum, {tables}, Axes{axis}});
}

}  // namespace

Tensors split_reductions(const Tensors& outputs, const Target& target) {
  if (!target.matmul_parts && !target.reduction_parts && !target.scatter_parts) return outputs;
  const OperandParts operand_parts = find_operand_parts(outputs, target);
  // Rewriting changes the nodes that `operand_parts` knows, so the reductions are decided first.
  NodeMap<std::int64_t> reduction_parts;
  visit_in_order(target.reduction_parts ? outputs : Tensors(), has_run, [&](const Tensor& tensor) {
    const Node& node = node_of(tensor);
    if (fusion_of(node) == Fusion::Reduce)
      reduction_parts[node] = parts_of_reduction(node, operand_parts, target);
  });
  return rewrite(outputs, [&](const Tensor& tensor) {
    const Node& node = node_of(tensor);
    if (const std::int64_t* parts = reduction_parts.find(node))
      return split_reduction(node, *parts, target);
    if (fusion_of(node) == Fusion::Matmul && target.matmul_parts) return split_matmul(node, target);
    return node.op == Op::ScatterAdd && target.scatter_parts ? split_scatter(node, target) : tensor;
  });
}

}  // namespace winesap::compiler
