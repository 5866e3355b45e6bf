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

Tensors apply_rule(const Function& pull_back, const Tensors& inputs, const Tensors& outputs,
                   Tensors cotangents) {
  for (std::size_t place = 0; place < outputs.size(); ++place) {
    if (!cotangents[place].defined()) cotangents[place] = zeros_like(outputs[place]);
  }
  const ReadPermit permit;
  return matched_gradients(inputs, pull_back(cotangents));
}

/// What went into `results` beside `inputs`, and carries a gradient: the tensors at the edge of the
/// part of the graph that depends on `inputs`.
Tensors captured_by(const Tensors& results, const Tensors& inputs) {
  const std::scoped_lock lock(graph_mutex());
  std::unordered_set<const Node*> given;
  std::uint64_t oldest = UINT64_MAX;
  for (const Tensor& input : inputs) {
    given.insert(&node_of(input));
    oldest = std::min(oldest, node_of(input).serial);
  }
  const auto operands = [&](const Node& node) {
    const bool is_edge = node.serial < oldest || given.contains(&node);
    return is_edge ? Tensors() : value_and_gradient_inputs(node);
  };
  std::unordered_set<const Node*> dependents = given;
  const auto is_dependent = [&](const Tensor& x) { return dependents.contains(&node_of(x)); };
  for (const Tensor& tensor : reachable(results, operands)) {
    const Node& node = node_of(tensor);
    if (std::ranges::any_of(operands(node), is_dependent)) dependents.insert(&node);
  }
  Tensors captured = reachable(results, [&](const Node& node) {
    return dependents.contains(&node) ? operands(node) : Tensors();
  });
  std::erase_if(captured, [&](const Tensor& x) { return is_dependent(x) || !carries_gradient(x); });
  return captured;
}

}  // namespace

Tensors replace_vjp(const Tensors& inputs, const Tensors& results, const Function& pull_back) {
  if (GradientScope::depth() == 0) return results;
  const auto rule = [inputs, pull_back](const Tensors& outputs, const Tensors& cotangents) {
    return apply_rule(pull_back, inputs, outputs, cotangents);
  };
  return with_derivative(inputs, results, rule);
}

Tensors custom_vjp(const Tensors& inputs, const Tensors& results, const Function& pull_back) {
  if (GradientScope::depth() == 0) return results;
  const Tensors sources = joined(inputs, captured_by(results, inputs));
  if (sources.size() == inputs.size()) return replace_vjp(inputs, results, pull_back);
  const auto rule = [=](const Tensors& outputs, const Tensors& cotangents) {
    // The inputs are sources too, so that no gradient reaches a captured tensor through them.
    Tensors gradients = backward(results, cotangents, sources);
    std::ranges::copy(apply_rule(pull_back, inputs, outputs, cotangents), gradients.begin());
    return gradients;
  };
  return with_derivative(sources, results, rule);
}

}  // namespace winesap
