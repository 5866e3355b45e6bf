/// Checks on tensors and on errors.
#pragma once

#include <gtest/gtest.h>

#include <exception>
#include <string>
#include <vector>

#include "winesap/tensor.hpp"

namespace winesap::test {

/// Whether each element is within `tolerance * max(1, |expected|)`. NaN matches NaN.
///
///     EXPECT_TRUE(has_values(softmax(zeros({2})), {0.5, 0.5}, 1e-6));
::testing::AssertionResult has_values(const Tensor& actual, const std::vector<double>& expected,
                                      double tolerance = 0);

/// Whether `action` throws an `Expected` whose message contains `words`.
template <class Expected, class Action>
::testing::AssertionResult throws(const Action& action, const std::string& words) {
  try {
    action();
  } catch (const Expected& error) {
    const std::string message = error.what();
    if (message.find(words) != std::string::npos) return ::testing::AssertionSuccess();
    return ::testing::AssertionFailure() << '"' << message << "\" lacks \"" << words << '"';
  } catch (const std::exception& error) {
    return ::testing::AssertionFailure() << "another kind of error was thrown: " << error.what();
  }
  return ::testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace winesap::test
