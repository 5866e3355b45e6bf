#include "graph/scalar.hpp"

#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "support/text.hpp"

namespace winesap {
namespace {

template <class T>
T truncate_saturating(Scalar value) {
  if (value.dtype() != DType::Float64) return value.as<T>();
  const auto number = value.as<double>();
  if (std::isnan(number)) return 0;
  if (number <= static_cast<double>(std::numeric_limits<T>::lowest())) {
    return std::numeric_limits<T>::lowest();
  }
  if (number >= static_cast<double>(std::numeric_limits<T>::max())) {
    return std::numeric_limits<T>::max();
  }
  return static_cast<T>(number);
}

template <class T>
T load_as(const std::byte* element) {
  T value;
  std::memcpy(&value, element, sizeof(T));
  return value;
}

template <class T>
void store_as(std::byte* element, T value) {
  std::memcpy(element, &value, sizeof(T));
}

}  // namespace

std::uint16_t float_to_half(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t sign = (bits >> 16U) & 0x8000U;
  const std::uint32_t magnitude = bits & 0x7FFFFFFFU;
  if (std::isnan(value)) return static_cast<std::uint16_t>(sign | 0x7E00U);
  if (std::abs(value) >= 65520.0F) return static_cast<std::uint16_t>(sign | 0x7C00U);
  if (std::abs(value) < 0x1p-14F) {
    const auto subnormal = static_cast<std::uint32_t>(std::nearbyint(std::abs(value) * 0x1p24F));
    return static_cast<std::uint16_t>(sign | subnormal);
  }
  const std::uint32_t rebiased = magnitude - ((127U - 15U) << 23U);
  return static_cast<std::uint16_t>(sign | ((rebiased + 0xFFFU + ((rebiased >> 13U) & 1U)) >> 13U));
}

std::uint16_t float_to_bfloat(float value) {
  if (std::isnan(value)) return 0x7FC0;
  const auto bits = std::bit_cast<std::uint32_t>(value);
  return static_cast<std::uint16_t>((bits + 0x7FFFU + ((bits >> 16U) & 1U)) >> 16U);
}

float half_to_float(std::uint16_t bits) {
  const int exponent = (bits >> 10) & 0x1F;
  const auto fraction = static_cast<float>(bits & 0x3FF);
  float magnitude = std::ldexp(fraction + 1024, exponent - 25);
  if (exponent == 0) magnitude = fraction * 0x1p-24F;
  if (exponent == 0x1F) magnitude = fraction == 0 ? INFINITY : NAN;
  return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

float bfloat_to_float(std::uint16_t bits) {
  return std::bit_cast<float>(static_cast<std::uint32_t>(bits) << 16U);
}

Scalar convert_scalar(Scalar value, DType dtype) {
  switch (dtype) {
    case DType::Bool: return value.as<bool>();
    case DType::Int8: return static_cast<std::int8_t>(truncate_saturating<std::int32_t>(value));
    case DType::Int16: return static_cast<std::int16_t>(truncate_saturating<std::int32_t>(value));
    case DType::Int32: return truncate_saturating<std::int32_t>(value);
    case DType::Int64: return truncate_saturating<std::int64_t>(value);
    case DType::UInt8: return static_cast<std::uint8_t>(truncate_saturating<std::uint32_t>(value));
    case DType::UInt16:
      return static_cast<std::uint16_t>(truncate_saturating<std::uint32_t>(value));
    case DType::UInt32: return truncate_saturating<std::uint32_t>(value);
    case DType::UInt64: return truncate_saturating<std::uint64_t>(value);
    case DType::Float16: return half_to_float(float_to_half(value.as<float>()));
    case DType::BFloat16: return bfloat_to_float(float_to_bfloat(value.as<float>()));
    case DType::Float32: return value.as<float>();
    case DType::Float64: break;
  }
  return value.as<double>();
}

Scalar load_scalar(const std::byte* element, DType dtype) {
  switch (dtype) {
    case DType::Bool: return load_as<std::uint8_t>(element) != 0;
    case DType::Int8: return load_as<std::int8_t>(element);
    case DType::Int16: return load_as<std::int16_t>(element);
    case DType::Int32: return load_as<std::int32_t>(element);
    case DType::Int64: return load_as<std::int64_t>(element);
    case DType::UInt8: return load_as<std::uint8_t>(element);
    case DType::UInt16: return load_as<std::uint16_t>(element);
    case DType::UInt32: return load_as<std::uint32_t>(element);
    case DType::UInt64: return load_as<std::uint64_t>(element);
    case DType::Float16: return half_to_float(load_as<std::uint16_t>(element));
    case DType::BFloat16: return bfloat_to_float(load_as<std::uint16_t>(element));
    case DType::Float32: return load_as<float>(element);
    case DType::Float64: break;
  }
  return load_as<double>(element);
}

void store_scalar(std::byte* element, DType dtype, Scalar value) {
  const Scalar converted = convert_scalar(value, dtype);
  switch (dtype) {
    case DType::Float16: store_as(element, float_to_half(converted.as<float>())); break;
    case DType::BFloat16: store_as(element, float_to_bfloat(converted.as<float>())); break;
    case DType::Float32: store_as(element, converted.as<float>()); break;
    case DType::Float64: store_as(element, converted.as<double>()); break;
    default: {
      static_assert(std::endian::native == std::endian::little);
      const auto bits = converted.as<std::uint64_t>();
      std::memcpy(element, &bits, size_bytes(dtype));
    }
  }
}

Scalar lowest_value(DType dtype) {
  if (is_floating(dtype)) return -std::numeric_limits<double>::infinity();
  if (dtype == DType::Bool || is_unsigned(dtype)) return convert_scalar(0, dtype);
  return -highest_value(dtype).as<std::int64_t>() - 1;
}

Scalar highest_value(DType dtype) {
  if (is_floating(dtype)) return std::numeric_limits<double>::infinity();
  if (dtype == DType::Bool) return true;
  const std::uint64_t all_bits = ~std::uint64_t{0} >> (64 - 8 * size_bytes(dtype));
  return convert_scalar(is_unsigned(dtype) ? all_bits : all_bits >> 1U, dtype);
}

std::string to_string(Scalar value) {
  switch (value.dtype()) {
    case DType::Bool: return text("{}", value.as<bool>());
    case DType::Int64: return text("{}", value.as<std::int64_t>());
    case DType::UInt64: return text("{}", value.as<std::uint64_t>());
    default: return text("{:.9g}", value.as<double>());
  }
}

}  // namespace winesap
