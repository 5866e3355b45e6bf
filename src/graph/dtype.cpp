#include "winesap/dtype.hpp"

#include <algorithm>
#include <array>

#include "support/text.hpp"
#include "winesap/error.hpp"

namespace winesap {
namespace {

struct DTypeFacts {
  std::string_view name;
  std::size_t size_bytes;
};

constexpr std::array<DTypeFacts, 13> kDTypeFacts{{
    {"bool", 1},
    {"int8", 1},
    {"int16", 2},
    {"int32", 4},
    {"int64", 8},
    {"uint8", 1},
    {"uint16", 2},
    {"uint32", 4},
    {"uint64", 8},
    {"float16", 2},
    {"bfloat16", 2},
    {"float32", 4},
    {"float64", 8},
}};

DType promote_mixed_signs(DType with_sign, DType without_sign) {
  if (without_sign == DType::UInt64) {
    throw TypeError(text("no dtype holds both {} and uint64; convert one of them with astype",
                         to_string(with_sign)));
  }
  const int doubled = static_cast<int>(DType::Int16) + std::countr_zero(size_bytes(without_sign));
  return std::max(with_sign, static_cast<DType>(doubled));
}

}  // namespace

std::string_view to_string(DType dtype) {
  return kDTypeFacts.at(static_cast<std::size_t>(dtype)).name;
}

std::size_t size_bytes(DType dtype) {
  return kDTypeFacts.at(static_cast<std::size_t>(dtype)).size_bytes;
}

DType promote_types(DType first, DType second) {
  const DType lower = std::min(first, second);
  const DType higher = std::max(first, second);
  if (lower == DType::Float16 && higher == DType::BFloat16) return DType::Float32;
  if (is_unsigned(higher) && is_integer(lower) && !is_unsigned(lower)) {
    return promote_mixed_signs(lower, higher);
  }
  return higher;
}

}  // namespace winesap
