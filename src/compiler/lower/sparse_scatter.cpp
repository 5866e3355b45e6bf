#include "compiler/lower/sparse_scatter.hpp"

#include "compiler/fuse/fusion_cost.hpp"
#include "compiler/passes.hpp"
#include "graph/shape.hpp"
#include "winesap/ops.hpp"

namespace winesap::compiler {
namespace {

Tensor as_selection(const Operation& scatter, int axis) {
  const Tensor& base = scatter.inputs[0];
  const Tensor& targets = scatter.inputs[1];
  const Tensor positions = make_tensor(
      {.op = Op::Iota, .shape = {base.length(axis)}, .dtype = targets.dtype()}, base.device());
  const Shape line = with_length(Shape(base.ndim(), 1), axis, base.length(axis));
  return where(equal(reshape(positions, line), targets), base + scatter.inputs[2], base);
}

// The updates of one row are summed, in their order, in the slot of the last of them. All other
// rows share one more slot, which stays zero.
Tensor as_sparse_rows(const Operation& scatter, const DeviceCosts& device) {
  const Tensor& base = scatter.inputs[0];
  const Node& indices = node_of(scatter.inputs[1]);
  const Size rows = base.length(0);
  const Size count = indices.shape[0];
  const bool is_sparse =
      scatter.get<Axes>()[0] == 0 && is_constant(base, 0) && indices.op == Op::Broadcast &&
      !is_cached(device, element_count(base)) && is_same(indices.inputs[0].length(0), count) &&
      is_same(element_count(indices.inputs[0]), count) && rows.upper_bound() < INT32_MAX &&
      count.upper_bound() < INT32_MAX && rows.estimate() >= count.estimate() * device.sparse_rows;
  if (!is_sparse) return {};

  const Device home = base.device();
  // A scatter reads its targets many times.
  const Tensor targets =
      make_tensor({Op::Materialize, {astype(reshape(indices.inputs[0], {count}), DType::Int32)}});
  const Tensor spare = broadcast_to(size_as_tensor(count, DType::Int32, home), {rows});
  const Tensor order = make_tensor({.op = Op::Iota, .shape = {count}, .dtype = DType::Int32}, home);
  const Tensor slots = make_tensor({Op::ScatterSet, {spare, targets, order}, Axes{0}});
  const Tensor own_slots =
      make_tensor({Op::Materialize, {make_tensor({Op::Gather, {slots, targets}, Axes{0}})}});
  const auto along_rows = [&](const Tensor& line) {
    return broadcast_to(reshape(line, with_length(Shape(base.ndim(), 1), 0, line.length(0))),
                        with_length(base.shape(), 0, line.length(0)));
  };
  const Tensor blank = make_constant(node_of(base).get<Scalar>(),
                                     with_length(base.shape(), 0, count + 1), base.dtype(), home);
  const Tensor sums =
      make_tensor({Op::ScatterAdd, {blank, along_rows(own_slots), scatter.inputs[2]}, Axes{0}});
  return make_tensor({Op::Gather, {sums, along_rows(slots)}, Axes{0}});
}

/// What a Broadcast stretches along `axis`, or undefined.
Tensor stretched_along(const Tensor& x, int axis) {
  const Node& node = node_of(x);
  const bool is_stretched = node.op == Op::Broadcast && is_same(node.inputs[0].length(axis), 1);
  return is_stretched ? broadcast_to(node.inputs[0], collapsed(node.shape, {axis})) : Tensor();
}

/// Whether each element is its position along `axis`.
bool counts_along(const Tensor& x, int axis) {
  const Node& node = node_of(x);
  if (node.op != Op::Broadcast || !is_integer(node.dtype) || size_bytes(node.dtype) < 4)
    return false;
  const Node& line = beneath_reshapes(node.inputs[0]);
  return line.op == Op::Iota && is_same(line.shape[0], node.shape[axis]) &&
         is_same(node.inputs[0].length(axis), node.shape[axis]);
}

}  // namespace

Tensor sum_of_one_hot(const Operation& sum, const DeviceCosts& device) {
  const Node& terms = node_of(sum.inputs[0]);
  const auto& axes = sum.get<Axes>();
  if (terms.op != Op::Where || axes.size() != 1 || !is_floating(sum.dtype) ||
      !is_constant(terms.inputs[2], 0) || is_cached(device, element_count(terms.shape))) {
    return {};
  }
  const int axis = axes[0];
  const Node& mask = node_of(terms.inputs[0]);
  if (mask.op != Op::Equal || !counts_along(mask.inputs[1], axis)) return {};
  const Tensor labels = stretched_along(mask.inputs[0], axis);
  const Tensor values = stretched_along(terms.inputs[1], axis);
  if (!labels.defined() || !values.defined()) return {};
  const Tensor length = size_as_tensor(terms.shape[axis], labels.dtype(), labels.device());
  // As in the sum, the zero turns -0 into 0.
  return reshape(where((labels >= 0) & less(labels, length), values + 0, 0), sum.shape);
}

Tensor expand_sparse_scatter(const Operation& scatter, const DeviceCosts& device) {
  const int axis = scatter.get<Axes>()[0];
  return is_same(scatter.inputs[1].length(axis), 1) ? as_selection(scatter, axis)
                                                    : as_sparse_rows(scatter, device);
}

}  // namespace winesap::compiler
