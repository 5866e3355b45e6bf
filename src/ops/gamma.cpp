/// As in math.cpp, each branch of a `where` is given arguments at which it is finite.
#include "ops/gamma.hpp"

#include <array>
#include <cmath>
#include <numbers>

#include "ops/common.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"
#include "winesap/ops.hpp"
#include "winesap/ops/special.hpp"

namespace winesap {
namespace {

/// Up to this shape, this many terms converge.
constexpr int kLargeGammaShape = 100;
constexpr int kGammaTerms = 80;

/// From here on, the asymptotic series are exact to float64.
constexpr int kGammaShift = 10;
/// B2, B4, B6, ...
constexpr std::array kBernoulliNumbers{1.0 / 6,  -1.0 / 30,     1.0 / 42, -1.0 / 30,
                                       5.0 / 66, -691.0 / 2730, 7.0 / 6,  -3617.0 / 510};

bool has_53_bits(const Tensor& x) { return x.dtype() == DType::Float64; }

/// The coefficients start with the constant one.
Tensor horner(const std::vector<double>& coefficients, const Tensor& x) {
  Tensor total = full_like(x, coefficients.back());
  for (auto term = coefficients.rbegin() + 1; term != coefficients.rend(); ++term) {
    total = total * x + *term;
  }
  return total;
}

/// By Euler and Maclaurin, the sum of (y + k)^-s over k from 0 is
/// y^-s (y / (s - 1) + 1/2 + P(y^-2) / y). These are the coefficients of P.
std::vector<double> zeta_tail_terms(int s, std::size_t count) {
  std::vector<double> terms;
  double factor = s / 2.0;
  for (int j = 1; terms.size() < count; ++j) {
    terms.push_back(kBernoulliNumbers.at(j - 1) * factor);
    factor *= (s + 2.0 * j - 1) * (s + 2.0 * j) / ((2.0 * j + 1) * (2.0 * j + 2));
  }
  return terms;
}

/// P(y^-2) / y, from 1 / y.
Tensor zeta_tail(int s, const Tensor& inverse) {
  return horner(zeta_tail_terms(s, has_53_bits(inverse) ? 8 : 4), square(inverse)) * inverse;
}

/// Riemann's zeta function without its first term.
double zeta_minus_one(int s) {
  constexpr int kStart = 20;
  double total = kStart / (s - 1.0) + 0.5;
  double power = kStart;
  for (const double term : zeta_tail_terms(s, kBernoulliNumbers.size())) {
    total += term / power;
    power *= kStart * kStart;
  }
  total *= std::pow(kStart, -s);
  for (int k = kStart - 1; k > 1; --k) total += std::pow(k, -s);
  return total;
}

/// By the Taylor series at 2 and the recurrence, which keeps the digits near the roots 1 and 2.
Tensor lgamma_of_small(const Tensor& x) {
  const Tensor nearest = round(x);
  const Tensor rest = x - nearest;
  std::vector<double> terms{1 - std::numbers::egamma};
  for (int k = 2; k <= (has_53_bits(x) ? 27 : 12); ++k) {
    terms.push_back(zeta_minus_one(k) / (k % 2 == 0 ? k : -k));
  }
  Tensor above = ones_like(x);
  for (int k = 2; k < kGammaShift; ++k) above = above * where(nearest > k, rest + k, 1);
  const Tensor below = log1p(where(nearest < 2, rest, 0)) + log(where(nearest < 1, x, 1));
  return horner(terms, rest) * rest + log(above) - below;
}

Tensor lgamma_by_stirling(const Tensor& x) {
  std::vector<double> terms;
  for (int j = 1; j <= (has_53_bits(x) ? 7 : 3); ++j) {
    terms.push_back(kBernoulliNumbers.at(j - 1) / (2 * j * (2 * j - 1)));
  }
  const Tensor inverse = 1 / x;
  return (x - 0.5) * (log(x) - 1) + (std::log(2 * std::numbers::pi) - 1) / 2 +
         horner(terms, square(inverse)) * inverse;
}

Tensor lgamma_of_positive(const Tensor& x) {
  const Tensor is_small = x < kGammaShift;
  return where(is_small, lgamma_of_small(where(is_small, x, 1)),
               lgamma_by_stirling(where(is_small, kGammaShift, x)));
}

Tensor whole_power(const Tensor& x, int exponent) {
  if (exponent == 1) return x;
  const Tensor even = square(whole_power(x, exponent / 2));
  return exponent % 2 == 0 ? even : even * x;
}

/// The sum of (x + k)^-s for k below the shift, smallest first.
Tensor zeta_head(int s, const Tensor& x) {
  Tensor total = whole_power(1 / (x + (kGammaShift - 1)), s);
  for (int k = kGammaShift - 2; k > 0; --k) total = total + whole_power(1 / (x + k), s);
  return total + whole_power(1 / x, s);
}

Tensor polygamma_of_positive(int order, const Tensor& x) {
  const Tensor inverse = 1 / (x + kGammaShift);
  const Tensor tail = (0.5 + zeta_tail(order + 1, inverse)) * inverse;
  if (order == 0) return log(x + kGammaShift) - tail - zeta_head(1, x);
  const Tensor zeta = whole_power(inverse, order) * (tail + 1.0 / order) + zeta_head(order + 1, x);
  return zeta * ((order % 2 == 1 ? 1 : -1) * std::tgamma(order + 1.0));
}

/// A derivative of pi cot(pi x), which is a polynomial in that cotangent.
Tensor cotangent_derivative(int order, const Tensor& x) {
  using std::numbers::pi;
  std::vector<double> terms{0, pi};
  for (int step = 0; step < order; ++step) {
    std::vector<double> next(terms.size() + 1);
    for (std::size_t power = 1; power < terms.size(); ++power) {
      const double slope = -pi * static_cast<double>(power) * terms[power];
      next[power - 1] += slope;
      next[power + 1] += slope;
    }
    terms = std::move(next);
  }
  // The cosine as a sine, so that it is exactly 0 at the halves.
  const Tensor rest = x - round(x);
  return horner(terms, sin((0.5 - abs(rest)) * pi) / sin(rest * pi));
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

Tensor polygamma(int n, const Tensor& x) {
  // The factorial of a higher order overflows.
  constexpr int kHighestOrder = 170;
  if (n < 0 || n > kHighestOrder) {
    throw UsageError(text("polygamma: the order is {}; it must be from 0 to {}", n, kHighestOrder));
  }
  const Tensor wide = as_wide_floating(x);
  const Tensor is_reflected = wide < 0;
  const Tensor direct = polygamma_of_positive(n, where(is_reflected, 1 - wide, wide));
  const Tensor reflected =
      (n % 2 == 0 ? direct : -direct) - cotangent_derivative(n, where(is_reflected, wide, 0.25));
  const double at_pole = n == 0 ? std::nan("") : (n % 2 == 1 ? HUGE_VAL : -HUGE_VAL);
  const Tensor of_negative = where(equal(wide - round(wide), 0), at_pole, reflected);
  return astype(where(is_reflected, of_negative, direct), floating_dtype(x));
}

Tensor digamma(const Tensor& x) { return polygamma(0, x); }

Tensor log_minus_digamma(const Tensor& x) {
  const Tensor inverse = 1 / (x + kGammaShift);
  return (0.5 + zeta_tail(1, inverse)) * inverse + (zeta_head(1, x) - log1p(kGammaShift / x));
}

Tensor digamma_increase(const Tensor& x, const Tensor& step) {
  const Tensor near = 1 / (x + kGammaShift);
  const Tensor far = 1 / (x + kGammaShift + step);
  Tensor total = zeta_tail(1, near) * near - zeta_tail(1, far) * far + step * near * far * 0.5;
  for (int k = kGammaShift - 1; k >= 0; --k) total = total + step / (x + k + step) / (x + k);
  return total + log1p(step * near);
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
