/// The primitives on one value, as graph/op.hpp defines them, for the portable kernels.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "graph/op.hpp"
#include "winesap/dtype.hpp"

namespace winesap::cpu::portable {

/// A bool in a block.
using Truth = std::uint32_t;
constexpr Truth truth(bool value) { return value ? ~Truth{0} : 0; }

/// Calls `visit` with a zero of the type that holds `compute` in a block.
template <class Visit>
auto with_value_type(DType compute, const Visit& visit) {
  switch (compute) {
    case DType::Int32: return visit(std::int32_t{});
    case DType::Int64: return visit(std::int64_t{});
    case DType::UInt64: return visit(std::uint64_t{});
    case DType::Float32: return visit(float{});
    case DType::Float64: return visit(double{});
    default: return visit(std::uint32_t{});
  }
}

/// The type whose sums and products wrap around, and have the bits of T's.
template <class T>
using Wrapping = typename std::conditional_t<std::is_integral_v<T>, std::make_unsigned<T>,
                                             std::type_identity<T>>::type;

template <class T>
T add(T a, T b) {
  return a + b;
}
template <class T>
T subtract(T a, T b) {
  return a - b;
}
template <class T>
T multiply(T a, T b) {
  return a * b;
}

template <class T>
T negate(T a) {
  return static_cast<T>(-static_cast<Wrapping<T>>(a));
}

template <class T>
T absolute(T a) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::abs(a);
  } else if constexpr (std::is_signed_v<T>) {
    return a < 0 ? negate(a) : a;
  } else {
    return a;
  }
}

template <class T>
bool is_nan(T a) {
  if constexpr (std::is_floating_point_v<T>) return std::isnan(a);
  return false;
}

template <class T>
T maximum(T a, T b) {
  return a > b || is_nan(a) ? a : b;
}
template <class T>
T minimum(T a, T b) {
  return a < b || is_nan(a) ? a : b;
}

template <class T>
T divide(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) {
    return a / b;
  } else if constexpr (std::is_signed_v<T>) {
    if (b == 0) return 0;
    if (b == -1) return negate(a);
    return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
  } else {
    return b == 0 ? 0 : a / b;
  }
}

template <class T>
T floor_remainder(T a, T b) {
  using Bits = Wrapping<T>;
  if (b == 0) return 0;
  return static_cast<T>(static_cast<Bits>(a) -
                        static_cast<Bits>(divide(a, b)) * static_cast<Bits>(b));
}

template <class T>
T shift_left(T a, T count) {
  return count < sizeof(T) * 8 ? a << count : 0;
}

template <class T>
T shift_right(T a, T count) {
  constexpr Wrapping<T> kWidth = sizeof(T) * 8;
  if (static_cast<Wrapping<T>>(count) < kWidth) return a >> count;
  return std::is_signed_v<T> ? a >> (kWidth - 1) : 0;
}

template <class From, class To>
To convert(From value) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    using Limits = std::numeric_limits<To>;
    if (std::isnan(value)) return 0;
    if (value <= static_cast<From>(Limits::min())) return Limits::min();
    if (value >= static_cast<From>(Limits::max())) return Limits::max();
  }
  return static_cast<To>(value);
}

}  // namespace winesap::cpu::portable
