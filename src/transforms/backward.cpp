#include "transforms/backward.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "graph/outputs.hpp"
#include "graph/primitive.hpp"
#include "graph/shape.hpp"
#include "graph/subgraph.hpp"
#include "ops/common.hpp"
#include "transforms/composite_vjp.hpp"
#include "winesap/ops.hpp"

namespace winesap {
namespace {

// An undefined presence stands for true.
Tensor both(const Tensor& a, const Tensor& b) {
  if (!a.defined() || same_node(a, b)) return b;
  return b.defined() ? a & b : a;
}

Tensor either(const Tensor& a, const Tensor& b) {
  if (!a.defined() || !b.defined()) return {};
  return same_node(a, b) ? a : a | b;
}

struct Gradient {
  /// Undefined until a part arrives.
  Tensor total;
  Tensor presence;
  /// In place of `total`, for a node with several outputs.
  Tensors cotangents;

  bool has_arrived() const { return total.defined() || !cotangents.empty(); }
  void note_arrival(const Tensor& part_presence) {
    presence = has_arrived() ? either(presence, part_presence) : part_presence;
  }
};

class ReversePass {
 public:
  ReversePass(const Tensors& results, const Tensors& sources) {
    for (const Tensor& source : sources) {
      sources_.insert(&node_of(source));
      gradients_.emplace(&node_of(source), Gradient());
      oldest_source_ = std::min(oldest_source_, node_of(source).serial);
    }
    const auto edge_list = [this](const Node& node) {
      const std::span<const Tensor> inputs = edges(node);
      return Tensors(inputs.begin(), inputs.end());
    };
    const auto is_influenced = [this](const Tensor& x) { return gradients_.contains(&node_of(x)); };
    for (const Tensor& tensor : reachable(results, edge_list)) {
      if (std::ranges::none_of(edges(node_of(tensor)), is_influenced)) continue;
      gradients_.emplace(&node_of(tensor), Gradient());
      influenced_.push_back(tensor);
    }
  }

  void add(const Tensor& target, const Tensor& part, const Tensor& presence = {}) {
    const auto entry = gradients_.find(&node_of(target));
    if (entry == gradients_.end() || !has_gradient(part)) return;
    entry->second.note_arrival(both(presence, presence_of(part)));
    // In 16 bits, a value with hundreds of readers would lose the later parts to rounding.
    Tensor& total = entry->second.total;
    total = total.defined() ? as_wide_floating(total) + as_wide_floating(part) : part;
  }

  void run() {
    for (auto tensor = influenced_.rbegin(); tensor != influenced_.rend(); ++tensor) {
      const Node& node = node_of(*tensor);
      Gradient gradient = std::exchange(gradients_.at(&node), {});
      if (!gradient.has_arrived()) continue;
      if (has_outputs(node.op)) {
        pull_back_outputs(*tensor, std::move(gradient));
        continue;
      }
      gradient.total = astype(gradient.total, node.dtype);
      node.op == Op::Output ? hand_to_producer(node, gradient) : pull_back(*tensor, gradient);
    }
  }

  Tensors gradients_of(const Tensors& sources, const Tensors& roots) const {
    const auto is_always_there = [this](const Tensor& source) {
      const Gradient& gradient = gradients_.at(&node_of(source));
      return gradient.total.defined() && !gradient.presence.defined();
    };
    std::unordered_set<const Node*> flat;
    if (!std::ranges::all_of(sources, is_always_there)) flat = behind_step_functions(roots);
    Tensors found;
    for (const Tensor& source : sources) {
      const Gradient& gradient = gradients_.at(&node_of(source));
      const bool is_flat = flat.contains(&node_of(source));
      if (gradient.total.defined()) {
        found.push_back(with_presence(astype(gradient.total, source.dtype()),
                                      is_flat ? Tensor() : gradient.presence));
      } else {
        found.push_back(is_flat ? zeros_like(source) : absent_gradient_like(source));
      }
    }
    return found;
  }

 private:
  bool is_edge_of_pass(const Node& node) const {
    return node.serial < oldest_source_ || sources_.contains(&node);
  }

  /// Where the node's gradient goes.
  std::span<const Tensor> edges(const Node& node) const {
    return is_edge_of_pass(node) ? std::span<const Tensor>() : gradient_inputs(node);
  }

