/// The derivative of a loop is a loop that runs the other way. Only the carries are saved from the
/// forward pass; each turn computes the rest of its body again.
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

/// Everything that the value or the gradient of a node reads.
Tensors dependencies(const Node& node) {
  if (node.buffer) return {};
  Tensors tensors = value_and_gradient_inputs(node);
  if (node.condition.defined()) tensors.push_back(node.condition);
  return tensors;
}

std::unordered_set<const Node*> dependents_of(const Tensors& placeholders, const Tensors& results) {
  std::unordered_set<const Node*> dependents;
  std::uint64_t oldest = UINT64_MAX;
  for (const Tensor& placeholder : placeholders) {
    dependents.insert(&node_of(placeholder));
    oldest = std::min(oldest, node_of(placeholder).serial);
  }
  const auto edges = [&](const Node& node) {
    return node.serial > oldest ? dependencies(node) : Tensors();
  };
  const auto is_dependent = [&](const Tensor& x) { return dependents.contains(&node_of(x)); };
  for (const Tensor& tensor : reachable(results, edges)) {
    const Node& node = node_of(tensor);
    if (std::ranges::any_of(edges(node), is_dependent)) dependents.insert(&node);
  }
  return dependents;
}

/// Storing these before the loop would cost more than repeating them in it.
bool is_free_to_repeat(const Node& node) {
  return !node.buffer &&
         (node.op == Op::Constant || node.op == Op::Iota || node.op == Op::Broadcast);
}

struct ClosedLoop {
  Loop loop;
  /// The tensors behind the last of the loop's parameters.
  Tensors captured;
};

ClosedLoop close_loop(const TracedLoop& traced) {
  const std::scoped_lock lock(graph_mutex());
  const Tensors placeholders = joined(traced.carries, traced.rows);
  const auto changing = dependents_of(placeholders, traced.results);
  const auto edges = [&](const Node& node) {
    if (changing.contains(&node)) return dependencies(node);
    return is_free_to_repeat(node) ? node.inputs : Tensors();
  };

  const SymbolicScope symbolic;
  Substitutes inside;
  Tensors captured;
  for (const Tensor& tensor : reachable(joined(placeholders, traced.results), edges)) {
    const Node& node = node_of(tensor);
    if (changing.contains(&node) || is_free_to_repeat(node)) {
      inside.copy(tensor);
      node_of(inside(tensor)).condition = {};
    } else {
      inside.set(tensor, make_placeholder(tensor));
      captured.push_back(tensor);
    }
  }
  return {{inside(joined(placeholders, captured)),
           traced.carries.size(),
           traced.rows.size(),
           inside(traced.results),
           traced.iterations,
           {},
           {}},
          captured};
}

Tensors loop_results(ClosedLoop closed, const Tensors& given) {
  if (closed.loop.results.empty()) return {};
  return make_checked_loop_results(std::move(closed.loop), joined(given, closed.captured));
}

Tensors build_loop(const TracedLoop& traced, const Tensors& initial, const Tensors& sequences,
                   bool differentiable);

/// The rule of a loop whose last stacked results are the carries with which each turn began.
class LoopDerivative {
 public:
  LoopDerivative(TracedLoop forward, Tensors sequences, const Tensors& captured)
      : forward_(std::move(forward)),
        sequences_(std::move(sequences)),
        sources_(joined(joined(forward_.carries, forward_.rows), captured)) {}

  Tensors operator()(const Tensors& outputs, const Tensors& cotangents) const {
    const Tensors saved(outputs.end() - std::ssize(forward_.carries), outputs.end());
    Reversed reversed{{{},
                       joined(forward_.carries, forward_.rows),
                       {},
                       {forward_.iterations.length, !forward_.iterations.reverse}},
                      {},
                      joined(saved, sequences_)};
    const Tensors parts = turn_gradients(reversed, cotangents);
    const std::vector<std::size_t> places = collect(reversed, parts);
    const Tensors results = build_loop(reversed.traced, reversed.initial, reversed.sequences,
                                       GradientScope::depth() > 1);
    Tensors gradients(sources_.size());
    for (std::size_t i = 0; i < places.size(); ++i) {
      gradients[places[i]] = astype(results[i], sources_[places[i]].dtype());
    }
    return gradients;
  }

 private:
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

  /// What the results with cotangents are computed from, over any number of turns. A carry that is
  /// not among it gets no gradient, so that a weight which only it uses counts as unused.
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

  /// What one turn gives to each source. It adds the cotangents to the reversed loop.
  Tensors turn_gradients(Reversed& reversed, const Tensors& cotangents) const {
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
        // A carry that never changes gathers a part from each turn, as a captured tensor does.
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
  /// Returns the source that each result of the reversed loop belongs to.
  std::vector<std::size_t> collect(Reversed& reversed, const Tensors& parts) const {
    const std::size_t first_row = forward_.carries.size();
    const std::size_t first_captured = first_row + forward_.rows.size();
    std::vector<std::size_t> places;
    const auto add_results = [&](std::size_t begin, std::size_t end, bool summed) {
      for (std::size_t place = begin; place < end; ++place) {
        Tensor part = parts[place];
        if (!part.defined() || (place >= first_row && is_constant(part, 0))) continue;
        if (summed) part = reversed.add_carry(zeros_like(as_wide_floating(part))) + part;
        reversed.traced.results.push_back(part);
        places.push_back(place);
      }
    };
    add_results(0, first_row, false);
    add_results(first_captured, parts.size(), true);
    add_results(first_row, first_captured, false);
    return places;
  }

  TracedLoop forward_;
  Tensors sequences_;
  /// The placeholders, then the captured tensors.
  Tensors sources_;
};

Tensors refuse_gradient(const Tensors& /*outputs*/, const Tensors& /*cotangents*/) {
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
  CustomDerivative::Rule rule = refuse_gradient;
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
