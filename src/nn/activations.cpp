/// Activations, composed so that neither the value nor the derivative overflows.
///
/// `where` sends a zero gradient into the branch that it does not take, and zero times infinity is
/// NaN. So each branch is given an argument at which it is finite.
#include <numbers>

#include "winesap/error.hpp"
#include "winesap/nn/functional.hpp"

namespace winesap::nn::functional {
namespace {

/// exp(-|x|). Unlike `abs`, the selection has a slope at 0, which the callers' derivatives need.
Tensor decay_from_zero(const Tensor& x, const Tensor& positive) {
  return exp(where(positive, -x, x));
}

}  // namespace

// The simplifier knows this very form, and takes the gradient's mask from the output.
Tensor relu(const Tensor& input) { return where(input <= 0, 0, input); }

Tensor leaky_relu(const Tensor& input, double negative_slope) {
  return where(input <= 0, input * negative_slope, input);
}

Tensor elu(const Tensor& input, double alpha) {
  const Tensor positive = input > 0;
  return where(positive, input, expm1(where(positive, 0, input)) * alpha);
}

Tensor gelu(const Tensor& input, GeluApproximation approximate) {
  const Tensor half = input * 0.5;
  if (approximate == GeluApproximation::None) {
    return half * (1 + erf(input * (1 / std::numbers::sqrt2)));
  }
  // The tanh is exactly 1 from here on, even in float64, and the cube still fits float16.
  constexpr double kSaturation = 10;
  constexpr double kCubicWeight = 0.044715;
  constexpr double kScale = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  const Tensor x = clip(input, -kSaturation, kSaturation);
  return half * (1 + tanh(kScale * (x + kCubicWeight * (x * x * x))));
}

Tensor sigmoid(const Tensor& input) {
  const Tensor positive = input > 0;
  const Tensor decay = decay_from_zero(input, positive);
  return where(positive, 1, decay) / (1 + decay);
}

Tensor silu(const Tensor& input) { return input * sigmoid(input); }

Tensor softplus(const Tensor& input, double beta, double threshold) {
  if (beta == 0) throw UsageError("softplus: beta cannot be 0");
  const Tensor x = input * beta;
  const Tensor positive = x > 0;
  const Tensor smooth = where(positive, x, 0) + log1p(decay_from_zero(x, positive));
  return where(x > threshold, input, smooth * (1 / beta));
}

}  // namespace winesap::nn::functional
