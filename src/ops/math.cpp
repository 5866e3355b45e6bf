/// `where` sends a zero gradient into the branch that it does not take, and zero times infinity is
/// NaN. So each branch here is given arguments at which it and its derivative are finite.
#include "winesap/ops/math.hpp"

#include <cmath>
#include <numbers>

#include "ops/common.hpp"
#include "winesap/ops.hpp"

namespace winesap {
namespace {

using std::numbers::ln2;
using std::numbers::pi;

/// From here on, x * x + 1 is x * x even in float64.
constexpr double kHugeArgument = 1e9;

/// Computes in at least 32 bits, and rounds once.
Tensor widely(const Tensor& x, Tensor (*function)(const Tensor&)) {
  return astype(function(as_wide_floating(x)), floating_dtype(x));
}

std::pair<Tensor, Tensor> as_floating_pair(const Operand& a, const Operand& b) {
  // The sum is never run. It only tells the shape, the dtype and the device.
  const Tensor model = as_floating(a + b);
  const auto convert = [&](const Operand& operand) {
    return operand_as_tensor(operand, model.shape(), model.dtype(), model.device());
  };
  return {convert(a), convert(b)};
}

Tensor widely(const Operand& a, const Operand& b,
              Tensor (*function)(const Tensor&, const Tensor&)) {
  const auto [first, second] = as_floating_pair(a, b);
  return astype(function(as_wide_floating(first), as_wide_floating(second)), first.dtype());
}

Tensor negate_if(const Tensor& condition, const Tensor& x) { return where(condition, -x, x); }

/// Unlike `abs`, this has a slope at 0, which an odd function's derivative needs.
Tensor magnitude_of(const Tensor& x) { return negate_if(signbit(x), x); }

/// For ratios from 0 to 1. Halving the angle twice leaves a short Taylor series. The tangent is
/// doubled each time, as a tiny one would underflow.
Tensor small_atan(Tensor ratio) {
  for (const double share : {1.0, 0.25})
    ratio = ratio / (0.5 + 0.5 * sqrt(1 + share * square(ratio)));
  const int terms = ratio.dtype() == DType::Float64 ? 12 : 6;
  const Tensor squared = square(ratio) * (1.0 / 16);
  Tensor series = full_like(ratio, 1.0 / (2 * terms - 1));
  for (int term = terms - 2; term >= 0; --term) series = 1.0 / (2 * term + 1) - squared * series;
  return ratio * series;
}

/// Two magnitudes in order, and the smaller over the larger.
struct Proportion {
  Tensor first_is_larger;
  Tensor larger;
  Tensor ratio;

