/// Reduction primitives.
#include <array>

#include "graph/primitive.hpp"
#include "graph/shape.hpp"
#include "winesap/ops.hpp"

namespace winesap {
namespace {

Shape reduced(const Operation& operation) {
  const Tensor& input = operation.inputs[0];
  return pick(input.shape(), other_axes(operation.get<Axes>(), input.ndim()));
}

/// Stretches a value of the output's shape back over the reduced axes.
Tensor spread_back(const Backward& b, const Tensor& value) {
  const Shape& shape = b.input().shape();
  return broadcast_to(reshape(value, collapsed(shape, b.node.get<Axes>())), shape);
}

/// The product of the other elements, found without dividing by zero.
Tensor product_gradient(const Backward& b) {
  const auto& axes = b.node.get<Axes>();
  const Tensor is_zero = equal(b.input(), 0);
  const Tensor nonzero = where(is_zero, 1, b.input());
  const Tensor other_zeros = sum(is_zero, axes, true) - astype(is_zero, DType::Int32);
  const Tensor others = prod(nonzero, axes, true) / nonzero;
  // With one other zero the value is 0 too, but its own derivative with respect to that zero is
  // not.
  const Tensor zeros = where(is_zero, b.input(), 0);
  const Tensor other_zero = sum(zeros, axes, true) - zeros;
  return spread_back(b, b.grad) * others *
         where(equal(other_zeros, 0), 1, where(equal(other_zeros, 1), other_zero, 0));
}

Tensor reaches_extreme(const Backward& b) {
  return equal(b.input(), spread_back(b, b.output)) | isnan(b.input());
}

Tensor shared_extreme_gradient(const Backward& b) {
  const Tensor reaches = reaches_extreme(b);
  return where(reaches, spread_back(b, b.grad / sum(reaches, b.node.get<Axes>())), 0);
}

Tensor first_extreme_gradient(const Backward& b) {
  const auto& axes = b.node.get<Axes>();
  const Shape& shape = b.input().shape();
  const Size count = element_count(pick(shape, axes));
  const Tensor places =
      reshape(make_tensor({.op = Op::Iota, .shape = {count}, .dtype = DType::Int32}, b.node.device),
              collapsed(shape, other_axes(axes, b.input().ndim())));
  const Tensor first = min(where(reaches_extreme(b), places, count.upper_bound()), axes);
  return where(equal(places, spread_back(b, first)), spread_back(b, b.grad), 0);
}

constexpr Primitive reduction(Op op, std::string_view name, Tensor (*vjp)(const Backward&)) {
  return {op, name, reduced, first_dtype, Fusion::Reduce, vjp};
}

constexpr std::array kReductions{
    reduction(Op::ReduceSum, "sum", [](const Backward& b) { return spread_back(b, b.grad); }),
    reduction(Op::ReduceProduct, "prod", product_gradient),
    reduction(Op::ReduceMax, "max", shared_extreme_gradient),
    reduction(Op::ReduceMin, "min", shared_extreme_gradient),
    reduction(Op::ReduceFirstMax, "first_max", first_extreme_gradient),
};

}  // namespace

std::span<const Primitive> reduction_primitives() { return kReductions; }

}  // namespace winesap
