#include "support/numbers.hpp"

#include <charconv>
#include <cstdint>
#include <cstdlib>
#include <string>

namespace winesap::data {
namespace {

bool take_sign(std::string_view& rest) {
  const bool negative = rest.starts_with('-');
  if (negative || rest.starts_with('+')) rest.remove_prefix(1);
  return negative;
}

std::string_view take_digits(std::string_view& rest) {
  std::size_t count = 0;
  while (count < rest.size() && rest[count] >= '0' && rest[count] <= '9') ++count;
  const std::string_view digits = rest.substr(0, count);
  rest.remove_prefix(count);
  return digits;
}

/// Digits beyond the range of the type give its largest value.
std::int64_t to_integer(std::string_view digits, std::int64_t largest) {
  std::int64_t value = largest;
  std::from_chars(digits.data(), digits.data() + digits.size(), value);
  return value < largest ? value : largest;
}

}  // namespace

std::optional<double> parse_number(std::string_view written, char decimal_mark) {
  constexpr std::int64_t kExactLimit = std::int64_t{1} << 53;
  const double sign = take_sign(written) ? -1 : 1;
  const std::string_view whole = take_digits(written);
  if (written.empty() && !whole.empty()) {
    const std::int64_t value = to_integer(whole, kExactLimit);
    if (value < kExactLimit) return sign * static_cast<double>(value);
  }

  std::string_view fraction;
  if (written.starts_with(decimal_mark)) {
    written.remove_prefix(1);
    fraction = take_digits(written);
  }
  if (whole.empty() && fraction.empty()) return std::nullopt;

  std::int64_t exponent = 0;
  if (written.starts_with('e') || written.starts_with('E')) {
    written.remove_prefix(1);
    const bool negative = take_sign(written);
    const std::string_view digits = take_digits(written);
    if (digits.empty()) return std::nullopt;
    exponent = to_integer(digits, kExactLimit) * (negative ? -1 : 1);
  }
  if (!written.empty()) return std::nullopt;

  // Spelled without a decimal mark, which is the only part that strtod takes from the locale.
  std::string plain(whole);
  plain.append(fraction).append("e").append(std::to_string(exponent - std::ssize(fraction)));
  return sign * std::strtod(plain.c_str(), nullptr);
}

}  // namespace winesap::data
