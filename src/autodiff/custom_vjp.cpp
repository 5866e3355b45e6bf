/// A user's own derivative, and the checks on what it returns.
#include "autodiff/backward.hpp"
#include "platform/text.hpp"
#include "winesap/autodiff.hpp"
#include "winesap/error.hpp"
#include "winesap/ops.hpp"

namespace winesap {
namespace {

Tensors matched_gradients(const Tensors& inputs, Tensors gradients) {
  if (gradients.size() != inputs.size()) {
    throw UsageError(text("custom_vjp: the rule gave {} gradients for {} inputs; give one for each",
                          gradients.size(), inputs.size()));
  }
  for (std::size_t place = 0; place < inputs.size(); ++place) {
    Tensor& gradient = gradients[place];
    if (!is_floating(inputs[place].dtype())) gradient = {};
    if (!gradient.defined()) continue;
    if (gradient.shape() != inputs[place].shape()) {
      throw ShapeError(text("custom_vjp: input {} is {}, but the rule gave it a gradient of {}",
                            place, to_string(inputs[place].shape()), to_string(gradient.shape())));
    }
    gradient = astype(gradient, inputs[place].dtype());
  }
  return gradients;
}

}  // namespace

Tensors custom_vjp(const Tensors& inputs, const Tensors& results, const Function& pull_back) {
  if (GradientScope::depth() == 0) return results;
  const auto rule = [inputs, pull_back](const Tensors& outputs, Tensors cotangents) {
    for (std::size_t place = 0; place < outputs.size(); ++place) {
      if (!cotangents[place].defined()) cotangents[place] = zeros_like(outputs[place]);
    }
    return matched_gradients(inputs, pull_back(cotangents));
  };
  return with_derivative(inputs, results, rule);
}

}  // namespace winesap
