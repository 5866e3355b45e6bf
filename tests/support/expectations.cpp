#include "support/expectations.hpp"

#include <algorithm>
#include <cmath>

#include "support/text.hpp"

namespace winesap::test {
namespace {

bool is_within(double actual, double expected, double tolerance) {
  if (std::isnan(expected)) return std::isnan(actual);
  if (std::isinf(expected)) return actual == expected;
  return std::abs(actual - expected) <= tolerance * std::max(1.0, std::abs(expected));
}

}  // namespace

::testing::AssertionResult has_values(const Tensor& actual, const std::vector<double>& expected,
                                      double tolerance) {
  const std::vector<double> values = actual.to_vector<double>();
  if (values.size() != expected.size()) {
    return ::testing::AssertionFailure()
           << text("{} elements, not {}", values.size(), expected.size());
  }
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!is_within(values[i], expected[i], tolerance)) {
      return ::testing::AssertionFailure()
             << text("element {} is {}, not {}", i, values[i], expected[i]);
    }
  }
  return ::testing::AssertionSuccess();
}

}  // namespace winesap::test
