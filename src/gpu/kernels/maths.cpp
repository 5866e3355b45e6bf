#include "gpu/kernels/maths.hpp"

#include <initializer_list>
#include <iterator>
#include <limits>
#include <numbers>

namespace winesap::gpu::kernels::maths {
namespace {

using ir::Value;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr std::uint32_t kSignBit = 0x80000000;

/// The coefficients start with the constant term.
Value polynomial(Value x, std::initializer_list<double> coefficients) {
  auto coefficient = std::rbegin(coefficients);
  Value sum = x.builder->f32(*coefficient);
  while (++coefficient != std::rend(coefficients)) sum = multiply_add(sum, x, *coefficient);
  return sum;
}

Value bits_of(Value x) { return bitcast(x, ir::kU32); }

/// `x`, negated if `sign` has its sign bit set.
Value times_sign_of(Value x, Value sign) {
  return bitcast(bits_of(x) ^ (bits_of(sign) & kSignBit), ir::kF32);
}

/// x is 2^power * e^rest, where the second factor is between sqrt(1/2) and sqrt(2).
struct Logarithm {
  Value power;
  Value rest;
};

/// For a positive, finite x.
Logarithm split_logarithm(Value x) {
  constexpr std::uint32_t kRootOfHalf = 0x3F3504F3;
  const Value is_subnormal = x < 0x1p-126;
  const Value bits = bits_of(select(is_subnormal, x * 0x1p24, x));
  const Value power = bitcast(bits - kRootOfHalf, ir::kI32) >> 23;
  const Value excess = bitcast(bits - (bitcast(power, ir::kU32) << 23), ir::kF32) - 1;
  // With s = f / (2 + f), log(1 + f) is 2 atanh(s), and 2 s is f - f s.
  const Value ratio = excess / (excess + 2);
  const Value square = ratio * ratio;
  const Value series = square * polynomial(square, {2.0 / 3, 2.0 / 5, 2.0 / 7, 2.0 / 9});
  return {convert(select(is_subnormal, power - 24, power), ir::kF32),
          multiply_add(ratio, series - excess, excess)};
}

/// Gives what every logarithm does where x is not positive and finite.
Value with_logarithm_limits(Value x, Value ordinary) {
  const Value unusual = select(equal(x, 0), -kInfinity, select(x < 0, kNan, x));
  return select((x > 0) & (x < kInfinity), ordinary, unusual);
}

/// An angle, as a number of quarter turns and a rest of at most an eighth of a turn.
struct Angle {
  Value quarters;
  Value rest;
};

/// Pi / 2 is taken off in three parts, of which the first two leave room for an exact product.
Angle reduce_small_angle(Value x) {
  const Value quarters = round_even(x * (2 / std::numbers::pi));
  constexpr double kFirst = 0x1.92p0;
  constexpr double kSecond = 0x1.fb4p-12;
  Value rest = multiply_add(quarters, -kFirst, x);
  rest = multiply_add(quarters, -kSecond, rest);
  rest = multiply_add(quarters, kFirst + kSecond - std::numbers::pi / 2, rest);
  return {convert(quarters, ir::kU32), rest};
}

/// Multiplies the significand by the 64 bits of 2 / pi that decide the product modulo 4.
Angle reduce_large_angle(Value x) {
  const auto word = [&](std::uint64_t bits) { return x.builder->constant(ir::kU64, bits); };
  const Value first = word(0xA2F9836E4E441529);
  const Value second = word(0xFC2757D1F534DDC0);
  const Value third = word(0xDB6295993C439041);
  const Value bits = convert(bits_of(x), ir::kU64);
  const Value place = (bits >> 23) - (127 + 23 - 62);
  const Value upper = select(place < 64, 0, select(place < 128, first, second));
  const Value lower = select(place < 64, first, select(place < 128, second, third));
  const Value window = (upper << (place & 63)) | ((lower >> 1) >> (63 - (place & 63)));
  const Value turns = convert((((bits & 0x7FFFFF) | 0x800000) * window) >> 32, ir::kU32);
  const Value fraction = convert(bitcast(turns << 2, ir::kI32), ir::kF32);
  return {(turns + (1U << 29U)) >> 30, fraction * (0x1p-33 * std::numbers::pi)};
}

/// The sine of |x| plus a number of quarter turns.
Value turned_sine(Value x, int added_quarters) {
  const Value size = abs(x);
  const Value is_small = size < 8192;
  const Angle small = reduce_small_angle(select(is_small, size, 0));
  const ir::Local quarters(small.quarters);
  const ir::Local rest(small.rest);
  x.builder->when(~is_small, [&] {
    const Angle large = reduce_large_angle(size);
    quarters.set(large.quarters);
    rest.set(select(size < kInfinity, large.rest, kNan));
  });
  const Value angle = rest.get();
  const Value square = angle * angle;
  const Value sine = multiply_add(
      angle * square, polynomial(square, {-1.0 / 6, 1.0 / 120, -1.0 / 5040, 1.0 / 362880}), angle);
  const Value cosine = polynomial(square, {1, -0.5, 1.0 / 24, -1.0 / 720, 1.0 / 40320});
  const Value quadrant = quarters.get() + added_quarters;
  return times_sign_of(select(equal(quadrant & 1, 0), sine, cosine), quadrant << 30);
}

/// A finite magnitude as digits * 2^(field - 150), where the digits are a whole number below 2^24.
struct Unpacked {
  explicit Unpacked(Value magnitude_bits)
      : field(maximum(magnitude_bits >> 23, 1)), digits(magnitude_bits - ((field - 1) << 23)) {}

