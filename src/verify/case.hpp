/// One row of the table of op cases, and how it is checked on a device.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "verify/inputs.hpp"
#include "verify/reference/reference.hpp"
#include "winesap/autodiff.hpp"

namespace winesap::verify {

enum class Gradients : std::uint8_t {
  None,
  /// Finite differences must agree with them too.
  Smooth,
  /// At a tie or a jump, where they are a convention.
  AtKinks,
};

struct Case {
  std::string name;
  std::vector<Input> inputs;
  Function function;
  /// Whether the gradients of the floating inputs follow the function's own results.
  Gradients gradients = Gradients::None;
  /// The first results as known from elsewhere. The reference shares its graph with the device, so
  /// only these show an op that is wrongly composed.
  std::vector<std::vector<Scalar>> known_values = {};
  /// For the known values, as a share of the larger of 1 and their magnitude.
  double known_tolerance = 0;

  Case& with_gradients(Gradients kind = Gradients::Smooth);
  Case& gives(std::vector<std::vector<Scalar>> values, double tolerance = 0);
};

/// Every case, named "family/case".
std::vector<Case> all_cases();

/// The family of cases that would take too long without a real GPU.
constexpr std::string_view kLargeFamily = "large/";

/// The inputs of a case, which depend on its name alone.
std::vector<Array> make_inputs(const Case& test);

/// The results of `function` and then, for each floating input, the gradient of the sum of
/// `result * cotangent`. `cotangents` has an entry for each floating result.
Tensors values_and_gradients(const Function& function, const Tensors& inputs,
                             const Tensors& cotangents);

/// What is run for a case, which must outlive it. The arguments are its inputs, and then its
/// cotangents.
struct Trial {
  Function function;
  Tensors arguments;
};

Trial make_trial(const Case& test);

/// Describes how the results of `run` differ from the reference or from the known values.
std::string check_run(const Case& test, const Reference& reference,
                      const std::function<Tensors()>& run);

/// Runs a case on the default device, compiled and not, and describes what differs from the
/// reference or from the known values. Empty if nothing does.
std::string check_case(const Case& test);

}  // namespace winesap::verify
