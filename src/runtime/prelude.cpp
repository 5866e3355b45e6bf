#include "runtime/prelude.hpp"

#include <algorithm>
#include <unordered_set>

#include "graph/primitive.hpp"
#include "graph/shape.hpp"
#include "graph/subgraph.hpp"
#include "graph/walk.hpp"
#include "winesap/ops.hpp"

namespace winesap {
namespace {

/// A loop that has been cut out of the graph.
struct CutLoop {
  Tensor node;
  LiveParts live;
  /// For the live parameters and results, padded as LoopPlan wants them.
  Tensors inputs = {};
  Tensors placeholders = {};
};

using CutLoops = std::unordered_map<const Node*, CutLoop>;

/// Drops from `order` what only the dead parts of loops need.
CutLoops find_live_loops(Tensors& order, const Tensors& outputs) {
  std::unordered_set<const Node*> needed;
  for (const Tensor& output : outputs) needed.insert(&node_of(output));
  std::unordered_map<const Node*, std::vector<std::size_t>> wanted;
  CutLoops loops;
  for (auto tensor = order.rbegin(); tensor != order.rend(); ++tensor) {
    const Node& node = node_of(*tensor);
    if (!needed.contains(&node) || node.buffer) continue;
    if (node.op == Op::Loop) {
      const LiveParts live = find_live_parts(loop_of(node), wanted.at(&node));
      for (const std::size_t place : live.parameters) needed.insert(&node_of(node.inputs[place]));
      loops.emplace(&node, CutLoop{*tensor, live});
      continue;
    }
    if (node.op == Op::LoopResult) wanted[&node_of(node.inputs[0])].push_back(result_place(node));
    for (const Tensor& input : node.inputs) needed.insert(&node_of(input));
  }
  std::erase_if(order, [&](const Tensor& tensor) {
    return !needed.contains(&node_of(tensor)) || node_of(tensor).buffer;
  });
  return loops;
}

bool only_renames(const Node& node) {
  return node.op == Op::Reshape || node.op == Op::Identity || node.op == Op::StopGradient;
}

void cut_out(CutLoop& cut, const Substitutes& substitutes) {
  const Node& node = node_of(cut.node);
  const Loop& loop = loop_of(node);
  const std::int64_t length = loop.iterations.length.value_or(0);
  for (const std::size_t place : cut.live.parameters) {
    Tensor input = substitutes(node.inputs[place]);
    if (place >= loop.carry_count && place < loop.carry_count + loop.sequence_count) {
      const Tensor& row = loop.parameters[place];
      const std::int64_t extra = padded_sequence_shape(length, row)[1] - row.size();
      input = pad(reshape(input, {length, row.size()}), {{0, 0}, {0, extra}});
    }
    while (!node_of(input).buffer && only_renames(node_of(input))) {
      input = Tensor(node_of(input).inputs[0]);
    }
    cut.inputs.push_back(input);
  }
  for (const std::size_t place : cut.live.results) {
    const Tensor& row = loop.results[place];
    Shape shape = place < loop.carry_count ? row.shape() : padded_sequence_shape(length, row);
    cut.placeholders.push_back(make_tensor(
        {.op = Op::Placeholder, .shape = std::move(shape), .dtype = row.dtype()}, node.device));
  }
}

/// What stands for a LoopResult.
Tensor result_of(const CutLoop& cut, const Node& result) {
  const Loop& loop = loop_of(node_of(cut.node));
  const std::size_t place = result_place(result);
  const Tensor& stored =
      cut.placeholders[std::ranges::find(cut.live.results, place) - cut.live.results.begin()];
  if (place < loop.carry_count) return stored;
  return reshape(slice(stored, 1, 0, loop.results[place].size()), result.shape);
}

/// Makes `outputs` depend on placeholders in place of loops, and returns those loops in order.
std::vector<CutLoop> cut_loops(Tensors& outputs) {
  const SymbolicScope symbolic;
  Tensors order = pending_order(outputs);
  CutLoops loops = find_live_loops(order, outputs);
  std::vector<CutLoop> ordered;
  Substitutes substitutes;
  for (const Tensor& tensor : order) {
    const Node& node = node_of(tensor);
    if (node.op == Op::Loop) {
      cut_out(loops.at(&node), substitutes);
      ordered.push_back(loops.at(&node));
    } else if (node.op == Op::LoopResult) {
      substitutes.set(tensor, result_of(loops.at(&node_of(node.inputs[0])), node));
    } else {
      substitutes.follow(tensor);
    }
  }
  outputs = substitutes(outputs);
  return ordered;
}

}  // namespace

/// Shares the graph out among the programs. A node is computed by the first that needs it, which
/// stores it if a later one does too. Views and sources are repeated.
class Prelude::Builder {
 public:
  explicit Builder(const Tensors& inputs) {
    for (const Tensor& input : inputs) add_slot(input);
  }

  std::size_t add_slot(const Tensor& tensor) {
    slots_.emplace(&node_of(tensor), values_.size());
    values_.push_back(tensor);
    return values_.size() - 1;
  }

