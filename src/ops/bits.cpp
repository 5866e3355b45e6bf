/// No primitive reads the bits of a float, so they are worked out by exact arithmetic.
#include <cmath>

#include "graph/shape.hpp"
#include "ops/common.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"
#include "winesap/ops.hpp"
#include "winesap/ops/special.hpp"

namespace winesap {
namespace {

int width_in_bits(DType dtype) { return 8 * static_cast<int>(size_bytes(dtype)); }

DType unsigned_as_wide_as(DType dtype) {
  switch (size_bytes(dtype)) {
    case 1: return DType::UInt8;
    case 2: return DType::UInt16;
    case 4: return DType::UInt32;
    default: return DType::UInt64;
  }
}

int fraction_bits(DType dtype) {
  switch (dtype) {
    case DType::BFloat16: return 7;
    case DType::Float16: return 10;
    case DType::Float32: return 23;
    default: return 52;
  }
}

struct BitLayout {
  int sign_place;
  int fraction;
  /// The exponent field of infinity and NaN.
  std::int64_t top_field;
  std::int64_t lowest_exponent;

  explicit BitLayout(DType dtype)
      : sign_place(width_in_bits(dtype) - 1),
        fraction(fraction_bits(dtype)),
        top_field((std::int64_t{1} << (sign_place - fraction)) - 1),
        lowest_exponent(1 - top_field / 2) {}

  std::int64_t leading_one() const { return std::int64_t{1} << fraction; }
};

Tensor bits_of_float(const Tensor& x) {
  const BitLayout format(x.dtype());
  const DType bits = unsigned_as_wide_as(x.dtype());
  const Tensor size = where(isfinite(x), abs(as_wide_floating(x)), 0);
  Tensor exponent = astype(maximum(floor(log2(size)), format.lowest_exponent), DType::Int32);
  const Tensor scaled = ldexp(size, -exponent);
  exponent = exponent + astype(scaled >= 2, DType::Int32) - astype(scaled < 1, DType::Int32);
  exponent = maximum(exponent, format.lowest_exponent);
  // The leading one of a normal number carries into the exponent's field.
  const Tensor finite =
      bitwise_left_shift(astype(exponent - format.lowest_exponent, bits), format.fraction) +
      astype(ldexp(size, format.fraction - exponent), bits);
  const Tensor special = bitwise_left_shift(astype(isnan(x), bits), format.fraction - 1) |
                         format.top_field * format.leading_one();
  return where(isfinite(x), finite, special) |
         bitwise_left_shift(astype(signbit(x), bits), format.sign_place);
}

Tensor float_of_bits(const Tensor& bits, DType dtype) {
  const BitLayout format(dtype);
  const Tensor field =
      astype(bitwise_right_shift(bits, format.fraction) & format.top_field, DType::Int32);
  const Tensor fraction = bits & (format.leading_one() - 1);
  const Tensor digits = astype(where(field > 0, fraction | format.leading_one(), fraction),
                               dtype == DType::Float64 ? dtype : DType::Float32);
  const auto unit_exponent = static_cast<int>(format.lowest_exponent - format.fraction);
  const Tensor finite = where(field > 0, ldexp(digits, field + (unit_exponent - 1)),
                              digits * std::ldexp(1.0, unit_exponent));
  const Tensor special = where(equal(fraction, 0), full_like(finite, HUGE_VAL), std::nan(""));
  const Tensor size = where(field < format.top_field, finite, special);
  return astype(where(bitwise_right_shift(bits, format.sign_place) > 0, -size, size), dtype);
}

/// Cuts unsigned integers into narrower ones, or joins them into wider ones.
Tensor regroup_bits(const Tensor& bits, DType wanted) {
  const int from = width_in_bits(bits.dtype());
  const int to = width_in_bits(wanted);
  if (from == to) return bits;
  if (bits.ndim() == 0 || bits.length(-1) * from % to != 0) {
    throw ShapeError(text("bitcast: the last axis of {}, in {} bits, does not divide into {} bits",
                          to_string(bits.shape()), from, to));
  }
  const DeviceScope scope(bits.device());
  const Shape shape = with_length(bits.shape(), bits.ndim() - 1, bits.length(-1) * from / to);
  if (from > to) {
    const Tensor shifts = arange(from / to, bits.dtype()) * to;
    return reshape(astype(bitwise_right_shift(expand_dims(bits, -1), shifts), wanted), shape);
  }
  const Tensor parts = reshape(astype(bits, wanted), joined(shape, {to / from}));
  return astype(sum(bitwise_left_shift(parts, arange(to / from, wanted) * from), {-1}), wanted);
}

}  // namespace

Tensor ldexp(const Tensor& x, const Tensor& exponent) {
  if (!is_integer(exponent.dtype())) {
    throw TypeError(
        text("ldexp: the exponent must be an integer, and is {}", to_string(exponent.dtype())));
  }
  Tensor scaled = as_wide_floating(x);
  const Tensor count = astype(exponent, scaled.dtype());
  Tensor remaining = abs(count);
  const auto scale_by = [&](int step) {
    const Tensor factor =
        where(count < 0, full_like(count, std::ldexp(1.0, -step)), std::ldexp(1.0, step));
    scaled = scaled * where(remaining >= step, factor, 1);
    remaining = where(remaining >= step, remaining - step, remaining);
  };
  // Each factor must be finite, and together they must span the whole range of the dtype.
  const int longest = scaled.dtype() == DType::Float64 ? 512 : 64;
  for (int round = 0; round < 3; ++round) scale_by(longest);
  for (int step = longest; step > 0; step /= 2) scale_by(step);
  return astype(scaled, floating_dtype(x));
}

Tensor bitcast(const Tensor& x, DType dtype) {
  if (x.dtype() == dtype) return x;
  const Tensor given = is_floating(x.dtype()) ? bits_of_float(stop_gradient(x))
                                              : astype(x, unsigned_as_wide_as(x.dtype()));
  const Tensor bits = regroup_bits(given, unsigned_as_wide_as(dtype));
  return is_floating(dtype) ? float_of_bits(bits, dtype) : astype(bits, dtype);
}

}  // namespace winesap
