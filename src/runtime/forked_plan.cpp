#include "runtime/forked_plan.hpp"

#include <algorithm>
#include <unordered_map>

#include "graph/node_map.hpp"
#include "graph/primitive.hpp"
#include "graph/shape.hpp"
#include "graph/subgraph.hpp"
#include "graph/walk.hpp"
#include "runtime/cuts.hpp"
#include "support/text.hpp"

namespace winesap {
namespace {

/// Copying fewer elements of state costs less than compiling the step again.
constexpr std::int64_t kFewestElements = 1024;
/// Likewise for a smaller part of all the state.
constexpr std::int64_t kSmallestPart = 8;

const Node& beneath_renames(const Tensor& tensor) {
  const Node* node = &node_of(tensor);
  while (const Tensor* renamed = renamed_by(*node)) node = &node_of(*renamed);
  return *node;
}

/// The `cond` that gives a variable its new value, behind any selections that may keep the old one.
const Node* cond_behind(const Tensor& value, const Tensor& old) {
  const Node* node = &beneath_renames(value);
  while (node->op == Op::Where && !node->buffer) {
    const Node* if_true = &beneath_renames(node->inputs[1]);
    const Node* if_false = &beneath_renames(node->inputs[2]);
    if (if_true != &node_of(old) && if_false != &node_of(old)) return nullptr;
    node = if_true == &node_of(old) ? if_false : if_true;
  }
  const bool is_output = node->op == Op::Output && !node->buffer;
  return is_output && producer_of(*node).op == Op::Cond ? &producer_of(*node) : nullptr;
}

/// The `cond` that updates the most state, if that is much.
const Node* find_updating_cond(const compiler::Computation& computation) {
  std::unordered_map<const Node*, std::int64_t> updated;
  const Node* best = nullptr;
  std::int64_t total = 0;
  auto output = computation.outputs.end() - std::ssize(computation.overwritten_inputs);
  for (const compiler::BufferId input : computation.overwritten_inputs) {
    const std::int64_t elements = element_count(output->shape()).estimate();
    total += elements;
    const Node* cond = cond_behind(*output++, computation.inputs[input]);
    if (cond == nullptr) continue;
    updated[cond] += elements;
    if (best == nullptr || updated.at(cond) > updated.at(best)) best = cond;
  }
  const std::int64_t needed = std::max(kFewestElements, total / kSmallestPart);
  return best != nullptr && updated.at(best) >= needed ? best : nullptr;
}

/// The graph after the first program, which stores what that reads of its work.
class Remainder {
 public:
  // Ranks may choose differently, so every exchange comes before the choice.
  Remainder(const Tensor& predicate, const Tensors& outputs) : stored_{predicate} {
    Tensors roots{predicate};
    for (const Tensor& tensor : pending_order(outputs)) {
      if (node_of(tensor).op == Op::Exchange && !node_of(tensor).buffer) roots.push_back(tensor);
    }
    for (const Tensor& tensor : pending_order(roots)) {
      const Node& node = node_of(tensor);
      const bool is_repeated =
          node.buffer || node.inputs.empty() || fusion_of(node) == Fusion::View;
      if (!is_repeated) earlier_.insert(node);
    }
  }

  bool is_earlier(const Node& node) const {
    return !node.buffer && earlier_.contains(node.op == Op::Output ? producer_of(node) : node);
  }

  /// `outputs`, given the value of the predicate.
  Tensors specialize(const Tensors& outputs, bool holds) {
    const Tensor predicate = stored_[0];
    const auto is_leaf = [&](const Node& node) {
      return node.buffer || is_earlier(node) || &node == &node_of(predicate);
    };
    Substitutes known;
    for (const Tensor& tensor : topological_order(outputs, is_leaf)) {
      const Node& node = node_of(tensor);
      if (same_node(tensor, predicate)) {
        known.set(tensor, make_constant(holds, {}, DType::Bool, node.device));
      } else if (is_earlier(node)) {
        known.set(tensor, stand_in_for(tensor));
      } else if (node.buffer) {
        continue;
      } else if (node.op == Op::Cond && same_node(node.inputs[0], predicate)) {
        const Region& branch = cond_of(node).branches[holds ? 0 : 1];
        known.set_outputs(tensor, inline_region(branch, known(node.inputs)));
      } else if (node.op == Op::Where && same_node(known(node.inputs[1]), known(node.inputs[2]))) {
        known.set(tensor, known(node.inputs[1]));
      } else {
        known.follow(tensor);
      }
    }
    return known(outputs);
  }