  /// Adds a program that computes `roots`, and returns the slots that it reads.
  Slots add_program(const Tensors& roots) {
    const auto is_elsewhere = [this](const Node& node) {
      return slots_.contains(&node) || homes_.contains(&node);
    };
    Slots reads;
    for (const Tensor& tensor : topological_order(roots, is_elsewhere)) {
      const Node& node = node_of(tensor);
      if (is_elsewhere(node)) {
        reads.push_back(stored_slot(tensor));
      } else if (!node.inputs.empty() && fusion_of(node) != Fusion::View && !only_renames(node)) {
        homes_.emplace(&node, writes_.size());
      }
    }
    writes_.emplace_back();
    return reads;
  }

  /// A tensor that no program computes yet goes to the latest.
  std::size_t stored_slot(const Tensor& tensor) {
    if (const auto slot = slots_.find(&node_of(tensor)); slot != slots_.end()) return slot->second;
    const auto home = homes_.find(&node_of(tensor));
    Slots& writes = home != homes_.end() ? writes_[home->second] : writes_.back();
    return writes.emplace_back(add_slot(tensor));
  }

  const Slots& writes(std::size_t program) const { return writes_[program]; }
  const Tensors& values() const { return values_; }
  Tensors values(const Slots& slots) const {
    Tensors tensors;
    for (const std::size_t slot : slots) tensors.push_back(values_[slot]);
    return tensors;
  }

 private:
  Tensors values_;
  std::unordered_map<const Node*, std::size_t> slots_;
  std::unordered_map<const Node*, std::size_t> homes_;
  std::vector<Slots> writes_;
};

Prelude::Prelude(compiler::Computation& computation, Device device, Tier tier, bool fuse)
    : backend_(DeviceAccess::backend(device)) {
  const std::size_t input_count = computation.inputs.size();
  Builder builder(computation.inputs);
  for (const CutLoop& cut : cut_loops(computation.outputs)) {
    Step& step = steps_.emplace_back();
    step.feeder_inputs = builder.add_program(cut.inputs);
    for (const Tensor& input : cut.inputs) step.loop_inputs.push_back(builder.stored_slot(input));
    for (const Tensor& x : cut.placeholders) step.loop_outputs.push_back(builder.add_slot(x));
    step.loop =
        std::make_unique<LoopPlan>(loop_of(node_of(cut.node)), cut.live, device, tier, fuse);
  }
  added_inputs_ = builder.add_program(computation.outputs);
  std::erase_if(added_inputs_, [&](std::size_t slot) { return slot < input_count; });
  computation.inputs = joined(computation.inputs, builder.values(added_inputs_));

  std::unordered_set<std::size_t> read_later(added_inputs_.begin(), added_inputs_.end());
  for (std::size_t number = steps_.size(); number-- > 0;) {
    Step& step = steps_[number];
    step.feeder_outputs = builder.writes(number);
    for (const std::size_t slot :
         joined(joined(step.feeder_inputs, step.loop_inputs), step.loop_outputs)) {
      if (slot >= input_count && read_later.insert(slot).second) step.finished.push_back(slot);
    }
    if (step.feeder_outputs.empty()) continue;
    const compiler::Computation feeder{
        builder.values(step.feeder_inputs), builder.values(step.feeder_outputs), {}};
    step.feeder = std::make_unique<Plan>(feeder, device, tier, fuse);
  }
  for (const Tensor& value : builder.values()) {
    slot_bytes_.push_back(static_cast<std::uint64_t>(value.size()) * size_bytes(value.dtype()));
  }
}

Buffers Prelude::run(std::span<const Placement> inputs) {
  Buffers held(slot_bytes_.size());
  const auto placements = [&](const Slots& slots) {
    std::vector<Placement> found;
    for (const std::size_t slot : slots) {
      found.push_back(slot < inputs.size() ? inputs[slot] : Placement{held[slot].get()});
    }
    return found;
  };
  for (const Step& step : steps_) {
    for (const std::size_t slot : step.feeder_outputs) {
      held[slot] = backend_.allocate(slot_bytes_[slot]);
    }
    if (step.feeder) {
      step.feeder->run_at(placements(step.feeder_inputs), placements(step.feeder_outputs));
    }
    Buffers results = step.loop->run(placements(step.loop_inputs));
    for (std::size_t i = 0; i < results.size(); ++i) {
      held[step.loop_outputs[i]] = std::move(results[i]);
    }
    for (const std::size_t slot : step.finished) held[slot].reset();
  }
  Buffers added;
  for (const std::size_t slot : added_inputs_) added.push_back(held[slot]);
  return added;
}

std::int64_t Prelude::launch_count() const {
  std::int64_t count = 0;
  for (const Step& step : steps_) {
    count += (step.feeder ? step.feeder->launch_count() : 0) + step.loop->launch_count();
  }
  return count;
}

std::uint64_t Prelude::peak_bytes() const {
  std::uint64_t held = 0;
  std::uint64_t peak = 0;
  for (const Step& step : steps_) {
    for (const std::size_t slot : step.feeder_outputs) held += slot_bytes_[slot];
    if (step.feeder) peak = std::max(peak, held + step.feeder->scratch_bytes());
    for (const std::size_t slot : step.loop_outputs) held += slot_bytes_[slot];
    peak = std::max(peak, held + step.loop->scratch_bytes());
    for (const std::size_t slot : step.finished) held -= slot_bytes_[slot];
  }
  return peak;
}

std::string Prelude::describe() const {
  std::string lines;
  for (const Step& step : steps_) {
    lines += (step.feeder ? step.feeder->describe() : "") + step.loop->describe();
  }
  return lines;
}

}  // namespace winesap
