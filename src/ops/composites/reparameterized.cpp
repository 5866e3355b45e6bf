/// The slope is -(dF / d alpha) / f, for the distribution function F and the density f. That is the
/// integral of the score, d log f / d alpha, times f(t) / f(x), over either tail from x. Each
/// element takes the tail that leads away from the bulk, where nothing cancels, in log t or logit
/// t, where the density is log-concave. So one rule serves all parameters, in float32 too.
///
/// In the lower tail the score of a small alpha would still cancel. One step of the recurrence of F
/// takes that part in closed form, and leaves the integral for alpha + 1.
#include "ops/composites/reparameterized.hpp"

#include <functional>

#include "graph/composite.hpp"
#include "ops/common.hpp"
#include "ops/gamma.hpp"
#include "winesap/ops.hpp"

namespace winesap::random {
namespace {

/// The integral from 0 to infinity, by a double-exponential rule whose nodes lie along the last
/// axis. The integrand changes over no less than `scale`, and in the end falls by e within `decay`.
Tensor integrate_tail(const Tensor& scale, const Tensor& decay,
                      const std::function<Tensor(const Tensor&)>& integrand) {
  const bool is_exact = scale.dtype() == DType::Float64;
  const int nodes = is_exact ? 192 : 64;
  const double first = is_exact ? -3.6 : -3;
  const DeviceScope scope(scale.device());
  const Tensor step = (log(decay / scale * (is_exact ? 128 : 48)) - first) / nodes;
  const Tensor node = step * arange(nodes, scale.dtype()) + first;
  const Tensor squeeze_to_zero = exp(-node);
  const Tensor distance = scale * exp(node - squeeze_to_zero);
  return sum(integrand(distance) * distance * (1 + squeeze_to_zero), {-1}, true) * step;
}

/// log(1 - share + share * exp(u)), with no overflow.
Tensor log_stretched(const Tensor& share, const Tensor& u) {
  constexpr int kLargest = 60;
  return log1p(share * expm1(minimum(u, kLargest))) + rectified(u - kLargest);
}

Tensor with_axis_for_nodes(const Tensor& x) { return expand_dims(as_wide_floating(x), -1); }

/// (alpha, x) to x.
class ReparameterizedGamma final : public Composite {
 public:
  std::string_view name() const override { return "reparameterized_gamma"; }
  TensorTypes output_types(const Tensors& inputs) const override { return {type_of(inputs[1])}; }
  Tensors decompose(const Tensors& inputs) const override { return {inputs[1]}; }
  Tensors vjp(const VjpArguments& call) const override {
    if (!call.cotangents[0].defined()) return Tensors(2);
    return {call.cotangents[0] * gamma_variate_slope(call.inputs[0], call.outputs[0]), Tensor()};
  }
};

}  // namespace

Tensor gamma_variate_slope(const Tensor& alpha, const Tensor& x) {
  const Tensor a = with_axis_for_nodes(alpha);
  const Tensor start = with_axis_for_nodes(x);
  const Tensor is_lower = start < a + 1;
  const Tensor shape = where(is_lower, a + 1, a);
  const Tensor direction = where(is_lower, -1, ones_like(shape));
  const Tensor score =
      where(start < 1, log(start) - log(shape), log(start / shape)) + log_minus_digamma(shape);
  const Tensor scale = 1 / (1 + abs(shape - start) + sqrt(start));
  const Tensor tail = integrate_tail(scale, scale, [&](const Tensor& distance) {
    const Tensor u = direction * distance;
    return (direction * score + distance) * exp(shape * u - start * expm1(u));
  });
  const Tensor slope = where(is_lower, start / a * (start * tail - score), start * tail);
  return astype(squeeze(where(equal(start, 0), 0, slope), -1), floating_dtype(alpha));
}

Tensor dirichlet_variate_slope(const Tensor& x, const Tensor& alpha, const Tensor& total) {
  const Tensor a = with_axis_for_nodes(alpha);
  const Tensor start = with_axis_for_nodes(x);
  // The others may have been lost in the rounding of the total.
  const double epsilon = a.dtype() == DType::Float64 ? 0x1p-53 : 0x1p-24;
  const Tensor b = maximum(with_axis_for_nodes(total) - a, a * epsilon);
  const Tensor rest = 1 - start;
  const Tensor is_lower = start * (a + b + 2) < a + 1;
  const Tensor shape = where(is_lower, a + 1, a);
  const Tensor direction = where(is_lower, -1, ones_like(shape));
  const Tensor score = log(start) + digamma_increase(shape, b);
  const Tensor scale = 1 / (1 + abs(shape * rest - b * start) + sqrt((shape + b) * start * rest));
  const Tensor decay = scale + 1 / where(is_lower, shape, b);
  const Tensor tail = integrate_tail(scale, decay, [&](const Tensor& distance) {
    // The logarithms of t / x and of (1 - t) / (1 - x), held to where t is from 0 to 1.
    const Tensor own = -maximum(log_stretched(rest, -direction * distance), log(start));
    const Tensor other = -maximum(log_stretched(start, direction * distance), log1p(-start));
    return direction * (score + own) * exp(shape * own + b * other);
  });
  const Tensor lower = start / a * (1 / (a + b) - score + (a + b) * start * tail);
  const Tensor slope = where(is_lower, lower, start * tail);
  return astype(squeeze(where(equal(start, 0), 0, slope), -1), floating_dtype(alpha));
}

Tensor reparameterized_gamma(const Tensor& alpha, const Tensor& x) {
  return apply_composite(ReparameterizedGamma(), {alpha, x})[0];
}

}  // namespace winesap::random
