/// Element types, and single numbers of any of them.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "winesap/size.hpp"

namespace winesap {

enum class DType : std::uint8_t {
  Bool,
  Int8,
  Int16,
  Int32,
  Int64,
  UInt8,
  UInt16,
  UInt32,
  UInt64,
  Float16,
  BFloat16,
  Float32,
  Float64,
};

/// NumPy's name for the type, such as "float32".
std::string_view to_string(DType dtype);
std::size_t size_bytes(DType dtype);

constexpr bool is_floating(DType dtype) { return dtype >= DType::Float16; }
constexpr bool is_integer(DType dtype) { return dtype >= DType::Int8 && dtype <= DType::UInt64; }
constexpr bool is_unsigned(DType dtype) { return dtype >= DType::UInt8 && dtype <= DType::UInt64; }

/// The type of an op's result on two types. A float wins over any integer.
/// Throws TypeError for uint64 with a signed integer, as no type holds both.
DType promote_types(DType first, DType second);

template <class T>
concept Number = std::is_arithmetic_v<T> && sizeof(T) <= sizeof(std::int64_t);

/// The dtype that holds the C++ type `T`.
template <Number T>
constexpr DType dtype_of() {
  if constexpr (std::is_same_v<T, bool>) {
    return DType::Bool;
  } else if constexpr (std::is_floating_point_v<T>) {
    return sizeof(T) == sizeof(float) ? DType::Float32 : DType::Float64;
  } else {
    const DType narrowest = std::is_signed_v<T> ? DType::Int8 : DType::UInt8;
    return static_cast<DType>(static_cast<int>(narrowest) + std::countr_zero(sizeof(T)));
  }
}

/// One number, held without loss as a bool, an int64, a uint64 or a float64.
class Scalar {
 public:
  constexpr Scalar() = default;

  template <Number T>
  constexpr Scalar(T value) {
    if constexpr (std::is_floating_point_v<T>) {
      dtype_ = DType::Float64;
      bits_ = std::bit_cast<std::uint64_t>(static_cast<double>(value));
    } else {
      const DType integer = std::is_signed_v<T> ? DType::Int64 : DType::UInt64;
      dtype_ = std::is_same_v<T, bool> ? DType::Bool : integer;
      bits_ = static_cast<std::uint64_t>(+value);
    }
  }

  /// Pins the size.
  template <std::same_as<Size> T>
  Scalar(T size) : Scalar(static_cast<std::int64_t>(size)) {}

  /// Bool, Int64, UInt64 or Float64.
  constexpr DType dtype() const { return dtype_; }

  /// The number as `static_cast` converts it.
  template <Number T>
  constexpr T as() const {
    if (dtype_ == DType::Float64) return static_cast<T>(std::bit_cast<double>(bits_));
    if (dtype_ == DType::Int64) return static_cast<T>(static_cast<std::int64_t>(bits_));
    return static_cast<T>(bits_);
  }

  /// Compares type and bits: NaN equals itself, and 0.0 differs from -0.0 and from 0.
  constexpr bool operator==(const Scalar&) const = default;

 private:
  DType dtype_ = DType::Int64;
  std::uint64_t bits_ = 0;
};

}  // namespace winesap
