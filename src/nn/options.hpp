/// Checks on the numbers that configure layers and optimizers. Each returns its value, or throws
/// UsageError naming `owner` and the option. NaN and infinities never pass.
#pragma once

#include <cstdint>
#include <string_view>

namespace winesap::nn {

double not_negative(std::string_view owner, std::string_view option, double value);
double positive(std::string_view owner, std::string_view option, double value);
/// From 0 to 1.
double fraction(std::string_view owner, std::string_view option, double value);
/// From 0 up to, and not including, 1.
double proper_fraction(std::string_view owner, std::string_view option, double value);
std::int64_t at_least(std::string_view owner, std::string_view option, std::int64_t value,
                      std::int64_t least);

}  // namespace winesap::nn
