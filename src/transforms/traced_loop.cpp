/// The derivative of a loop is a loop that runs the other way. Only the carries are saved from the
/// forward pass; each iteration computes the rest of its body again.
#include "transforms/traced_loop.hpp"

#include <algorithm>
#include <iterator>
#include <unordered_map>
#include <unordered_set>

#include "graph/shape.hpp"
#include "graph/subgraph.hpp"
#include "ops/checked_loop.hpp"
#include "ops/common.hpp"
#include "transforms/backward.hpp"
#include "winesap/error.hpp"
#include "winesap/ops.hpp"

namespace winesap {
namespace {

/// What the gradient of a node may go to.
Tensors dependencies(const Node& node) { return node.buffer ? Tensors() : node.inputs; }

struct ClosedLoop {
  Loop loop;
  /// The tensors behind the last of the loop's parameters.
  Tensors captured;
};

ClosedLoop close_loop(const TracedLoop& traced) {
  const std::scoped_lock lock(graph_mutex());
  const Tensors placeholders = joined(traced.carries, traced.rows);
  const auto changing = dependents_of(placeholders, traced.results);
  auto [body, captured] = close_region(placeholders, traced.results,
                                       [&](const Node& node) { return changing.contains(&node); });
  return {{std::move(body), traced.carries.size(), traced.rows.size(), traced.iterations},
          std::move(captured)};
}

Tensors loop_results(ClosedLoop closed, const Tensors& given) {
  if (closed.loop.body.results.empty()) return {};
  return make_checked_loop(std::move(closed.loop), joined(given, closed.captured));
}

Tensors build_loop(const TracedLoop& traced, const Tensors& initial, const Tensors& sequences,
                   bool differentiable);

/// The rule of a loop whose last stacked results are the carries with which each iteration began.
class LoopDerivative {
 public:
  LoopDerivative(TracedLoop forward, Tensors sequences, const Tensors& captured)
      : forward_(std::move(forward)),
        sequences_(std::move(sequences)),
        sources_(joined(joined(forward_.carries, forward_.rows), captured)) {}

  Tensors operator()(const VjpArguments& call) const {
    const Tensors saved(call.outputs.end() - std::ssize(forward_.carries), call.outputs.end());
    Reversed reversed{{{},
                       joined(forward_.carries, forward_.rows),
                       {},
                       {forward_.iterations.length, !forward_.iterations.reverse}},
                      {},
                      joined(saved, sequences_)};
    Tensors gradients = iteration_gradients(reversed, call.cotangents);
    const std::vector<Destination> destinations = collect(reversed, gradients);
    const Tensors results = build_loop(reversed.traced, reversed.initial, reversed.sequences,
                                       GradientScope::depth() > 1);
    // What is left of a part is zeros, or nothing.
    for (std::size_t i = 0; i < gradients.size(); ++i)
      gradients[i] = has_gradient(gradients[i]) ? zeros_like(call.inputs[i]) : Tensor();
    for (std::size_t i = 0; i < destinations.size(); ++i) {
      Tensor& gradient = gradients[destinations[i].source];
      gradient = destinations[i].is_presence
                     ? with_presence(gradient, results[i])
                     : astype(results[i], sources_[destinations[i].source].dtype());
    }
    return gradients;
  }

 private:
  /// What a result of the reversed loop is: the gradient of a source, or its presence.
  struct Destination {
    std::size_t source;
    bool is_presence = false;
  };

  struct Reversed {
    TracedLoop traced;
    Tensors initial;
    Tensors sequences;

    Tensor add_carry(const Tensor& first) {
      initial.push_back(first);
      return traced.carries.emplace_back(make_placeholder(first));
    }
    Tensor add_sequence(const Tensor& sequence) {
      sequences.push_back(sequence);
      return traced.rows.emplace_back(make_row_placeholder(sequence));
    }
  };

  /// What the results with cotangents are computed from, over any number of iterations. A carry
  /// that is not among it gets no gradient, so that a weight which only it uses counts as unused.
  std::unordered_set<const Node*> needed_nodes(const Tensors& cotangents) const {
    std::uint64_t oldest = UINT64_MAX;
    std::unordered_map<const Node*, Tensor> carried;
    for (std::size_t i = 0; i < forward_.carries.size(); ++i) {
      oldest = std::min(oldest, node_of(sources_[i]).serial);
      carried.emplace(&node_of(sources_[i]), forward_.results[i]);
    }
    std::unordered_set<const Node*> needed;
    Tensors pending;
    for (std::size_t i = 0; i < cotangents.size(); ++i) {
      if (!cotangents[i].defined()) continue;
      pending.push_back(i < forward_.carries.size() ? sources_[i] : forward_.results[i]);
    }
    while (!pending.empty()) {
      const Node& node = node_of(pending.back());
      pending.pop_back();
      if (node.serial < oldest || !needed.insert(&node).second) continue;
      const auto next = carried.find(&node);
      std::ranges::copy(next == carried.end() ? dependencies(node) : Tensors{next->second},
                        std::back_inserter(pending));
    }
    return needed;
  }

