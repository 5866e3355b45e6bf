#include "nn/options.hpp"

#include <cmath>

#include "support/text.hpp"
#include "winesap/error.hpp"

namespace winesap::nn {
namespace {

double option_in_range(std::string_view owner, std::string_view option, double value, bool holds,
                       std::string_view range) {
  if (holds && std::isfinite(value)) return value;
  throw UsageError(text("{}: {} must be {}, and is {}", owner, option, range, value));
}

}  // namespace

double not_negative(std::string_view owner, std::string_view option, double value) {
  return option_in_range(owner, option, value, value >= 0, "0 or more");
}

double positive(std::string_view owner, std::string_view option, double value) {
  return option_in_range(owner, option, value, value > 0, "positive");
}

double fraction(std::string_view owner, std::string_view option, double value) {
  return option_in_range(owner, option, value, value >= 0 && value <= 1, "from 0 to 1");
}

double proper_fraction(std::string_view owner, std::string_view option, double value) {
  return option_in_range(owner, option, not_negative(owner, option, value), value < 1, "below 1");
}

std::int64_t at_least(std::string_view owner, std::string_view option, std::int64_t value,
                      std::int64_t least) {
  if (value >= least) return value;
  throw UsageError(text("{}: {} must be {} or more, and is {}", owner, option, least, value));
}

}  // namespace winesap::nn
