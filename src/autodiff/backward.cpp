#include "autodiff/backward.hpp"

#include <algorithm>
#include <unordered_map>

#include "graph/primitive.hpp"
#include "graph/walk.hpp"
#include "winesap/ops.hpp"

namespace winesap {
namespace {

/// An entry for every node that a source influences. It is undefined until a gradient arrives.
using Gradients = std::unordered_map<const Node*, Tensor>;

void accumulate(Tensor& total, const Tensor& part) {
  total = total.defined() ? total + part : part;
}

bool carries_gradient(const Node& node, const Gradients& gradients) {
  return is_floating(node.dtype) && primitive_of(node.op).vjp != nullptr &&
         std::any_of(node.inputs.begin(), node.inputs.end(),
                     [&](const Tensor& input) { return gradients.contains(&node_of(input)); });
}

void pull_back(const Tensor& output, const Tensor& grad, Gradients& gradients) {
  const Node& node = node_of(output);
  for (std::size_t which = 0; which < node.inputs.size(); ++which) {
    const Node& input = node_of(node.inputs[which]);
    const auto entry = gradients.find(&input);
    if (entry == gradients.end()) continue;
    Tensor part = primitive_of(node.op).vjp({node, output, grad, which});
    // A branch that was not chosen gets a gradient of zero, but may turn it into NaN on the way.
    if (node.condition.defined() && !same_node(node.condition, input.condition)) {
      part = where(node.condition, part, 0);
    }
    accumulate(entry->second, part);
  }
}

}  // namespace

Tensors backward(const Tensors& results, const Tensors& cotangents, const Tensors& sources) {
  if (sources.empty()) return {};
  const std::scoped_lock lock(graph_mutex());
  const AutocastScope as_written(DType::Float32);
  Gradients gradients;
  std::uint64_t newest_source = 0;
  for (const Tensor& source : sources) {
    gradients.emplace(&node_of(source), Tensor());
    newest_source = std::max(newest_source, node_of(source).serial);
  }

  Tensors influenced;
  const auto is_older = [&](const Node& node) { return node.serial <= newest_source; };
  for (const Tensor& tensor : topological_order(results, is_older)) {
    const Node& node = node_of(tensor);
    if (is_older(node) || !carries_gradient(node, gradients)) continue;
    gradients.emplace(&node, Tensor());
    influenced.push_back(tensor);
  }

  for (std::size_t place = 0; place < results.size(); ++place) {
    const auto entry = gradients.find(&node_of(results[place]));
    if (entry != gradients.end()) accumulate(entry->second, cotangents[place]);
  }
  for (auto tensor = influenced.rbegin(); tensor != influenced.rend(); ++tensor) {
    const Tensor grad = std::move(gradients.at(&node_of(*tensor)));
    if (grad.defined()) pull_back(*tensor, grad, gradients);
  }

  Tensors found;
  for (const Tensor& source : sources) {
    const Tensor& grad = gradients.at(&node_of(source));
    found.push_back(grad.defined() ? grad : zeros_like(source));
  }
  return found;
}

}  // namespace winesap
