/// As in math.cpp, each branch of a `where` is given arguments at which it is finite.
#include "ops/gamma.hpp"

#include <cmath>
#include <numbers>

#include "ops/common.hpp"
#include "winesap/ops.hpp"
#include "winesap/ops/special.hpp"

namespace winesap {
namespace {

/// Up to this shape, this many terms converge.
constexpr int kLargeGammaShape = 100;
constexpr int kGammaTerms = 80;

Tensor lgamma_of_positive(const Tensor& x) {
  // From here on, Stirling's series with these terms is exact to float64.
  constexpr int kShift = 10;
  const Tensor is_small = x < kShift;
  const Tensor small = where(is_small, x, 1);
  Tensor rising_factorial = small;
  for (int step = 1; step < kShift; ++step) rising_factorial = rising_factorial * (small + step);
  const Tensor y = where(is_small, x + kShift, x);
  Tensor series = zeros_like(y);
  for (const double term :
       {-691.0 / 360360, 1.0 / 1188, -1.0 / 1680, 1.0 / 1260, -1.0 / 360, 1.0 / 12}) {
    series = series / y / y + term;
  }
  const Tensor stirling = (y - 0.5) * log(y) - y + std::log(2 * std::numbers::pi) / 2 + series / y;
  return stirling - where(is_small, log(rising_factorial), 0);
}

Tensor power_over_gamma(const Tensor& a, const Tensor& x) {
  return exp(a * log(x) - x - lgamma_of_positive(a));
}

Tensor gammainc_by_series(const Tensor& a, const Tensor& x) {
  Tensor total = ones_like(x);
  for (int term = kGammaTerms; term > 0; --term) total = 1 + total * x / (a + term);
  return power_over_gamma(a, x) * total / a;
}

Tensor gammainc_by_continued_fraction(const Tensor& a, const Tensor& x) {
  Tensor tail = x + (2 * kGammaTerms + 1) - a;
  for (int term = kGammaTerms; term > 0; --term) {
    tail = x + (2 * term - 1) - a - term * (term - a) / tail;
  }
  return 1 - power_over_gamma(a, x) / tail;
}

/// Wilson and Hilferty's approximation.
Tensor gammainc_by_normal_curve(const Tensor& a, const Tensor& x) {
  const Tensor variance = 1 / (9 * a);
  return erfc((1 - variance - pow(x / a, 1.0 / 3)) / sqrt(2 * variance)) / 2;
}

}  // namespace

Tensor lgamma(const Tensor& x) {
  using std::numbers::pi;
  const Tensor wide = as_wide_floating(x);
  const Tensor is_reflected = wide <= 0;
  const Tensor direct = lgamma_of_positive(where(is_reflected, 1 - wide, wide));
  const Tensor fraction = where(is_reflected, wide - round(wide), 0.5);
  const Tensor reflected = std::log(pi) - log(abs(sin(fraction * pi))) - direct;
  return astype(where(isinf(wide), HUGE_VAL, where(is_reflected, reflected, direct)),
                floating_dtype(x));
}

Tensor gammainc(const Tensor& a, const Tensor& x) {
  const Shape shape = broadcast_for("gammainc", a.shape(), x.shape());
  const Tensor order = broadcast_to(as_wide_floating(a), shape);
  const Tensor limit = broadcast_to(as_wide_floating(x), shape);
  const Tensor is_edge = equal(limit, 0) | equal(limit, HUGE_VAL);
  const Tensor inner = where(is_edge, 1, limit);
  const Tensor modest = minimum(order, kLargeGammaShape);
  const Tensor is_low = inner < modest + 1;
  const Tensor low = gammainc_by_series(modest, where(is_low, inner, 1));
  const Tensor high = gammainc_by_continued_fraction(modest, where(is_low, modest + 1, inner));
  Tensor result = where(order > kLargeGammaShape, gammainc_by_normal_curve(order, inner),
                        where(is_low, low, high));
  result = where(equal(order, 0), 1, where(is_edge, minimum(limit, 1), result));
  return astype(where(order < 0, std::nan(""), result), floating_dtype(a));
}

}  // namespace winesap
