#include "winesap/ops/creation.hpp"

#include "graph/shape.hpp"
#include "ops/common.hpp"
#include "winesap/ops.hpp"

namespace winesap {
namespace {

Tensor count_up(Size count, DType dtype, Device device) {
  const DType counter = dtype == DType::Int64 ? dtype : counter_dtype(count);
  return astype(make_tensor({.op = Op::Iota, .shape = {count}, .dtype = counter}, device), dtype);
}

}  // namespace

Tensor full(Shape shape, Scalar value, DType dtype) {
  return make_constant(value, std::move(shape), dtype, default_device());
}

Tensor zeros(Shape shape, DType dtype) { return full(std::move(shape), 0, dtype); }
Tensor ones(Shape shape, DType dtype) { return full(std::move(shape), 1, dtype); }

Tensor full_like(const Tensor& x, Scalar value) {
  return make_constant(value, x.shape(), x.dtype(), x.device());
}

Tensor zeros_like(const Tensor& x) { return full_like(x, 0); }
Tensor ones_like(const Tensor& x) { return full_like(x, 1); }

Tensor arange(Size count, DType dtype) { return count_up(count, dtype, default_device()); }

Operand size_ratio(Size a, Size b, const Tensor& model) {
  if (!a.is_symbolic() && !b.is_symbolic()) return static_cast<double>(a) / static_cast<double>(b);
  return size_as_tensor(a, model.dtype(), model.device()) / b;
}

Tensor positions_along(const Tensor& x, int axis, DType dtype) {
  const Size count = x.length(axis);
  return reshape(count_up(count, dtype, x.device()), with_length(Shape(x.ndim(), 1), axis, count));
}

}  // namespace winesap
