/// Elementwise ops of one tensor.
#include <limits>

#include "graph/scalar.hpp"
#include "ops/common.hpp"
#include "winesap/ops.hpp"

namespace winesap {
namespace {

Tensor unary(Op op, const Tensor& x) { return make_tensor({op, {x}}); }

}  // namespace

DType floating_dtype(const Tensor& x) {
  return is_floating(x.dtype()) ? x.dtype() : DType::Float32;
}
Tensor as_floating(const Tensor& x) { return astype(x, floating_dtype(x)); }
Tensor as_wide_floating(const Tensor& x) { return astype(x, compute_type(floating_dtype(x))); }

Tensor astype(const Tensor& x, DType dtype) {
  const Node& node = node_of(x);
  if (node.dtype == dtype) return x;
  if (node.op == Op::Constant) {
    return make_constant(node.get<Scalar>(), node.shape, dtype, node.device);
  }
  return make_tensor({.op = Op::Cast, .inputs = {x}, .dtype = dtype});
}

Tensor negative(const Tensor& x) { return unary(Op::Negate, x); }
Tensor abs(const Tensor& x) { return unary(Op::Abs, x); }
Tensor square(const Tensor& x) { return x * x; }

Tensor sign(const Tensor& x) {
  if (is_unsigned(x.dtype())) return minimum(x, 1);
  // The floor leaves zeros and NaN as they are, and makes the gradient zero.
  return where(x > 0, 1, where(x < 0, -1, floor(x)));
}

Tensor floor(const Tensor& x) { return is_floating(x.dtype()) ? unary(Op::Floor, x) : x; }
Tensor ceil(const Tensor& x) { return is_floating(x.dtype()) ? -floor(-x) : x; }
Tensor round(const Tensor& x) { return is_floating(x.dtype()) ? unary(Op::Round, x) : x; }

Tensor exp(const Tensor& x) { return unary(Op::Exp, as_floating(x)); }
Tensor expm1(const Tensor& x) { return unary(Op::Expm1, as_floating(x)); }
Tensor log(const Tensor& x) { return unary(Op::Log, as_floating(x)); }
Tensor log1p(const Tensor& x) { return unary(Op::Log1p, as_floating(x)); }
Tensor sqrt(const Tensor& x) { return unary(Op::Sqrt, as_floating(x)); }
Tensor sin(const Tensor& x) { return unary(Op::Sin, as_floating(x)); }
Tensor cos(const Tensor& x) { return unary(Op::Cos, as_floating(x)); }
Tensor tanh(const Tensor& x) { return unary(Op::Tanh, as_floating(x)); }
Tensor erf(const Tensor& x) { return unary(Op::Erf, as_floating(x)); }

// The simplifier knows this very form, and takes the gradient's mask from the output.
Tensor rectified(const Tensor& x) { return where(x <= 0, 0, x); }

// Neither the value nor the derivative overflows. Unlike `abs`, the selection has a slope at 0.
Tensor logistic(const Tensor& x) {
  const Tensor wide = as_wide_floating(x);
  const Tensor positive = wide > 0;
  const Tensor decay = exp(where(positive, -wide, wide));
  return astype(quick_divide(where(positive, 1, decay), 1 + decay), floating_dtype(x));
}

Tensor isnan(const Tensor& x) { return not_equal(x, x); }

Tensor isinf(const Tensor& x) {
  return equal(abs(as_floating(x)), std::numeric_limits<double>::infinity());
}

Tensor isfinite(const Tensor& x) {
  return abs(as_floating(x)) < std::numeric_limits<double>::infinity();
}

Tensor logical_not(const Tensor& x) { return ~astype(x, DType::Bool); }
Tensor bitwise_invert(const Tensor& x) { return unary(Op::Not, x); }
Tensor stop_gradient(const Tensor& x) { return unary(Op::StopGradient, x); }

}  // namespace winesap
