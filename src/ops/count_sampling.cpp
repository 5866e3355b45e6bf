/// Poisson and binomial variates whose parameters are tensors. A small mean is served by inversion,
/// and a large one by Hörmann's transformed rejection (PTRS and BTRS, 1993). Counts are measured
/// from the mean, where float32 has their digits. Neither method loops on its data.
#include <cmath>
#include <functional>
#include <numbers>

#include "graph/checks.hpp"
#include "graph/shape.hpp"
#include "ops/common.hpp"
#include "ops/sampling.hpp"
#include "winesap/ops.hpp"

namespace winesap::random {
namespace {

/// The constants of the rejection methods hold from this mean on.
constexpr int kLargeMean = 10;

/// `growth(k)` is the chance of k + 1 over that of k.
Tensor count_by_inversion(const Tensor& chance_of_none, const std::function<Tensor(int)>& growth,
                          const Generator& generator) {
  // Counts beyond either limit together have less chance than one value of the uniform draw.
  constexpr int kMostCounted = 34;
  constexpr double kLeastChance = 1e-9;
  Tensor left = open_unit_interval(chance_of_none.shape(), generator);
  Tensor chance = chance_of_none;
  Tensor count = zeros_like(left);
  for (int k = 0; k < kMostCounted; ++k) {
    left = left - chance;
    chance = chance * growth(k);
    count = where(minimum(left, chance - kLeastChance) > 0, k + 1, count);
  }
  return astype(count, DType::Int64);
}

/// The logarithm of the Poisson chance of `mean + excess`, by Stirling's series for the factorial.
Tensor log_poisson_chance(const Tensor& mean, const Tensor& excess) {
  const Tensor ratio = (excess + 1) / mean;
  const Tensor logarithm = log1p(ratio);
  const Tensor deviance =
      where(abs(ratio) < 0.02, square(ratio) * (0.5 + ratio * (ratio * (1.0 / 12) - 1.0 / 6)),
            (1 + ratio) * logarithm - ratio);
  const Tensor inverse = 1 / (mean + excess + 1);
  const Tensor squared = square(inverse);
  const Tensor series = inverse * (1.0 / 12 + squared * (squared * (1.0 / 1260) - 1.0 / 360));
  return logarithm - mean * deviance + log(inverse * (0.5 / std::numbers::pi)) * 0.5 - series;
}

/// Its tensors end in an axis of length 1, along which the tries lie.
struct RejectionHat {
  Tensor mean;
  /// A uniform u from -1/2 to 1/2 becomes (2 a / (1/2 - |u|) + b) u + mean + shift.
  Tensor a;
  Tensor b;
  double shift;
  /// The hat's area, in the units of `log_chance`.
  Tensor area;
  /// Of the count that is so far above the mean. NaN or -inf if there is no such count.
  std::function<Tensor(const Tensor&)> log_chance;
};

// The last accepted try is picked by a maximum, with its number above its count's bits, so that the
// tries are never stored.
Tensor count_by_rejection(const RejectionHat& hat, const Generator& generator) {
  // At least 70% of tries are accepted, so all fail for fewer than 1 value in 10^8.
  constexpr int kTries = 16;
  constexpr std::int64_t kSpan = std::int64_t{1} << 40;
  const DeviceScope scope(hat.mean.device());
  const Shape shape = with_length(hat.mean.shape(), hat.mean.ndim() - 1, kTries);
  const Tensor u = open_unit_interval(shape, generator) - 0.5;
  const Tensor margin = 0.5 - abs(u);
  const Tensor whole = floor(hat.mean);
  const Tensor fraction = hat.mean - whole;
  const Tensor offset = floor((2 * hat.a / margin + hat.b) * u + (fraction + hat.shift));
  const Tensor height =
      open_unit_interval(shape, generator) * hat.area / (hat.a / square(margin) + hat.b);
  const Tensor is_accepted =
      (offset >= -whole) & (log(height) <= hat.log_chance(offset - fraction));
  const Tensor keys = (arange(kTries, DType::Int64) + 1) * kSpan + astype(offset, DType::Int64);
  const Tensor best = max(where(is_accepted, keys, 0), {-1});
  return astype(squeeze(whole, -1), DType::Int64) +
         (((best + kSpan / 2) & (kSpan - 1)) - kSpan / 2);
}

Tensor large_poisson(const Tensor& rates, const Generator& generator) {
  const Tensor mean = expand_dims(rates, -1);
  const Tensor b = 0.931 + 2.53 * sqrt(mean);
  const auto log_chance = [&](const Tensor& excess) { return log_poisson_chance(mean, excess); };
  return count_by_rejection(
      {mean, 0.02483 * b - 0.059, b, 0.43, 1.1239 + 1.1328 / (b - 3.4), log_chance}, generator);
}

// A binomial chance is in proportion to the Poisson chances of the successes and of the failures.
Tensor large_binomial(const Tensor& means, const Tensor& chances, const Generator& generator) {
  const Tensor mean = expand_dims(means, -1);
  const Tensor chance = expand_dims(chances, -1);
  const Tensor failures = mean * (1 - chance) / chance;
  const auto log_weight = [&](const Tensor& excess) {
    return log_poisson_chance(mean, excess) + log_poisson_chance(failures, -excess);
  };
  const Tensor fraction = mean - floor(mean);
  const Tensor at_mode = log_weight(floor(fraction + chance) - fraction);
  const auto log_chance = [&](const Tensor& excess) {
    return where(excess < failures + 0.5, log_weight(excess) - at_mode, -HUGE_VAL);
  };
  const Tensor deviation = sqrt(mean * (1 - chance));
  const Tensor b = 1.15 + 2.53 * deviation;
  return count_by_rejection(
      {mean, 0.0248 * b + 0.01 * chance - 0.0873, b, 0.5, (2.83 + 5.1 / b) * deviation, log_chance},
      generator);
}

}  // namespace

Tensor poisson_variates(const Tensor& rates, const Generator& generator) {
  const Tensor rate = astype(stop_gradient(rates), DType::Float32);
  const Tensor few =
      count_by_inversion(exp(-rate), [&](int k) { return rate * (1.0 / (k + 1)); }, generator);
  const Tensor many = large_poisson(maximum(rate, kLargeMean), generator);
  return checked(where(rate < kLargeMean, few, many), ~((rate >= 0) & (rate <= 0x1p62)),
                 {"poisson: a rate is negative, NaN or above 2^62", false});
}

Tensor binomial_variates(const Tensor& trials, const Tensor& probabilities,
                         const Generator& generator) {
  const Shape shape = broadcast_for("binomial", trials.shape(), probabilities.shape());
  const Tensor whole = broadcast_to(maximum(astype(trials, DType::Int64), 0), shape);
  const Tensor count = astype(whole, DType::Float32);
  const Tensor given = broadcast_to(as_wide_floating(stop_gradient(probabilities)), shape);
  // The rarer outcome is the one that is counted.
  const Tensor chance = astype(rectified(minimum(given, 1 - given)), DType::Float32);
  const Tensor odds = chance / (1 - chance);
  const Tensor few = count_by_inversion(
      exp(count * log1p(-chance)), [&](int k) { return (count - k) * odds * (1.0 / (k + 1)); },
      generator);
  const Tensor mean = count * chance;
  const Tensor many = large_binomial(maximum(mean, kLargeMean), chance, generator);
  const Tensor rarer = where(mean >= kLargeMean, many, few);
  return where(given > 0.5, whole - rarer, rarer);
}

}  // namespace winesap::random