  Proportion(const Tensor& first, const Tensor& second)
      : first_is_larger(first > second), larger(where(first_is_larger, first, second)) {
    const Tensor smaller = where(first_is_larger, second, first);
    const Tensor both_infinite = isinf(first) & isinf(second);
    ratio = where(both_infinite, 1, smaller) / where(both_infinite | equal(larger, 0), 1, larger);
  }
};

Tensor wide_atan2(const Tensor& y, const Tensor& x) {
  const Proportion sides(magnitude_of(y), magnitude_of(x));
  const Tensor octant = small_atan(sides.ratio);
  const Tensor quadrant = where(sides.first_is_larger, pi / 2 - octant, octant);
  return negate_if(signbit(y), where(signbit(x), pi - quadrant, quadrant));
}

Tensor other_leg(const Tensor& x) { return sqrt((1 - x) * (1 + x)); }

/// exp(x) / 2, which is finite a little further than exp(x).
Tensor half_exp(const Tensor& x) {
  const Tensor root = exp(x * 0.5);
  return root * 0.5 * root;
}

/// `formula` below kHugeArgument, and log(2x) above it.
Tensor logarithmic_when_huge(const Tensor& x, Tensor (*formula)(const Tensor&)) {
  const Tensor huge = x > kHugeArgument;
  return where(huge, log(where(huge, x, 1)) + ln2, formula(where(huge, 2, x)));
}

struct FloatFormat {
  int digits;
  int lowest_exponent;
  int highest_exponent;
};

FloatFormat format_of(DType dtype) {
  switch (dtype) {
    case DType::Float16: return {11, -14, 15};
    case DType::BFloat16: return {8, -126, 127};
    case DType::Float32: return {24, -126, 127};
    default: return {53, -1022, 1023};
  }
}

/// A logarithm that is exact at the whole powers of its base. A GPU's `pow` is not, so an argument
/// counts as a power if the difference is below the result's own rounding.
Tensor logarithm(const Tensor& x, double base) {
  const Tensor wide = as_wide_floating(x);
  const Tensor rough = log(wide) * (1 / std::log(base));
  const Tensor whole = round(rough);
  const double roundoff = std::ldexp(std::log(base), -format_of(wide.dtype()).digits);
  const Tensor is_power = abs(pow(base, whole) / wide - 1) <= abs(whole) * roundoff;
  return astype(rough - stop_gradient(where(is_power, rough - whole, 0)), floating_dtype(x));
}

}  // namespace

Tensor tan(const Tensor& x) {
  return widely(x, [](const Tensor& angle) { return sin(angle) / cos(angle); });
}

Tensor asin(const Tensor& x) {
  return widely(x, [](const Tensor& sine) { return wide_atan2(sine, other_leg(sine)); });
}

Tensor acos(const Tensor& x) {
  return widely(x, [](const Tensor& cosine) { return wide_atan2(other_leg(cosine), cosine); });
}

Tensor atan(const Tensor& x) { return atan2(x, 1.0); }
Tensor atan2(const Operand& y, const Operand& x) { return widely(y, x, wide_atan2); }

Tensor hypot(const Operand& a, const Operand& b) {
  return widely(a, b, [](const Tensor& first, const Tensor& second) {
    const Proportion legs(abs(first), abs(second));
    return where(isinf(first) | isinf(second), HUGE_VAL,
                 legs.larger * sqrt(1 + square(legs.ratio)));
  });
}

Tensor sinh(const Tensor& x) {
  return widely(x, [](const Tensor& value) {
    const Tensor size = magnitude_of(value);
    const Tensor large = size > 20;
    const Tensor growth = expm1(where(large, 0, size));
    return negate_if(signbit(value),
                     where(large, half_exp(size), (growth + growth / (growth + 1)) * 0.5));
  });
}

Tensor cosh(const Tensor& x) {
  return widely(x, [](const Tensor& value) { return half_exp(value) + half_exp(-value); });
}

Tensor asinh(const Tensor& x) {
  return widely(x, [](const Tensor& value) {
    const auto formula = [](const Tensor& size) {
      return log1p(size + square(size) / (1 + sqrt(1 + square(size))));
    };
    return negate_if(signbit(value), logarithmic_when_huge(magnitude_of(value), formula));
  });
}

Tensor acosh(const Tensor& x) {
  return widely(x, [](const Tensor& value) {
    return logarithmic_when_huge(value, [](const Tensor& moderate) {
      const Tensor excess = moderate - 1;
      return log1p(excess + sqrt(excess) * sqrt(excess + 2));
    });
  });
}

Tensor atanh(const Tensor& x) {
  return widely(x, [](const Tensor& value) { return (log1p(value) - log1p(-value)) * 0.5; });
}

Tensor log2(const Tensor& x) { return logarithm(x, 2); }
Tensor log10(const Tensor& x) { return logarithm(x, 10); }

Tensor logaddexp(const Operand& a, const Operand& b) {
  return widely(a, b, [](const Tensor& first, const Tensor& second) {
    const Tensor gap = where(isinf(first) & equal(first, second), 0, abs(first - second));
    return maximum(first, second) + log1p(exp(-gap));
  });
}

Tensor reciprocal(const Tensor& x) { return 1 / as_floating(x); }
Tensor trunc(const Tensor& x) {
  return is_floating(x.dtype()) ? where(x < 0, ceil(x), floor(x)) : x;
}

Tensor signbit(const Tensor& x) {
  const Tensor wide = as_wide_floating(x);
  return (wide < 0) | (1 / wide < 0);
}

Tensor copysign(const Operand& magnitude, const Operand& sign) {
  const auto [value, model] = as_floating_pair(magnitude, sign);
  return negate_if(signbit(value) ^ signbit(model), value);
}

// A step of a little over half a unit in the last place rounds to the neighbour. Rump, Zimmermann,
// Boldo and Melquiond proved this, and that values near underflow must be scaled up first.
Tensor nextafter(const Operand& from, const Operand& towards) {
  const auto [narrow, goal] = as_floating_pair(from, towards);
  const auto [digits, lowest_exponent, highest_exponent] = format_of(narrow.dtype());
  const double roundoff = std::ldexp(1, -digits);
  const Tensor start = as_wide_floating(narrow);
  const Tensor size = abs(start);
  const Tensor down = goal < narrow;

  const Tensor scale = where(size < 1, full_like(start, 1 / roundoff), 1);
  const Tensor step = negate_if(down, size * scale * (roundoff * (1 + 2 * roundoff)));
  const double smallest = std::ldexp(1, lowest_exponent - digits + 1);
  const Tensor tiny = copysign(start + negate_if(down, full_like(start, smallest)),
                               where(equal(start, 0), goal, start));
  const Tensor moved =
      where(size < std::ldexp(2, lowest_exponent), tiny, (start * scale + step) / scale);
  const double largest = std::ldexp(2 - 2 * roundoff, highest_exponent);
  const Tensor next = astype(where(isinf(start), copysign(largest, start), moved), narrow.dtype());
  return stop_gradient(where(equal(narrow, goal) | isnan(goal), goal, next));
}

}  // namespace winesap