  /// What one iteration gives to each source. It adds the cotangents to the reversed loop.
  Tensors iteration_gradients(Reversed& reversed, const Tensors& cotangents) const {
    Tensors incoming(cotangents.size());
    Tensors totals(forward_.carries.size());
    const auto needed = needed_nodes(cotangents);
    const auto has_part = [&](std::size_t i) {
      return is_floating(sources_[i].dtype()) &&
             (i >= forward_.carries.size() || needed.contains(&node_of(sources_[i])));
    };
    for (std::size_t i = 0; i < cotangents.size(); ++i) {
      const Tensor& cotangent = cotangents[i];
      if (i >= forward_.carries.size()) {
        if (cotangent.defined()) incoming[i] = reversed.add_sequence(cotangent);
      } else if (has_part(i)) {
        const Tensor last = cotangent.defined() ? cotangent : zeros_like(sources_[i]);
        // A carry that never changes gathers a part from each iteration, as a captured tensor does.
        if (same_node(forward_.results[i], sources_[i])) {
          totals[i] = reversed.add_carry(as_wide_floating(last));
        } else {
          incoming[i] = reversed.add_carry(last);
        }
      }
    }
    Tensors wanted;
    for (std::size_t i = 0; i < sources_.size(); ++i) {
      if (has_part(i)) wanted.push_back(sources_[i]);
    }
    const Tensors found = backward(forward_.results, incoming, wanted);
    Tensors parts;
    auto next = found.begin();
    for (std::size_t i = 0; i < sources_.size(); ++i) {
      parts.push_back(has_part(i) ? *next++ : Tensor());
    }
    for (std::size_t i = 0; i < totals.size(); ++i) {
      if (totals[i].defined()) parts[i] = totals[i] + parts[i];
    }
    return parts;
  }

  /// Carries the parts of the carries on, sums those of captured tensors, and stacks those of rows.
  std::vector<Destination> collect(Reversed& reversed, const Tensors& parts) const {
    const std::size_t first_row = forward_.carries.size();
    const std::size_t first_captured = first_row + forward_.rows.size();
    std::vector<Destination> destinations;
    const auto add_result = [&](const Tensor& result, Destination destination) {
      reversed.traced.results.push_back(result);
      destinations.push_back(destination);
    };
    const auto is_nonzero = [&](std::size_t i) {
      return parts[i].defined() && !is_constant(parts[i], 0);
    };
    for (std::size_t i = 0; i < first_row; ++i) {
      if (parts[i].defined()) add_result(parts[i], {i});
    }
    for (std::size_t i = first_captured; i < parts.size(); ++i) {
      if (!is_nonzero(i)) continue;
      add_result(reversed.add_carry(zeros_like(as_wide_floating(parts[i]))) + parts[i], {i});
      if (const Tensor presence = presence_of(parts[i]); presence.defined())
        add_result(reversed.add_carry(zeros_like(presence)) | presence, {i, true});
    }
    for (std::size_t i = first_row; i < first_captured; ++i) {
      if (is_nonzero(i)) add_result(parts[i], {i});
    }
    return destinations;
  }

  TracedLoop forward_;
  Tensors sequences_;
  /// The placeholders, then the captured tensors.
  Tensors sources_;
};

Tensors refuse_gradient(const VjpArguments& /*call*/) {
  throw UsageError(
      "grad: a while_loop has no derivative unless it is bounded; give it maximum_iterations, or "
      "use scan or stop_gradient");
}

Tensors build_loop(const TracedLoop& traced, const Tensors& initial, const Tensors& sequences,
                   bool differentiable) {
  const Tensors given = joined(initial, sequences);
  if (!differentiable) return loop_results(close_loop(traced), given);

  TracedLoop saving = traced;
  if (traced.iterations.length) saving.results = joined(traced.results, traced.carries);
  const ClosedLoop closed = close_loop(saving);
  CustomVjp::Rule rule = refuse_gradient;
  if (traced.iterations.length) rule = LoopDerivative(saving, sequences, closed.captured);
  Tensors outputs =
      with_derivative(joined(given, closed.captured), loop_results(closed, given), std::move(rule));
  outputs.resize(traced.results.size());
  return outputs;
}

}  // namespace

Tensors make_loop(const TracedLoop& traced, const Tensors& initial, const Tensors& sequences) {
  return build_loop(traced, initial, sequences, GradientScope::depth() > 0);
}

Tensor make_row_placeholder(const Tensor& sequence) {
  const Shape row(sequence.shape().begin() + 1, sequence.shape().end());
  return make_tensor({.op = Op::Placeholder, .shape = row, .dtype = sequence.dtype()},
                     sequence.device());
}

}  // namespace winesap
