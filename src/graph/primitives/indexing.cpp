/// Gather and scatter along one axis.
#include <array>

#include "graph/primitive.hpp"
#include "graph/shape.hpp"
#include "winesap/ops.hpp"

namespace winesap {
namespace {

Shape indices_shape(const Operation& operation) { return operation.inputs[1].shape(); }

Tensor gather_like(const Backward& b, const Tensor& source) {
  return make_tensor({Op::Gather, {source, b.input(1)}, b.node.attributes});
}

Tensor scatter_like(const Backward& b, Op op, const Tensor& base, const Tensor& updates) {
  return make_tensor({op, {base, b.input(1), updates}, b.node.attributes});
}

/// Which updates are not overwritten by a later one.
Tensor surviving_updates(const Backward& b) {
  const Shape& shape = b.input(1).shape();
  const int axis = b.node.get<Axes>()[0];
  const Tensor count =
      make_tensor({.op = Op::Iota, .shape = {shape[axis]}, .dtype = DType::Int64}, b.node.device);
  const Tensor order =
      broadcast_to(reshape(count, with_length(Shape(shape.size(), 1), axis, shape[axis])), shape);
  const Tensor nothing = make_constant(0, b.node.shape, DType::Int64, b.node.device);
  return equal(gather_like(b, scatter_like(b, Op::ScatterSet, nothing, order)), order);
}

Tensor scatter_set_gradient(const Backward& b) {
  if (b.which == 0) return scatter_like(b, Op::ScatterSet, b.grad, zeros_like(b.input(2)));
  return where(surviving_updates(b), gather_like(b, b.grad), 0);
}

constexpr std::array kIndexing{
    Primitive{Op::Gather, "gather", indices_shape, first_dtype, Fusion::Gather,
              [](const Backward& b) {
                return scatter_like(b, Op::ScatterAdd, zeros_like(b.input()), b.grad);
              }},
    Primitive{Op::ScatterSet, "scatter", first_shape, first_dtype, Fusion::Scatter,
              scatter_set_gradient},
    Primitive{Op::ScatterAdd, "scatter_add", first_shape, first_dtype, Fusion::Scatter,
              [](const Backward& b) { return b.which == 0 ? b.grad : gather_like(b, b.grad); }},
};

}  // namespace

std::span<const Primitive> indexing_primitives() { return kIndexing; }

}  // namespace winesap
