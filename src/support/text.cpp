#define FMT_HEADER_ONLY
#include "support/text.hpp"

#include <fmt/format.h>

#include <array>

namespace winesap {

std::string format_arguments(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

std::string describe_bytes(unsigned long long size_bytes) {
  constexpr std::array kUnits{"KiB", "MiB", "GiB", "TiB"};
  if (size_bytes < 1024) return text("{} B", size_bytes);
  double size = static_cast<double>(size_bytes) / 1024;
  std::size_t unit = 0;
  for (; size >= 1024 && unit + 1 < kUnits.size(); ++unit) size /= 1024;
  return text("{:.1f} {}", size, kUnits[unit]);
}

}  // namespace winesap