  /// The bits of the magnitude, once the digits have changed.
  Value pack() const {
    const Value whole = bits_of(convert(digits, ir::kF32));
    const Value is_normal = (digits > 0) & ((whole >> 23) + field > 150);
    return select(is_normal, whole + ((field - 150) << 23), digits << minimum(field - 1, 31));
  }

  Value field;
  Value digits;
};

}  // namespace

Value divide(Value a, Value b) {
  // A GPU may multiply by the reciprocal, which is too small to keep for the largest divisors.
  const Value is_huge = abs(b) > 0x1p126;
  const Value top = select(is_huge, a * 0.25, a);
  const Value bottom = select(is_huge, b * 0.25, b);
  const Value estimate = top / bottom;
  const Value corrected = estimate + multiply_add(-estimate, bottom, top) / bottom;
  // One ordered comparison, which keeps the sign of a zero, and an infinity.
  return select((corrected < estimate) | (corrected > estimate), corrected, estimate);
}

// Long division of the digits, with as many bits in each step as fit beside a remainder.
Value fmod(Value a, Value b) {
  constexpr std::uint32_t kStepBits = 8;
  constexpr std::uint32_t kInfinityBits = 0x7F800000;
  const Value top = bits_of(a) & ~kSignBit;
  const Value bottom = bits_of(b) & ~kSignBit;
  const Value is_defined = (top < kInfinityBits) & (bottom > 0) & (bottom <= kInfinityBits);
  const ir::Local size(top);
  a.builder->when(is_defined & (top >= bottom), [&] {
    const Unpacked dividend(top);
    const Unpacked divisor(bottom);
    const Value gap = dividend.field - divisor.field;
    const Value modulus = maximum(divisor.digits, 1);
    const ir::Local rest(dividend.digits % modulus);
    a.builder->loop(0, gap, kStepBits, [&](Value done) {
      rest.set((rest.get() << minimum(gap - done, kStepBits)) % modulus);
    });
    Unpacked result = divisor;
    result.digits = rest.get();
    size.set(result.pack());
  });
  return select(is_defined, times_sign_of(bitcast(size.get(), ir::kF32), a), kNan);
}

Value exp(Value x) { return exp2(x * std::numbers::log2e); }

// The polynomials of expm1 and erf are minimax fits, each good to 4e-8.
Value expm1(Value x) {
  const Value series = polynomial(
      x, {0.500000012, 0.166666675, 0.041665791, 0.00833312794, 0.00139821957, 0.000199794989});
  return select(abs(x) < 0.5, x * multiply_add(x, series, 1), exp(x) - 1);
}

Value log(Value x) {
  const Logarithm parts = split_logarithm(x);
  return with_logarithm_limits(x, multiply_add(parts.power, std::numbers::ln2, parts.rest));
}

Value log1p(Value x) {
  const Value sum = x + 1;
  const Value rounded_off = select((sum > 0) & (sum < 0x1p24), (x - (sum - 1)) / sum, 0);
  return select(abs(x) < 0x1p-24, x, log(sum) + rounded_off);
}

Value pow(Value base, Value exponent) {
  const Value size = abs(base);
  const Logarithm parts = split_logarithm(size);
  const Value octaves =
      with_logarithm_limits(size, multiply_add(parts.rest, std::numbers::log2e, parts.power));
  const Value is_one =
      equal(exponent, 0) | equal(base, 1) | (equal(size, 1) & equal(abs(exponent), kInfinity));
  const Value magnitude = select(is_one, 1, exp2(octaves * exponent));
  const Value is_whole = equal(floor(exponent), exponent);
  const Value is_odd = is_whole & not_equal(floor(exponent * 0.5) * 2, exponent);
  const Value has_no_real_value = (base < 0) & (size < kInfinity) & ~is_whole;
  return select(has_no_real_value, kNan, select(is_odd, times_sign_of(magnitude, base), magnitude));
}

Value tanh(Value x) {
  const Value size = abs(x);
  const Value grown = expm1(size * 2);
  return times_sign_of(select(size > 9.1, 1, grown / (grown + 2)), x);
}

Value erf(Value x) {
  const Value size = abs(x);
  const Value near =
      size * polynomial(size * size, {1.12837913, -0.376123557, 0.112804116, -0.0267177069,
                                      0.00492478896, -0.000566015302});
  // The base-2 logarithm of 1 - erf, from 1 to 4.
  const Value tail = polynomial(size - 1, {-2.66841673, -3.80722251, -1.21638721, -0.0597630355,
                                           0.0140654139, -0.00247229213, 0.00022252375});
  return times_sign_of(select(size > 4, 1, select(size > 1, 1 - exp2(tail), near)), x);
}

Value sin(Value x) { return times_sign_of(turned_sine(x, 0), x); }
Value cos(Value x) { return turned_sine(x, 1); }

}  // namespace winesap::gpu::kernels::maths