  /// The nodes that the roots depend on through a floor or the like. Their gradient is zero, which
  /// is not the same as none. No zeros are sent back to find that out.
  std::unordered_set<const Node*> behind_step_functions(const Tensors& roots) const {
    const auto is_step = [](const Node& node) {
      return primitive_of(node.op).is_piecewise_constant;
    };
    const auto all_edges = [&](const Node& node) {
      const std::span<const Tensor> inputs = edges(node);
      return is_step(node) && !is_edge_of_pass(node) ? node.inputs
                                                     : Tensors(inputs.begin(), inputs.end());
    };
    Tensors starts;
    for (const Tensor& tensor : reachable(roots, all_edges)) {
      if (is_step(node_of(tensor)) && !is_edge_of_pass(node_of(tensor)))
        starts.push_back(node_of(tensor).inputs[0]);
    }
    std::unordered_set<const Node*> behind;
    for (const Tensor& tensor : reachable(starts, all_edges)) behind.insert(&node_of(tensor));
    return behind;
  }

  void pull_back(const Tensor& output, const Gradient& gradient) {
    const Node& node = node_of(output);
    for (std::size_t which = 0; which < node.inputs.size(); ++which) {
      if (!gradients_.contains(&node_of(node.inputs[which]))) continue;
      add(node.inputs[which], primitive_of(node.op).vjp({node, output, gradient.total, which}),
          gradient.presence);
    }
  }

  void hand_to_producer(const Node& output, const Gradient& gradient) {
    Gradient& all = gradients_.at(&producer_of(output));
    all.note_arrival(gradient.presence);
    const std::size_t index = output_index(output);
    all.cotangents.resize(std::max(all.cotangents.size(), index + 1));
    Tensor& cotangent = all.cotangents[index];
    cotangent = cotangent.defined() ? cotangent + gradient.total : gradient.total;
  }

  void pull_back_outputs(const Tensor& producer, Gradient gradient) {
    const Node& node = node_of(producer);
    const std::span<const Tensor> targets = gradient_inputs(node);
    const Tensors inputs(targets.begin(), targets.end());
    const bool is_custom = node.op == Op::CustomVjp;
    const Tensors outputs = outputs_of(
        producer, is_custom
                      ? types_of({node.inputs.begin(), node.inputs.end() - std::ssize(inputs)})
                      : composite_of(node).output_types(inputs));
    gradient.cotangents.resize(outputs.size());
    std::vector<bool> wanted;
    for (const Tensor& input : inputs) wanted.push_back(gradients_.contains(&node_of(input)));

    const VjpArguments call{inputs, outputs, gradient.cotangents, wanted};
    const Tensors parts = is_custom
                              ? node.get<std::shared_ptr<CustomVjp>>()->rule(call)
                              : composite_vjp(node.get<std::shared_ptr<const Composite>>(), call);
    for (std::size_t i = 0; i < parts.size(); ++i) add(inputs[i], parts[i], gradient.presence);
  }

  std::unordered_set<const Node*> sources_;
  std::uint64_t oldest_source_ = UINT64_MAX;
  /// An entry for every node that a source influences.
  std::unordered_map<const Node*, Gradient> gradients_;
  Tensors influenced_;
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

Tensor presence_of(const Tensor& gradient) {
  return gradient.defined() ? node_of(gradient).gradient_presence : Tensor();
}

Tensor with_presence(const Tensor& gradient, const Tensor& presence) {
  if (same_node(presence_of(gradient), presence)) return gradient;
  Tensor marked = make_tensor({Op::Identity, {gradient}});
  node_of(marked).gradient_presence = presence;
  return marked;
}

Tensors backward(const Tensors& results, const Tensors& cotangents, const Tensors& sources) {
  if (sources.empty()) return {};
  const std::scoped_lock lock(graph_mutex());
  const AutocastScope as_written(DType::Float32);
  ReversePass pass(results, sources);
  Tensors roots;
  for (std::size_t i = 0; i < results.size(); ++i) {
    pass.add(results[i], cotangents[i]);
    if (has_gradient(cotangents[i])) roots.push_back(results[i]);
  }
  pass.run();
  return pass.gradients_of(sources, roots);
}

Tensors backward_to_wanted(const Tensors& results, const Tensors& cotangents,
                           const VjpArguments& call) {
  Tensors sources;
  for (std::size_t i = 0; i < call.inputs.size(); ++i) {
    if (call.wanted[i]) sources.push_back(call.inputs[i]);
  }
  const Tensors found = backward(results, cotangents, sources);
  Tensors gradients;
  auto next = found.begin();
  for (const bool is_wanted : call.wanted) gradients.push_back(is_wanted ? *next++ : Tensor());
  return gradients;
}

Tensors with_derivative(const Tensors& inputs, const Tensors& results, CustomVjp::Rule rule) {
  if (results.empty()) return {};
  const auto custom = std::make_shared<CustomVjp>(CustomVjp{results.size(), std::move(rule)});
  GradientScope::expire_later(custom);
  return make_outputs({Op::CustomVjp, joined(results, inputs), custom}, types_of(results));
}

}  // namespace winesap
