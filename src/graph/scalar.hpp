/// Single elements: conversion between dtypes, and their bytes in memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "winesap/dtype.hpp"

namespace winesap {

/// These round to nearest, with ties to even, and keep NaN and infinities.
std::uint16_t float_to_half(float value);
std::uint16_t float_to_bfloat(float value);
float half_to_float(std::uint16_t bits);
float bfloat_to_float(std::uint16_t bits);

/// The type that kernels compute `dtype` in: narrow integers and floats widen to 32 bits.
constexpr DType compute_type(DType dtype) {
  if (dtype == DType::Int8 || dtype == DType::Int16) return DType::Int32;
  if (dtype == DType::UInt8 || dtype == DType::UInt16) return DType::UInt32;
  if (dtype == DType::Float16 || dtype == DType::BFloat16) return DType::Float32;
  return dtype;
}

/// The nearest value that `dtype` holds, by way of its compute type. Anything but zero is true.
/// Integers wrap. A float is truncated and saturates in an integer compute type; NaN gives 0.
Scalar convert_scalar(Scalar value, DType dtype);

Scalar load_scalar(const std::byte* element, DType dtype);
/// Converts `value` to `dtype` and writes it.
void store_scalar(std::byte* element, DType dtype, Scalar value);

/// The ends of a type's range. For floats they are the infinities.
Scalar lowest_value(DType dtype);
Scalar highest_value(DType dtype);

std::string to_string(Scalar value);

}  // namespace winesap
