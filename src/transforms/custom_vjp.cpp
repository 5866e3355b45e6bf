/// A user's own derivative, and the checks on what it returns.
#include "transforms/custom_vjp.hpp"

#include <algorithm>
#include <unordered_set>

#include "graph/gradient_sources.hpp"
#include "graph/shape.hpp"
#include "graph/subgraph.hpp"
#include "support/text.hpp"
#include "transforms/backward.hpp"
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

Tensors apply_rule(const Function& pull_back, const Tensors& inputs, const VjpArguments& call) {
  Tensors cotangents = call.cotangents;
  for (std::size_t i = 0; i < cotangents.size(); ++i) {
    if (!cotangents[i].defined()) cotangents[i] = zeros_like(call.outputs[i]);
  }
  const ReadPermit permit;
  return matched_gradients(inputs, pull_back(cotangents));
}

/// What went into `results` beside `inputs`, and carries a gradient: the tensors at the edge of the
/// part of the graph that depends on `inputs`.
Tensors captured_by(const Tensors& results, const Tensors& inputs) {
  const std::scoped_lock lock(graph_mutex());
  const std::unordered_set<const Node*> dependents = dependents_of(inputs, results);
  const auto is_dependent = [&](const Tensor& x) { return dependents.contains(&node_of(x)); };
  Tensors captured = reachable(results, [&](const Node& node) {
    const auto is_node = [&](const Tensor& input) { return &node_of(input) == &node; };
    return dependents.contains(&node) && std::ranges::none_of(inputs, is_node) ? node.inputs
                                                                               : Tensors();
  });
  std::erase_if(captured, [&](const Tensor& x) { return is_dependent(x) || !carries_gradient(x); });
  return captured;
}

}  // namespace

Tensors replace_vjp(const Tensors& inputs, const Tensors& results, const Function& pull_back) {
  if (GradientScope::depth() == 0) return results;
  const auto rule = [pull_back](const VjpArguments& call) {
    return apply_rule(pull_back, call.inputs, call);
  };
  return with_derivative(inputs, results, rule);
}

Tensors custom_vjp(const Tensors& inputs, const Tensors& results, const Function& pull_back) {
  if (GradientScope::depth() == 0) return results;
  const Tensors sources = joined(inputs, captured_by(results, inputs));
  if (sources.size() == inputs.size()) return replace_vjp(inputs, results, pull_back);
  const auto rule = [=](const VjpArguments& call) {
    // The inputs are sources too, so that no gradient reaches a captured tensor through them.
    Tensors gradients = backward(results, call.cotangents, sources);
    std::ranges::copy(apply_rule(pull_back, inputs, call), gradients.begin());
    return gradients;
  };
  return with_derivative(sources, results, rule);
}

}  // namespace winesap
