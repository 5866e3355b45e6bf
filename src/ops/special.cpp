/// As in math.cpp, each branch of a `where` is given arguments at which it is finite.
#include "winesap/ops/special.hpp"

#include <cmath>
#include <numbers>

#include "ops/common.hpp"
#include "winesap/ops.hpp"

namespace winesap {
namespace {

bool is_double(const Tensor& x) { return x.dtype() == DType::Float64; }

/// The even part of Laplace's continued fraction, whose error falls as exp(-4 x sqrt(terms)).
Tensor erfc_tail(const Tensor& x) {
  const Tensor squared = square(x);
  const int terms = is_double(x) ? 90 : 18;
  Tensor denominator = squared + (2 * terms + 0.5);
  for (int term = terms; term > 0; --term) {
    denominator = squared + (2 * term - 1.5) - term * (term - 0.5) / denominator;
  }
  return exp(-squared) * x * std::numbers::inv_sqrtpi / denominator;
}

/// Winitzki's closed form, which is within 0.2%.
Tensor rough_erfinv(const Tensor& y) {
  constexpr double kShape = 0.147;
  const Tensor logarithm = log((1 - y) * (1 + y));
  const Tensor middle = 2 / (std::numbers::pi * kShape) + logarithm / 2;
  return sqrt(maximum(sqrt(square(middle) - logarithm / kShape) - middle, 0));
}

/// A step of Halley's method. With `x` at the root and held fixed, the first two derivatives with
/// respect to `y` are those of erfinv.
Tensor refine_erfinv(const Tensor& x, const Tensor& y) {
  const Tensor excess = where(y < 0.5, erf(x) - y, (1 - y) - erfc(x));
  const Tensor newton = excess * exp(square(x)) / (2 * std::numbers::inv_sqrtpi);
  return x - newton / (1 + x * newton);
}

Tensor i0_power_series(const Tensor& x) {
  const Tensor quarter_square = square(x) / 4;
  Tensor total = ones_like(x);
  for (int term = is_double(x) ? 40 : 22; term > 0; --term) {
    total = 1 + total * quarter_square * (1.0 / (term * term));
  }
  return total;
}

Tensor i0_asymptotic_series(const Tensor& x) {
  const Tensor inverse = 1 / x;
  Tensor total = ones_like(x);
  for (int term = is_double(x) ? 30 : 8; term > 0; --term) {
    total = 1 + total * inverse * ((2.0 * term - 1) * (2 * term - 1) / (8 * term));
  }
  // In two halves, as exp(x) overflows before the result does.
  const Tensor half = exp(x / 2);
  return half * total * sqrt(inverse / (2 * std::numbers::pi)) * half;
}

}  // namespace

Tensor erfc(const Tensor& x) {
  constexpr double kUnderflows = 30;
  const Tensor wide = as_wide_floating(x);
  const Tensor result = where(wide > 1, erfc_tail(clip(wide, 1, kUnderflows)), 1 - erf(wide));
  return astype(result, floating_dtype(x));
}

Tensor erfinv(const Tensor& x) {
  const Tensor wide = as_wide_floating(x);
  const Tensor size = where(wide < 0, -wide, wide);
  const Tensor y = where(size < 1, size, 0);
  Tensor root = rough_erfinv(y);
  for (int round = 0; round < (is_double(y) ? 3 : 2); ++round) {
    root = refine_erfinv(stop_gradient(root), y);
  }
  root = where(size < 1, root, where(equal(size, 1), full_like(size, HUGE_VAL), std::nan("")));
  return astype(where(wide < 0, -root, root), floating_dtype(x));
}

Tensor i0(const Tensor& x) {
  const Tensor size = abs(as_wide_floating(x));
  const double border = is_double(size) ? 20 : 12;
  const Tensor result = where(size < border, i0_power_series(clip(size, 0, border)),
                              i0_asymptotic_series(clip(size, border, 1000)));
  return astype(result, floating_dtype(x));
}

}  // namespace winesap
