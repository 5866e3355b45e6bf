/// The public forms of the reverse pass, and their checks.
#include "graph/gradient_sources.hpp"
#include "graph/scopes.hpp"
#include "support/text.hpp"
#include "transforms/backward.hpp"
#include "winesap/autodiff.hpp"
#include "winesap/error.hpp"
#include "winesap/ops.hpp"

namespace winesap {
namespace {

/// A node of its own for an input, so that other uses of the same tensor count as constants.
Tensor watched(const Tensor& input) {
  if (!is_floating(input.dtype())) {
    throw TypeError(
        text("grad: an input is {}, but only floats have gradients; capture it in the "
             "function instead",
             to_string(input.dtype())));
  }
  return make_gradient_source(input);
}

Tensors watched(const Tensors& inputs) {
  Tensors aliases;
  for (const Tensor& input : inputs) aliases.push_back(watched(input));
  return aliases;
}

ValueAndGradients from_scalar(const Tensor& value, const Tensors& sources) {
  if (value.size() != 1) {
    throw ShapeError(
        text("grad: the function returns {}, but must return one element; reduce it "
             "with sum or mean, or use vjp",
             to_string(value.shape())));
  }
  if (!is_floating(value.dtype())) {
    throw TypeError(
        text("grad: the function returns {}, but must return a float", to_string(value.dtype())));
  }
  return {value, backward({value}, {ones_like(value)}, sources)};
}

Tensors matched_cotangents(const Tensors& values, const Tensors& cotangents) {
  if (values.size() != cotangents.size()) {
    throw UsageError(text("vjp: got {} cotangents for {} results; give one for each",
                          cotangents.size(), values.size()));
  }
  Tensors matched;
  for (std::size_t place = 0; place < values.size(); ++place) {
    if (values[place].shape() != cotangents[place].shape()) {
      throw ShapeError(text("vjp: result {} is {}, but its cotangent is {}", place,
                            to_string(values[place].shape()),
                            to_string(cotangents[place].shape())));
    }
    matched.push_back(astype(cotangents[place], values[place].dtype()));
  }
  return matched;
}

}  // namespace

ValuesAndGradients vjp(const Function& function, const Tensors& inputs, const Tensors& cotangents) {
  const GradientScope scope;
  const Tensors sources = watched(inputs);
  const Tensors values = function(sources);
  return {values, backward(values, matched_cotangents(values, cotangents), sources)};
}

ValueAndGradients value_and_grad(const ScalarFunction& function, const Tensors& inputs) {
  const GradientScope scope;
  const Tensors sources = watched(inputs);
  return from_scalar(function(sources), sources);
}

ValueAndGradients value_and_grad(const std::function<Tensor()>& function,
                                 const Variables& variables) {
  GradientScope scope;
  VariableValues aliases;
  Tensors sources;
  for (const Variable& variable : variables) {
    if (aliases.find(variable) == nullptr) aliases.set(variable, watched(variable.value()));
    sources.push_back(*aliases.find(variable));
    scope.watch(variable, sources.back());
  }
  return from_scalar(function(), sources);
}

Tensors grad(const ScalarFunction& function, const Tensors& inputs) {
  return value_and_grad(function, inputs).gradients;
}

Tensors grad(const std::function<Tensor()>& function, const Variables& variables) {
  return value_and_grad(function, variables).gradients;
}

}  // namespace winesap
