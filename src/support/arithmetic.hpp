/// Small integer helpers for sizes and tiles.
#pragma once

#include <concepts>
#include <cstdint>

namespace winesap {

/// The divisor is positive.
constexpr std::int64_t divide_down(std::int64_t value, std::int64_t divisor) {
  return value / divisor - (value % divisor < 0 ? 1 : 0);
}

template <std::integral T>
constexpr T divide_up(T value, T divisor) {
  return (value + divisor - 1) / divisor;
}

template <std::integral T>
constexpr T round_up(T value, T multiple) {
  return divide_up(value, multiple) * multiple;
}

constexpr std::uint64_t mix_hash(std::uint64_t hash, std::uint64_t value) {
  hash = (hash ^ value) * 0x9E3779B97F4A7C15ULL;
  return (hash ^ (hash >> 29U)) + 1;
}

}  // namespace winesap
