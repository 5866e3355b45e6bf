/// How the double reports a mistake: where a Mac would crash or go wrong, the process ends.
#pragma once

#include <string>
#include <string_view>
#include <type_traits>

#define DOUBLE_EXPORT extern "C" __attribute__((visibility("default")))

namespace metal_double {

constexpr int kFailureExitCode = 86;

template <class Part>
std::string spell(const Part& part) {
  if constexpr (std::is_arithmetic_v<Part>) {
    return std::to_string(part);
  } else {
    return std::string(part);
  }
}

/// Strings and numbers, one after another.
template <class... Parts>
std::string concatenate(const Parts&... parts) {
  std::string all;
  ((all += spell(parts)), ...);
  return all;
}

[[noreturn]] void fail_with(std::string_view message);

template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(const Parts&... parts) {
  fail_with(concatenate(parts...));
}

template <class... Parts>
void require(bool holds, const Parts&... parts) {
  if (!holds) fail(parts...);
}

}  // namespace metal_double
