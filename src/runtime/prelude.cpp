#include "runtime/prelude.hpp"

#include <algorithm>
#include <unordered_set>

#include "graph/primitive.hpp"
#include "graph/shape.hpp"
#include "graph/walk.hpp"
#include "support/text.hpp"

namespace winesap {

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
  const std::vector<Cut> cuts = take_out_cuts(computation.outputs);
  for (const Cut& cut : cuts) {
    Step& step = steps_.emplace_back();
    step.feeder_inputs = builder.add_program(cut.inputs);
    for (const Tensor& x : cut.placeholders) step.results.push_back(builder.add_slot(x));
    for (const Bucket& bucket : cut.buckets)
      step.buckets.push_back({{}, bucket.offsets_bytes, bucket.size_bytes, bucket.transfer});
    if (!cut.loop.defined()) continue;
    for (const Tensor& input : cut.inputs) step.loop_inputs.push_back(builder.stored_slot(input));
    step.loop =
        std::make_unique<LoopPlan>(loop_of(node_of(cut.loop)), cut.live, device, tier, fuse);
  }
  added_inputs_ = builder.add_program(computation.outputs);
  std::erase_if(added_inputs_, [&](std::size_t slot) { return slot < input_count; });
  computation.inputs = joined(computation.inputs, builder.values(added_inputs_));

  std::unordered_set<std::size_t> read_later(added_inputs_.begin(), added_inputs_.end());
  for (std::size_t number = steps_.size(); number-- > 0;) {
    Step& step = steps_[number];
    step.feeder_outputs = builder.writes(number);
    for (const std::size_t slot :
         joined(joined(step.feeder_inputs, step.loop_inputs), step.results)) {
      if (slot >= input_count && read_later.insert(slot).second) step.finished.push_back(slot);
    }
    // What is sent gets outputs of its own, as the exchange overwrites them.
    const Tensors outputs =
        joined(step.loop ? Tensors() : cuts[number].inputs, builder.values(step.feeder_outputs));
    if (outputs.empty()) continue;
    step.feeder = std::make_unique<Plan>(
        compiler::Computation{builder.values(step.feeder_inputs), outputs, {}}, device, tier, fuse);
    std::vector<std::size_t> counts;
    for (const Bucket& bucket : step.buckets) counts.push_back(bucket.offsets_bytes.size());
    if (!step.loop) step.feeder->divide(counts);
  }
  for (const Tensor& value : builder.values()) {
    slot_bytes_.push_back(static_cast<std::uint64_t>(value.size()) * size_bytes(value.dtype()));
    if (slot_bytes_.size() <= input_count) input_bytes_ += slot_bytes_.back();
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
    const std::vector<Placement> read = placements(step.feeder_inputs);
    const std::vector<Placement> written = placements(step.feeder_outputs);
    if (step.loop && step.feeder) step.feeder->run_at(read, written);
    Buffers results = step.loop ? step.loop->run(placements(step.loop_inputs))
                                : fill_and_exchange(step, read, written);
    for (std::size_t i = 0; i < results.size(); ++i) held[step.results[i]] = std::move(results[i]);
    for (const std::size_t slot : step.finished) held[slot].reset();
  }
  Buffers added;
  for (const std::size_t slot : added_inputs_) added.push_back(held[slot]);
  return added;
}

Buffers Prelude::fill_and_exchange(const Step& step, const std::vector<Placement>& read,
                                   const std::vector<Placement>& written) {
  Buffers buffers;
  std::vector<Placement> sent;
  for (const Bucket& bucket : step.buckets) {
    Buffer* const buffer = buffers.emplace_back(backend_.allocate(bucket.size_bytes)).get();
    for (const std::uint64_t offset : bucket.offsets_bytes) sent.push_back({buffer, offset});
  }
  std::vector<Shipment> shipments;
  step.feeder->run_at(read, joined(sent, written), [&](std::size_t bucket) {
    shipments.emplace_back(backend_, buffers[bucket], step.buckets[bucket].transfer);
  });
  for (Shipment& shipment : shipments) shipment.receive();
  return buffers;
}

std::int64_t Prelude::launch_count() const {
  std::int64_t count = 0;
  for (const Step& step : steps_) {
    if (step.feeder) count += step.feeder->launch_count();
    if (step.loop) count += step.loop->launch_count();
  }
  return count;
}

std::uint64_t Prelude::peak_bytes() const {
  std::uint64_t held = 0;
  std::uint64_t peak = 0;
  for (const Step& step : steps_) {
    for (const std::size_t slot : step.feeder_outputs) held += slot_bytes_[slot];
    const std::uint64_t feeder_bytes = step.feeder ? step.feeder->scratch_bytes() : 0;
    peak = std::max(peak, held + feeder_bytes);
    for (const std::size_t slot : step.results) held += slot_bytes_[slot];
    peak = std::max(peak, held + (step.loop ? step.loop->scratch_bytes() : feeder_bytes));
    for (const std::size_t slot : step.finished) held -= slot_bytes_[slot];
  }
  return peak;
}

std::string Prelude::describe() const {
  std::string lines;
  for (const Step& step : steps_) {
    if (step.feeder) lines += step.feeder->describe();
    if (step.loop) lines += step.loop->describe();
    for (std::size_t number = 0; number < step.buckets.size(); ++number) {
      const Bucket& bucket = step.buckets[number];
      lines += text("exchange {} of {} after {} of {} launches\n",
                    describe_bytes(bucket.size_bytes), to_string(bucket.transfer.dtype),
                    step.feeder->launches_until(number), step.feeder->launch_count());
    }
  }
  return lines;
}

}  // namespace winesap
