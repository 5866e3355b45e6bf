/// Activations, composed so that neither the value nor the derivative overflows.
///
/// `where` sends a zero gradient into the branch that it does not take, and zero times infinity is
/// NaN. So each branch is given an argument at which it is finite.
#include "winesap/nn/activations.hpp"

#include <cmath>
#include <numbers>

#include "graph/shape.hpp"
#include "nn/options.hpp"
#include "ops/autocast.hpp"
#include "ops/common.hpp"
#include "ops/composites/silu.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"
#include "winesap/ops.hpp"

namespace winesap::nn::functional {

Tensor relu(const Tensor& input) { return rectified(input); }

Tensor leaky_relu(const Tensor& input, double negative_slope) {
  return where(input <= 0, input * negative_slope, input);
}

Tensor elu(const Tensor& input, double alpha) {
  const Tensor positive = input > 0;
  return where(positive, input, expm1(where(positive, 0, input)) * alpha);
}

Tensor gelu(const Tensor& input, GeluApproximation approximate) {
  // A 16-bit result is rounded once, and not after every step.
  if (is_floating(input.dtype()) && size_bytes(input.dtype()) < 4) {
    return astype(gelu(astype(input, DType::Float32), approximate), input.dtype());
  }
  const Tensor half = input * 0.5;
  if (approximate == GeluApproximation::None) {
    return half * (1 + erf(input * (1 / std::numbers::sqrt2)));
  }
  // The tanh is exactly 1 from here on, even in float64.
  constexpr double kSaturation = 10;
  constexpr double kCubicWeight = 0.044715;
  constexpr double kScale = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  const Tensor x = clip(input, -kSaturation, kSaturation);
  return half * (1 + tanh(kScale * (x + kCubicWeight * (x * x * x))));
}

Tensor sigmoid(const Tensor& input) { return logistic(input); }

Tensor silu(const Tensor& input) {
  return astype(sigmoid_weighted(as_wide_floating(input)), floating_dtype(input));
}

Tensor softplus(const Tensor& input, double beta, double threshold) {
  if (beta == 0) throw UsageError("softplus: beta cannot be 0");
  const Tensor x = input * beta;
  const Tensor positive = x > 0;
  // Unlike `abs`, the selection has a slope at 0.
  const Tensor smooth = where(positive, x, 0) + log1p(exp(where(positive, -x, x)));
  return where(x > threshold, input, smooth * (1 / beta));
}

Tensor celu(const Tensor& input, double alpha) {
  if (alpha == 0) throw UsageError("celu: alpha cannot be 0");
  const Tensor is_positive = input > 0;
  return where(is_positive, input, expm1(where(is_positive, 0, input) * (1 / alpha)) * alpha);
}

Tensor selu(const Tensor& input) {
  constexpr double kSeluAlpha = 1.6732632423543772;
  constexpr double kSeluScale = 1.0507009873554805;
  return elu(input, kSeluAlpha) * kSeluScale;
}

Tensor mish(const Tensor& input) {
  const Tensor x = as_wide_floating(input);
  return astype(x * tanh(softplus(x)), floating_dtype(input));
}

Tensor logsigmoid(const Tensor& input) { return -softplus(-input, 1, HUGE_VAL); }
Tensor softsign(const Tensor& input) { return input / (abs(input) + 1); }

// Unlike `clip`, it has no slope on its limits.
Tensor hardtanh(const Tensor& input, double min_val, double max_val) {
  if (min_val > max_val) {
    throw UsageError(text("hardtanh: min_val {} is above max_val {}", min_val, max_val));
  }
  return where(input <= min_val, min_val, where(input >= max_val, max_val, input));
}

Tensor relu6(const Tensor& input) { return hardtanh(input, 0, 6); }
Tensor hardsigmoid(const Tensor& input) { return relu6(input + 3) / 6; }

Tensor hardswish(const Tensor& input) {
  const Tensor x = as_wide_floating(input);
  return astype(x * hardsigmoid(x), floating_dtype(input));
}

Tensor hardshrink(const Tensor& input, double lambd) {
  return where(abs(input) <= lambd, 0, input);
}

Tensor softshrink(const Tensor& input, double lambd) {
  not_negative("softshrink", "lambd", lambd);
  return where(abs(input) <= lambd, 0, input - sign(input) * lambd);
}

Tensor tanhshrink(const Tensor& input) { return input - tanh(input); }

Tensor threshold(const Tensor& input, double limit, double value) {
  return where(input <= limit, value, input);
}

Tensor prelu(const Tensor& input, const Tensor& weight) {
  const bool by_channel = element_count(weight) != 1;
  if (by_channel && (input.ndim() < 2 || weight.shape() != Shape{input.length(1)})) {
    throw ShapeError(text("prelu: the weight {} must hold one slope, or one for each channel of {}",
                          to_string(weight.shape()), to_string(input.shape())));
  }
  const Shape shape =
      by_channel ? with_length(Shape(input.ndim(), 1), 1, element_count(weight)) : Shape{};
  const Tensor x = autocast_narrow(input);
  return where(x <= 0, x * reshape(autocast_narrow(weight), shape), x);
}

Tensor glu(const Tensor& input, int dim) {
  const Size length = input.shape()[normalize_axis("glu", dim, input.ndim())];
  if (length % 2 != 0) {
    throw ShapeError(text("glu: axis {} of {} cannot be halved", dim, to_string(input.shape())));
  }
  return slice(input, dim, 0, length / 2) * sigmoid(slice(input, dim, length / 2, length));
}

}  // namespace winesap::nn::functional

namespace winesap::nn {

PReLU::PReLU(std::int64_t num_parameters, double init)
    : weight_(register_parameter("weight", Variable(full({num_parameters}, init)))) {}

}  // namespace winesap::nn
