/// The distributions that are built on uniform and normal values. None loops on its data, so each
/// is a few elementwise kernels, and can be compiled.
#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numbers>

#include "graph/checks.hpp"
#include "graph/shape.hpp"
#include "ops/common.hpp"
#include "ops/sampling.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"
#include "winesap/ops.hpp"
#include "winesap/random.hpp"

namespace winesap::random {
namespace {

void require_positive(std::string_view op, std::string_view what, double value) {
  if (value > 0 && std::isfinite(value)) return;
  throw UsageError(text("{}: {} must be positive, and is {}", op, what, value));
}

double normal_share_below(double x) { return 0.5 * std::erfc(-x / std::numbers::sqrt2); }

/// The x below which lies `share`, of at most a half, of the standard normal distribution.
Tensor lower_normal_quantile(const Tensor& share) {
  // Formula 26.2.23 of Abramowitz and Stegun, good to 4.5e-4 however far out.
  const Tensor t = sqrt(log(share) * -2);
  const Tensor guess = (2.515517 + t * (0.802853 + t * 0.010328)) /
                           (1 + t * (1.432788 + t * (0.189269 + t * 0.001308))) -
                       t;
  // Newton's step helps only where erf has digits left to tell the share by.
  const Tensor excess = 0.5 * erf(guess * (1 / std::numbers::sqrt2)) + (0.5 - share);
  const Tensor density =
      exp(square(guess) * -0.5) * (std::numbers::inv_sqrtpi / std::numbers::sqrt2);
  return where(guess > -3, guess - excess / density, guess);
}

/// For `alphas` of at least 1, by Marsaglia and Tsang's method.
Tensor log_of_large_gamma(const Tensor& alphas, const Generator& generator) {
  // At least 95% of tries are accepted, so all fail for fewer than 2 values in 10^8.
  constexpr int kTries = 6;
  const Tensor d = alphas - 1.0 / 3;
  Operand found = 0;
  for (int attempt = 0; attempt < kTries; ++attempt) {
    const Tensor x = normal(d.shape(), 0, 1, generator);
    const Tensor log_cube = log1p(maximum(x / sqrt(d * 9), -1)) * 3;
    const Tensor bound = square(x) * 0.5 + (log_cube - expm1(log_cube)) * d;
    found = where(log(open_unit_interval(d.shape(), generator)) < bound, log_cube, found);
  }
  return found.tensor() + log(d);
}

/// Logarithms keep the values that a small `alpha` gives.
Tensor log_of_gamma(const Shape& shape, double alpha, const Generator& generator) {
  const DeviceScope scope(generator.device());
  const Tensor alphas = full(shape, alpha, DType::Float32);
  return alpha < 1 ? log_gamma_variates(alphas, generator) : log_of_large_gamma(alphas, generator);
}

/// Counts, drawn from a table of their distribution. `growth(k)` is the chance of k + 1 over that
/// of k. Beyond the table's ends lies far less than the 2^-32 that one draw can tell.
Tensor draw_counts(const Shape& shape, double mean, double variance, double most,
                   const std::function<double(double)>& growth, const Generator& generator) {
  const double reach = 8 * std::sqrt(variance) + 16;
  const auto first = static_cast<std::int64_t>(std::max(mean - reach, 0.0));
  const auto last = static_cast<std::int64_t>(std::min(mean + reach, most));
  std::vector<double> logs{0};
  for (std::int64_t count = first; count < last; ++count) {
    logs.push_back(logs.back() + std::log(growth(static_cast<double>(count))));
  }
  const double peak = std::ranges::max(logs);
  double total = 0;
  for (double& entry : logs) entry = total += std::exp(entry - peak);
  std::vector<std::int64_t> limits;
  for (const double below : logs) limits.push_back(std::llround(below / total * 0x1p32));

  const Tensor draws = astype(generator.bits(shape), DType::Int64);
  const DeviceScope scope(draws.device());
  return astype(searchsorted(Tensor::from(limits), draws, true) + first, DType::Int32);
}

void require_classes(std::string_view op, const Tensor& scores, std::int64_t samples) {
  if (scores.ndim() > 0 && scores.length(-1) > 0 && samples >= 0) return;
  throw ShapeError(text("{}: cannot draw {} samples from {}, whose last axis must hold the classes",
                        op, samples, to_string(scores.shape())));
}

/// Classes with replacement, by a binary search in the running sum of the weights. That is taken in
/// fixed point: in float32 it would lose small weights, and could give a chance to a weight of
/// zero.
Tensor draw_by_inverse_cdf(const Tensor& weights, Size samples, const Generator& generator) {
  const Tensor wide = as_wide_floating(stop_gradient(weights));
  const Tensor scaled = wide / max(wide, {-1}, true);
  const Tensor ticks = astype(scaled * (0x1p44 / sum(scaled, {-1}, true)), DType::Int64);
  const Shape shape = with_length(weights.shape(), weights.ndim() - 1, samples);
  const Tensor upper = astype(bitwise_right_shift(generator.bits(shape), 1), DType::Int64);
  const Tensor bits = bitwise_left_shift(upper, 32) | astype(generator.bits(shape), DType::Int64);
  const Tensor targets = remainder(bits, sum(ticks, {-1}, true));
  const Tensor classes = searchsorted(cumulative_sum(ticks, -1), targets, true);
  // Only a row that is no distribution goes past its end.
  return minimum(classes, size_as_tensor(weights.shape().back() - 1, DType::Int64, wide.device()));
}

}  // namespace

Tensor truncated_normal(const Shape& shape, double mean, double deviation, double low, double high,
                        const Generator& generator) {
  require_positive("truncated_normal", "the deviation", deviation);
  const double below = normal_share_below((low - mean) / deviation);
  const double above = normal_share_below((mean - high) / deviation);
  const double inside = low > mean ? normal_share_below((mean - low) / deviation) - above
                                   : normal_share_below((high - mean) / deviation) - below;
  if (std::isnan(inside) || inside < 1e-30) {
    throw UsageError(
        text("truncated_normal: next to no values of mean {} and deviation {} lie from {} to {}",
             mean, deviation, low, high));
  }
  // Each tail is measured from its own end, where float32 has its digits.
  const Tensor place = open_unit_interval(shape, generator);
  const Tensor left = place * inside + below;
  const Tensor right = (1 - place) * inside + above;
  const Tensor x = lower_normal_quantile(minimum(left, right));
  return clip(where(left < right, x, -x) * deviation + mean, low, high);
}

Tensor exponential(const Shape& shape, double rate, const Generator& generator) {
  require_positive("exponential", "the rate", rate);
  return log1p(-open_unit_interval(shape, generator)) * (-1 / rate);
}

Tensor gumbel(const Shape& shape, const Generator& generator) {
  return -log(exponential(shape, 1, generator));
}

Tensor laplace(const Shape& shape, double location, double scale, const Generator& generator) {
  require_positive("laplace", "the scale", scale);
  const Tensor offset = open_unit_interval(shape, generator) - 0.5;
  return location - sign(offset) * log1p(abs(offset) * -2) * scale;
}

Tensor log_gamma_variates(const Tensor& alphas, const Generator& generator) {
  const Tensor alpha = astype(alphas, DType::Float32);
  const Tensor sample = log_of_large_gamma(where(alpha < 1, alpha + 1, alpha), generator);
  return sample + where(alpha < 1, log(open_unit_interval(alpha.shape(), generator)) / alpha, 0);
}

Tensor gamma(const Shape& shape, double alpha, double scale, const Generator& generator) {
  require_positive("gamma", "alpha", alpha);
  require_positive("gamma", "the scale", scale);
  return exp(log_of_gamma(shape, alpha, generator)) * scale;
}

Tensor beta(const Shape& shape, double a, double b, const Generator& generator) {
  require_positive("beta", "a", a);
  require_positive("beta", "b", b);
  const Tensor first = log_of_gamma(shape, a, generator);
  return 1 / (1 + exp(log_of_gamma(shape, b, generator) - first));
}

Tensor poisson(const Shape& shape, double rate, const Generator& generator) {
  constexpr double kHighestRate = 1e9;
  if (std::isnan(rate) || rate < 0 || rate > kHighestRate) {
    throw UsageError(text("poisson: the rate is {}; it must be from 0 to 1e9", rate));
  }
  const auto growth = [&](double count) { return rate / (count + 1); };
  return draw_counts(shape, rate, rate, INT32_MAX, growth, generator);
}

Tensor binomial(const Shape& shape, std::int32_t trials, double probability,
                const Generator& generator) {
  if (trials < 0 || std::isnan(probability) || probability < 0 || probability > 1) {
    throw UsageError(
        text("binomial: got {} trials of probability {}; give 0 or more, and one from 0 to 1",
             trials, probability));
  }
  const double chance = std::min(probability, 1 - probability);
  const auto growth = [&](double count) {
    return (trials - count) / (count + 1) * chance / (1 - chance);
  };
  const double mean = trials * chance;
  Tensor counts = draw_counts(shape, mean, mean * (1 - chance), trials, growth, generator);
  return probability > 0.5 ? trials - counts : counts;
}

Tensor categorical(const Tensor& logits, const Generator& generator) {
  require_classes("categorical", logits, 1);
  const Tensor wide = as_wide_floating(logits);
  const Tensor drawn = argmax(wide + gumbel(logits.shape(), generator), -1);
  return checked(
      drawn, ~(max(wide, {-1}) > -std::numeric_limits<double>::infinity()),
      {"categorical: a row of logits has a NaN, or is all -inf, so no class can be drawn", false});
}

// The largest few of the noisy logarithms are a sample without replacement: the Gumbel top-k trick.
Tensor multinomial(const Tensor& weights, std::int64_t samples, bool replacement,
                   const Generator& generator) {
  require_classes("multinomial", weights, samples);
  if (!replacement && samples > weights.length(-1)) {
    throw ShapeError(
        text("multinomial: {} samples of {} classes need replacement", samples, weights.dim(-1)));
  }
  const Tensor logits = log(as_wide_floating(weights));
  const auto draw = [&] {
    if (replacement && samples > 1) return draw_by_inverse_cdf(weights, samples, generator);
    const Tensor noisy = logits + gumbel(logits.shape(), generator);
    return samples == 1 ? argmax(noisy, -1, true) : topk(noisy, samples).indices;
  };
  return checked(
      draw(), ~isfinite(max(logits, {-1})),
      {"multinomial: a row of weights has a NaN, an infinity or a negative number, or is "
       "all zeros; give finite weights of 0 or more, with a sum above 0",
       false});
}

// With 64 bits a key, ties are too rare to favour the order that they would keep.
Tensor permutation(Size count, const Generator& generator) {
  const Tensor upper = bitwise_left_shift(astype(generator.bits({count}), DType::UInt64), 32);
  return argsort(upper | generator.bits({count}));
}

}  // namespace winesap::random
