#include "transforms/backward.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "graph/primitive.hpp"
#include "graph/shape.hpp"
#include "graph/subgraph.hpp"
#include "ops/common.hpp"
#include "winesap/ops.hpp"

namespace winesap {
namespace {

class ReversePass {
 public:
  ReversePass(const Tensors& results, const Tensors& sources) {
    for (const Tensor& source : sources) {
      sources_.insert(&node_of(source));
      gradients_.emplace(&node_of(source), Tensor());
      oldest_source_ = std::min(oldest_source_, node_of(source).serial);
    }
    const auto is_influenced = [this](const Tensor& x) { return gradients_.contains(&node_of(x)); };
    for (const Tensor& tensor : reachable(results, [this](const Node& n) { return edges(n); })) {
      if (std::ranges::none_of(edges(node_of(tensor)), is_influenced)) continue;
      gradients_.emplace(&node_of(tensor), Tensor());
      influenced_.push_back(tensor);
    }
  }

  void add(const Tensor& target, const Tensor& part) {
    const auto entry = gradients_.find(&node_of(target));
    if (entry == gradients_.end() || !has_gradient(part)) return;
    // In 16 bits, a value with hundreds of readers would lose the later parts to rounding.
    Tensor& total = entry->second;
    total = total.defined() ? as_wide_floating(total) + as_wide_floating(part) : part;
  }

  // The outputs of a custom derivative were made in a row, so when the first of them comes up here,
  // the readers of all of them are done.
  void run() {
    for (auto tensor = influenced_.rbegin(); tensor != influenced_.rend(); ++tensor) {
      const Node& node = node_of(*tensor);
      if (!gradients_.at(&node).defined()) continue;
      const CustomDerivative* custom = GradientScope::custom_derivative(node);
      custom != nullptr ? pull_back(node, *custom) : pull_back(*tensor);
    }
  }

  Tensor gradient_of(const Tensor& source) const {
    const Tensor& grad = gradients_.at(&node_of(source));
    return grad.defined() ? astype(grad, source.dtype()) : absent_gradient_like(source);
  }

 private:
  /// Where the node's gradient goes.
  const Tensors& edges(const Node& node) const {
    if (node.serial < oldest_source_ || !is_floating(node.dtype) || sources_.contains(&node)) {
      return none_;
    }
    if (const auto* custom = GradientScope::custom_derivative(node)) return custom->inputs;
    return primitive_of(node.op).vjp != nullptr ? node.inputs : none_;
  }

  Tensor take(const Tensor& output) {
    const auto entry = gradients_.find(&node_of(output));
    if (entry == gradients_.end() || sources_.contains(entry->first)) return {};
    const Tensor total = std::exchange(entry->second, {});
    return total.defined() ? astype(total, output.dtype()) : total;
  }

  /// A branch that was not chosen gets a gradient of zero, but may turn it into NaN on the way.
  void pass_on(const Node& node, const Tensor& input, const Tensor& part) {
    const bool leaves_branch =
        node.condition.defined() && !same_node(node.condition, node_of(input).condition);
    add(input, leaves_branch && has_gradient(part) ? where(node.condition, part, 0) : part);
  }

  void pull_back(const Tensor& output) {
    const Node& node = node_of(output);
    const Tensor grad = take(output);
    for (std::size_t which = 0; which < node.inputs.size(); ++which) {
      if (!gradients_.contains(&node_of(node.inputs[which]))) continue;
      pass_on(node, node.inputs[which], primitive_of(node.op).vjp({node, output, grad, which}));
    }
  }

  void pull_back(const Node& node, const CustomDerivative& custom) {
    Tensors cotangents;
    for (const Tensor& output : custom.outputs) cotangents.push_back(take(output));
    const Tensors parts = custom.rule(custom.outputs, cotangents);
    for (std::size_t which = 0; which < parts.size(); ++which) {
      pass_on(node, custom.inputs[which], parts[which]);
    }
  }

  std::unordered_set<const Node*> sources_;
  std::uint64_t oldest_source_ = UINT64_MAX;
  /// An entry for every node that a source influences. It is undefined until a gradient arrives.
  std::unordered_map<const Node*, Tensor> gradients_;
  Tensors influenced_;
  Tensors none_;
};

}  // namespace

Tensor absent_gradient_like(const Tensor& source) {
  Tensor zeros = make_constant(0, source.shape(), source.dtype(), source.device());
  node_of(zeros).absent_gradient = true;
  return zeros;
}

bool has_gradient(const Tensor& gradient) {
  return gradient.defined() && !node_of(gradient).absent_gradient;
}

Tensors backward(const Tensors& results, const Tensors& cotangents, const Tensors& sources) {
  if (sources.empty()) return {};
  const std::scoped_lock lock(graph_mutex());
  const AutocastScope as_written(DType::Float32);
  ReversePass pass(results, sources);
  for (std::size_t place = 0; place < results.size(); ++place) {
    pass.add(results[place], cotangents[place]);
  }
  pass.run();
  Tensors found;
  for (const Tensor& source : sources) found.push_back(pass.gradient_of(source));
  return found;
}

Tensors with_derivative(const Tensors& inputs, const Tensors& results,
                        CustomDerivative::Rule rule) {
  Tensors outputs;
  for (const Tensor& result : results) outputs.push_back(make_tensor({Op::Identity, {result}}));
  GradientScope::add_custom_derivative({inputs, outputs, std::move(rule)});
  return outputs;
}

Tensors value_and_gradient_inputs(const Node& node) {
  const CustomDerivative* custom = GradientScope::custom_derivative(node);
  return custom == nullptr ? node.inputs : joined(node.inputs, custom->inputs);
}

}  // namespace winesap
