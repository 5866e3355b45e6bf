/// The derivative of a `cond` is a `cond` on the same predicate. Each of its branches computes what
/// it needs of the forward branch again, so nothing is saved, and no NaN of the branch that was not
/// chosen can reach a gradient.
#include "transforms/traced_cond.hpp"

#include <algorithm>

#include "graph/checks.hpp"
#include "graph/shape.hpp"
#include "graph/subgraph.hpp"
#include "transforms/backward.hpp"
#include "winesap/ops.hpp"

namespace winesap {
namespace {

NodeTest inside_of(const TracedCond& traced) {
  return [&traced](const Node& node) {
    return std::ranges::any_of(traced.inside, [&](const SerialRange& range) {
      return node.serial >= range.begin && node.serial < range.end;
    });
  };
}

/// The floats from outside that the branches use.
Tensors sources_of(const TracedCond& traced) {
  const std::scoped_lock lock(graph_mutex());
  const NodeTest is_inside = inside_of(traced);
  const auto is_source = [&](const Node& node) {
    return node.op == Op::Placeholder ||
           !is_inside(node.op == Op::Output && !node.inputs.empty() ? producer_of(node) : node);
  };
  Tensors sources = reachable(joined(traced.results[0], traced.results[1]), [&](const Node& node) {
    return is_source(node) ? Tensors() : node.inputs;
  });
  std::erase_if(sources, [&](const Tensor& tensor) {
    return !is_source(node_of(tensor)) || !is_floating(tensor.dtype());
  });
  return sources;
}

Tensors build_cond(const TracedCond& traced, bool differentiable);

class CondDerivative {
 public:
  explicit CondDerivative(TracedCond forward) : forward_(std::move(forward)) {}

  Tensors operator()(const VjpArguments& call) const {
    const std::array<Tensor, 2> taken{forward_.predicate, ~forward_.predicate};
    const std::uint64_t begin = next_serial();
    std::array<Tensors, 2> parts;
    for (const std::size_t side : {0, 1}) {
      VariableValues writes;
      const BranchScope scope(taken[side], writes);
      parts[side] = backward_to_wanted(forward_.results[side], call.cotangents, call);
    }

    TracedCond reversed{forward_.predicate, {}, forward_.inside};
    for (std::size_t i = 0; i < call.inputs.size(); ++i) {
      if (!has_gradient(parts[0][i]) && !has_gradient(parts[1][i])) continue;
      for (const std::size_t side : {0, 1}) reversed.results[side].push_back(parts[side][i]);
    }
    reversed.inside.push_back({begin, next_serial()});
    const Tensors chosen = build_cond(reversed, GradientScope::depth() > 1);

    Tensors gradients(call.inputs.size());
    auto next = chosen.begin();
    for (std::size_t i = 0; i < gradients.size(); ++i) {
      if (!has_gradient(parts[0][i]) && !has_gradient(parts[1][i])) continue;
      gradients[i] = with_presence(*next++, presence(reversed, taken, parts[0][i], parts[1][i]));
    }
    return gradients;
  }

 private:
  static Tensor presence(TracedCond reversed, const std::array<Tensor, 2>& taken,
                         const Tensor& if_true, const Tensor& if_false) {
    if (!presence_of(if_true).defined() && !presence_of(if_false).defined()) {
      if (has_gradient(if_true) && has_gradient(if_false)) return {};
      return taken[has_gradient(if_true) ? 0 : 1];
    }
    const auto flag = [](const Tensor& part) -> Tensors {
      if (presence_of(part).defined()) return {presence_of(part)};
      return {make_constant(has_gradient(part), {}, DType::Bool, part.device())};
    };
    reversed.results = {flag(if_true), flag(if_false)};
    return build_cond(reversed, false)[0];
  }

  TracedCond forward_;
};

Tensors build_cond(const TracedCond& traced, bool differentiable) {
  const Tensors outputs = close_cond(traced.predicate, traced.results, inside_of(traced));
  for (const Tensor& output : outputs) {
    if (node_of(output).suspicion.may_be_lost()) remember_check(output);
  }
  return differentiable ? with_derivative(sources_of(traced), outputs, CondDerivative(traced))
                        : outputs;
}

}  // namespace

Tensors make_cond(const TracedCond& traced) {
  return build_cond(traced, GradientScope::depth() > 0);
}

}  // namespace winesap
