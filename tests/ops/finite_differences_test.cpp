/// The reference runs the same derivative graphs as a device does, so it cannot tell whether they
/// are the right ones. Finite differences in float64 can.

#include <gtest/gtest.h>

#include <cmath>

#include "verify/case.hpp"
#include "winesap/ops.hpp"

namespace winesap::verify {
namespace {

constexpr double kStep = 1e-6;
constexpr double kSlopeTolerance = 1e-6;

Tensor random_like(const Tensor& x, Dice& dice) {
  return reals(x.shape(), DType::Float64).make(dice).upload();
}

double dot(const Tensor& first, const Tensor& second) { return sum(first * second).item<double>(); }

/// How fast the results, weighted by the cotangents, change as one input moves in a direction.
double measure_slope(const Case& test, const Tensors& inputs, std::size_t moved,
                     const Tensor& direction, const Tensors& cotangents) {
  const auto results_at = [&](double step) {
    Tensors shifted = inputs;
    shifted[moved] = inputs[moved] + direction * step;
    return test.function(shifted);
  };
  const Tensors ahead = results_at(kStep);
  const Tensors behind = results_at(-kStep);
  double change = 0;
  auto cotangent = cotangents.begin();
  for (std::size_t i = 0; i < ahead.size(); ++i) {
    if (is_floating(ahead[i].dtype())) change += dot(ahead[i] - behind[i], *cotangent++);
  }
  return change / (2 * kStep);
}

void expect_right_gradients(const Case& test) {
  Tensors inputs;
  for (Array& input : make_inputs(test)) {
    if (is_floating(input.dtype)) input.dtype = DType::Float64;
    inputs.push_back(input.upload());
  }
  Dice dice(1);
  const Tensors values = test.function(inputs);
  Tensors cotangents;
  for (const Tensor& value : values) {
    if (is_floating(value.dtype())) cotangents.push_back(random_like(value, dice));
  }
  const Tensors results = values_and_gradients(test.function, inputs, cotangents);
  auto gradient = results.begin() + std::ssize(values);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!is_floating(inputs[i].dtype())) continue;
    const Tensor direction = random_like(inputs[i], dice);
    const double scale = 1 + std::sqrt(dot(*gradient, *gradient));
    EXPECT_NEAR(dot(*gradient, direction), measure_slope(test, inputs, i, direction, cotangents),
                kSlopeTolerance * scale)
        << "input " << i;
    ++gradient;
  }
}

TEST(FiniteDifferences, AgreeWithEveryGradient) {
  const DeviceScope scope(Device("cpu"));
  int checked = 0;
  for (const Case& test : all_cases()) {
    if (test.gradients != Gradients::Smooth || test.name.starts_with(kLargeFamily)) continue;
    SCOPED_TRACE(test.name);
    EXPECT_NO_THROW(expect_right_gradients(test));
    ++checked;
  }
  EXPECT_GT(checked, 80);
}

}  // namespace
}  // namespace winesap::verify
