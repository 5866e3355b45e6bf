/// Cuts a long sum with few results into parts that run side by side, and a short sum of the parts.
/// Both stages are ordinary groups, so back ends need no atomics and results repeat bit for bit.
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

/// Turns `axis` into the two axes [parts, length of a part], in a type wide enough for sums.
Tensor cut(const Tensor& x, int axis, std::int64_t parts, Scalar filling) {
  const std::int64_t length = round_up(divide_up(x.dim(axis), parts), Target::kPartMultiple);
  Shape shape = with_length(x.shape(), axis, divide_up(x.dim(axis), length));
  Padding widths(x.ndim());
  widths[axis].second = shape[axis] * length - x.dim(axis);
  shape.insert(shape.begin() + axis + 1, length);
  return astype(reshape(pad(x, widths, filling), shape), compute_type(x.dtype()));
}

std::int64_t parts_of_matmul(const Operation& matmul, const Target& target) {
  const Tensor& a = matmul.inputs[0];
  return target.matmul_parts({a.dim(0), a.dim(1), matmul.shape[2], a.dim(2), a.dtype()});
}

const Node* beneath_views(const Tensor& tensor) {
  const Node* node = &node_of(tensor);
  while (node->op == Op::Reshape || node->op == Op::Permute || node->op == Op::Cast)
    node = &node_of(node->inputs[0]);
  return node;
}

/// The parts of each matmul, by an operand's source and the length of its sums. A reduction of
/// that source is cut alike, so that the matmul can take it in, which one of float16 may not.
using OperandParts = std::map<std::pair<const Node*, std::int64_t>, std::int64_t>;

OperandParts find_operand_parts(const Tensors& outputs, const Target& target) {
  OperandParts parts;
  if (!target.affords_epilogue_reduction || !target.matmul_parts) return parts;
  for (const Tensor& tensor : pending_order(outputs)) {
    const Node& node = node_of(tensor);
    if (node.op != Op::Matmul || node.shape[0] != 1 || node.dtype == DType::Float16) continue;
    if (tensor.size() * node.inputs[0].dim(2) > target.largest_summing_matmul) continue;
    for (const Tensor& operand : node.inputs) {
      parts.try_emplace({beneath_views(operand), node.inputs[0].dim(2)},
                        parts_of_matmul(node, target));
    }
  }
  return parts;
}

/// `reduction` is a node of the graph that `known` was found in.
std::int64_t parts_of_reduction(const Node& reduction, const OperandParts& known,
                                const Target& target) {
  const Tensor& x = reduction.inputs[0];
  const std::int64_t rows = element_count(reduction.shape);
  const auto& axes = reduction.get<Axes>();
  const bool sums_samples =
      reduction.op == Op::ReduceSum && axes == all_axes(static_cast<int>(axes.size()));
  const auto matmul = known.find({beneath_views(x), x.size() / rows});
  if (sums_samples && matmul != known.end()) return matmul->second;
  return target.reduction_parts(rows, x.size() / rows);
}

Tensor split_matmul(const Operation& operation, const Target& target) {
  const Tensor& a = operation.inputs[0];
  const Tensor& b = operation.inputs[1];
  const bool has_fallback = operation.inputs.size() > 2;
  const std::int64_t parts = has_fallback ? 1 : parts_of_matmul(operation, target);
  if (parts <= 1) return make_tensor(operation);
  const Tensor partial = matmul(moveaxis(cut(a, 2, parts, 0), 2, 1), cut(b, 1, parts, 0));
  return astype(sum(partial, {1}), operation.dtype);
}

Tensor split_reduction(const Operation& reduction, std::int64_t parts) {
  const Tensor& x = reduction.inputs[0];
  const std::int64_t rows = element_count(reduction.shape);
  if (parts <= 1) return make_tensor(reduction);
  const auto& axes = reduction.get<Axes>();
  const Tensor table =
      reshape(permute_dims(x, joined(axes, other_axes(axes, x.ndim()))), {-1, rows});
  const Tensor pieces =
      cut(table, 0, parts, reduction_identity(combiner_of(reduction.op), x.dtype()));
  const Tensor partial = make_tensor({reduction.op, {pieces}, Axes{1}});
  const Tensor total = make_tensor({reduction.op, {partial}, Axes{0}});
  return astype(reshape(total, reduction.shape), reduction.dtype);
}

Tensor split_scatter(const Operation& scatter, const Target& target) {
  const int axis = scatter.get<Axes>()[0];
  const Tensor& base = scatter.inputs[0];
  const std::int64_t updates = scatter.inputs[1].dim(axis);
  std::int64_t parts = target.scatter_parts(base.size(), updates);
  while (parts > 1 && updates % parts != 0) --parts;
  if (parts <= 1) return make_tensor(scatter);
  const auto with_parts = [&](Shape shape) {
    shape.insert(shape.begin() + axis, parts);
    return shape;
  };
  const Shape shares = with_parts(with_length(scatter.inputs[1].shape(), axis, updates / parts));
  const Tensor tables =
      make_tensor({Op::ScatterAdd,
                   {make_constant(0, with_parts(base.shape()), scatter.dtype, base.device()),
                    reshape(scatter.inputs[1], shares), reshape(scatter.inputs[2], shares)},
                   Axes{axis + 1}});
  return base + make_tensor({Op::ReduceSum, {tables}, Axes{axis}});
}

}  // namespace

Tensors split_reductions(const Tensors& outputs, const Target& target) {
  if (!target.matmul_parts && !target.reduction_parts && !target.scatter_parts) return outputs;
  const OperandParts operand_parts = find_operand_parts(outputs, target);
  // Rewriting changes the nodes that `operand_parts` knows, so the reductions are decided first.
  NodeMap<std::int64_t> reduction_parts;
  for (const Tensor& tensor : target.reduction_parts ? pending_order(outputs) : Tensors()) {
    const Node& node = node_of(tensor);
    if (fusion_of(node) == Fusion::Reduce)
      reduction_parts[node] = parts_of_reduction(node, operand_parts, target);
  }
  return rewrite(outputs, [&](const Tensor& tensor) {
    const Node& node = node_of(tensor);
    if (const std::int64_t* parts = reduction_parts.find(node))
      return split_reduction(node, *parts);
    if (fusion_of(node) == Fusion::Matmul && target.matmul_parts) return split_matmul(node, target);
    return node.op == Op::ScatterAdd && target.scatter_parts ? split_scatter(node, target) : tensor;
  });
}

}  // namespace winesap::compiler