  /// The predicate, and then the values for which there are placeholders.
  const Tensors& stored() const { return stored_; }
  const Tensors& placeholders() const { return placeholders_; }

 private:
  Tensor stand_in_for(const Tensor& value) {
    if (!stand_ins_.contains(value)) {
      stored_.push_back(value);
      stand_ins_.set(value, placeholders_.emplace_back(make_placeholder(value)));
    }
    return stand_ins_(value);
  }

  NodeSet earlier_;
  Tensors stored_;
  Tensors placeholders_;
  Substitutes stand_ins_;
};

}  // namespace

std::unique_ptr<ForkedPlan> ForkedPlan::make(const compiler::Computation& computation,
                                             Device device, Tier tier, bool fuse, int depth) {
  if (find_updating_cond(computation) == nullptr) return nullptr;
  const SymbolicScope symbolic;
  compiler::Computation whole = computation;
  whole.outputs = share_equal_nodes(whole.outputs);
  const Node* cond = find_updating_cond(whole);
  if (cond == nullptr) return nullptr;
  Remainder remainder(cond->inputs[0], whole.outputs);
  if (remainder.is_earlier(*cond)) return nullptr;
  const std::array outputs{remainder.specialize(whole.outputs, true),
                           remainder.specialize(whole.outputs, false)};

  std::unique_ptr<ForkedPlan> fork(new ForkedPlan(DeviceAccess::backend(device)));
  fork->overwritten_inputs_ = whole.overwritten_inputs;
  fork->head_ = std::make_unique<Plan>(compiler::Computation{whole.inputs, remainder.stored(), {}},
                                       device, tier, fuse);
  for (const std::size_t side : {0, 1}) {
    Branch& branch = fork->branches_[side];
    auto output = outputs[side].end() - std::ssize(whole.overwritten_inputs);
    compiler::Computation rest{
        joined(whole.inputs, remainder.placeholders()), {outputs[side].begin(), output}, {}};
    for (const compiler::BufferId input : whole.overwritten_inputs) {
      const Tensor& value = *output++;
      branch.writes.push_back(!same_node(value, whole.inputs[input]));
      if (!branch.writes.back()) continue;
      rest.outputs.push_back(value);
      rest.overwritten_inputs.push_back(input);
    }
    branch.plan = std::make_unique<Plan>(std::move(rest), device, tier, fuse, depth);
  }
  return fork;
}

Buffers ForkedPlan::run(Buffers inputs, std::span<const Placement> last_inputs,
                        std::span<const Placement> first_outputs) {
  const Buffers stored = head_->run(inputs, last_inputs);
  const Branch& branch = branches_[read_predicate(backend_, {stored[0].get()}) ? 0 : 1];
  std::vector<Placement> placements(last_inputs.begin(), last_inputs.end());
  for (const std::shared_ptr<Buffer>& buffer : std::span(stored).subspan(1))
    placements.push_back({buffer.get()});
  Buffers outputs = branch.plan->run(inputs, placements, first_outputs);
  outputs.resize(outputs.size() - std::ranges::count(branch.writes, true));
  for (const compiler::BufferId input : overwritten_inputs_)
    outputs.push_back(std::move(inputs[input]));
  return outputs;
}

void ForkedPlan::make_room(std::uint64_t other_bytes) {
  head_->make_room(other_bytes);
  for (const Branch& branch : branches_) branch.plan->make_room(other_bytes);
}

Plan& ForkedPlan::larger_branch() const {
  return *branches_[branches_[0].plan->peak_bytes() >= branches_[1].plan->peak_bytes() ? 0 : 1]
              .plan;
}

std::int64_t ForkedPlan::launch_count() const {
  return head_->launch_count() +
         std::max(branches_[0].plan->launch_count(), branches_[1].plan->launch_count());
}

std::uint64_t ForkedPlan::peak_bytes() const {
  return std::max(head_->peak_bytes(), larger_branch().peak_bytes());
}

std::string ForkedPlan::describe() const {
  return text("{}if its first output holds:\n{}otherwise:\n{}end of the branches\n",
              head_->describe(), branches_[0].plan->describe(), branches_[1].plan->describe());
}

}  // namespace winesap
