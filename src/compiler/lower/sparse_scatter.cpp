#include "compiler/lower/sparse_scatter.hpp"

#include "compiler/fuse/fusion_cost.hpp"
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
      is_same(element_count(indices.inputs[0]), count) && count.upper_bound() < INT32_MAX &&
      rows.estimate() >= count.estimate() * device.sparse_rows;
  if (!is_sparse) return {};

  const Device home = base.device();
  const Tensor targets = reshape(indices.inputs[0], {count});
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

}  // namespace

Tensor expand_sparse_scatter(const Operation& scatter, const DeviceCosts& device) {
  const int axis = scatter.get<Axes>()[0];
  return is_same(scatter.inputs[1].length(axis), 1) ? as_selection(scatter, axis)
                                                    : as_sparse_rows(scatter, device);
}

}  // namespace winesap::compiler
