#include "runtime/partitioned_plan.hpp"

#include <algorithm>
#include <unordered_set>

#include "graph/primitive.hpp"
#include "graph/shape.hpp"
#include "graph/walk.hpp"
#include "support/text.hpp"

namespace winesap {

/// Shares the graph out among the programs. A node is computed by the first that needs it, which
/// stores it if a later one does too. Views and sources are repeated.
class PartitionedPlan::Builder {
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
      } else if (!node.inputs.empty() && fusion_of(node) != Fusion::View && !renamed_by(node)) {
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

PartitionedPlan::PartitionedPlan(compiler::Computation& computation, Device device, Tier tier,
                                 bool fuse)
    : backend_(DeviceAccess::backend(device)) {
  const std::size_t input_count = computation.inputs.size();
  Builder builder(computation.inputs);
  computation.outputs = share_equal_nodes(computation.outputs);
  const std::vector<Cut> cuts = take_out_cuts(computation.outputs);
  for (const Cut& cut : cuts) {
    Stage& stage = stages_.emplace_back();
    stage.feeder_inputs = builder.add_program(cut.inputs);
    for (const Tensor& x : cut.placeholders) stage.results.push_back(builder.add_slot(x));
    for (const Bucket& bucket : cut.buckets)
      stage.buckets.push_back({{}, bucket.offsets_bytes, bucket.size_bytes, bucket.transfer});
    if (!cut.node.defined()) continue;
    for (const Tensor& input : cut.inputs)
      stage.region_inputs.push_back(builder.stored_slot(input));
    const Node& node = node_of(cut.node);
    stage.region = (node.op == Op::Loop ? plan_loop : plan_cond)(node, cut.live, tier, fuse);
  }
  added_inputs_ = builder.add_program(computation.outputs);
  std::erase_if(added_inputs_, [&](std::size_t slot) { return slot < input_count; });
  computation.inputs = joined(computation.inputs, builder.values(added_inputs_));

  std::unordered_set<std::size_t> read_later(added_inputs_.begin(), added_inputs_.end());
  for (std::size_t number = stages_.size(); number-- > 0;) {
    Stage& stage = stages_[number];
    stage.feeder_outputs = builder.writes(number);
    for (const std::size_t slot :
         joined(joined(stage.feeder_inputs, stage.region_inputs), stage.results)) {
      if (slot >= input_count && read_later.insert(slot).second) stage.finished.push_back(slot);
    }
    // What is sent gets outputs of its own, as the exchange overwrites them.
    const Tensors outputs = joined(stage.region ? Tensors() : cuts[number].inputs,
                                   builder.values(stage.feeder_outputs));
    if (outputs.empty()) continue;
    stage.feeder = std::make_unique<Plan>(
        compiler::Computation{builder.values(stage.feeder_inputs), outputs, {}}, device, tier,
        fuse);
    std::vector<std::size_t> counts;
    for (const Bucket& bucket : stage.buckets) counts.push_back(bucket.offsets_bytes.size());
    if (!stage.region) stage.feeder->divide(counts);
  }
  for (const Tensor& value : builder.values()) {
    slot_bytes_.push_back(tensor_bytes(value));
    if (slot_bytes_.size() <= input_count) input_bytes_ += slot_bytes_.back();
  }
}

void PartitionedPlan::prepare() {
  for (const Stage& stage : stages_) {
    if (stage.feeder) stage.feeder->prepare();
    if (stage.region) stage.region->prepare();
  }
}

Buffers PartitionedPlan::run(std::span<const Placement> inputs) {
  Buffers held(slot_bytes_.size());
  const auto placements = [&](const Slots& slots) {
    std::vector<Placement> found;
    for (const std::size_t slot : slots) {
      found.push_back(slot < inputs.size() ? inputs[slot] : Placement{held[slot].get()});
    }
    return found;
  };
  for (const Stage& stage : stages_) {
    for (const std::size_t slot : stage.feeder_outputs) {
      held[slot] = backend_.allocate(slot_bytes_[slot].current());
    }
    const std::vector<Placement> read = placements(stage.feeder_inputs);
    const std::vector<Placement> written = placements(stage.feeder_outputs);
    if (stage.region && stage.feeder) stage.feeder->run_at(read, written);
    Buffers results = stage.region ? stage.region->run(placements(stage.region_inputs))
                                   : fill_and_exchange(stage, read, written);
    for (std::size_t i = 0; i < results.size(); ++i) held[stage.results[i]] = std::move(results[i]);
    for (const std::size_t slot : stage.finished) held[slot].reset();
  }
  Buffers added;
  for (const std::size_t slot : added_inputs_) added.push_back(held[slot]);
  return added;
}

Buffers PartitionedPlan::fill_and_exchange(const Stage& stage, const std::vector<Placement>& read,
                                           const std::vector<Placement>& written) {
  Buffers buffers;
  std::vector<Placement> sent;
  for (const Bucket& bucket : stage.buckets) {
    Buffer* const buffer = buffers.emplace_back(backend_.allocate(bucket.size_bytes)).get();
    for (const std::uint64_t offset : bucket.offsets_bytes) sent.push_back({buffer, offset});
  }
  std::vector<CollectiveInFlight> collectives;
  stage.feeder->run_at(read, joined(sent, written), [&](std::size_t bucket) {
    collectives.emplace_back(backend_, buffers[bucket], stage.buckets[bucket].transfer);
  });
  for (CollectiveInFlight& collective : collectives) collective.receive();
  return buffers;
}

std::int64_t PartitionedPlan::launch_count() const {
  std::int64_t count = 0;
  for (const Stage& stage : stages_) {
    if (stage.feeder) count += stage.feeder->launch_count();
    if (stage.region) count += stage.region->launch_count();
  }
  return count;
}

std::uint64_t PartitionedPlan::peak_bytes() const {
  std::uint64_t held = 0;
  std::uint64_t peak = 0;
  for (const Stage& stage : stages_) {
    for (const std::size_t slot : stage.feeder_outputs) held += slot_bytes_[slot].current();
    const std::uint64_t feeder_bytes = stage.feeder ? stage.feeder->scratch_bytes() : 0;
    peak = std::max(peak, held + feeder_bytes);
    for (const std::size_t slot : stage.results) held += slot_bytes_[slot].current();
    peak = std::max(peak, held + (stage.region ? stage.region->scratch_bytes() : feeder_bytes));
    for (const std::size_t slot : stage.finished) held -= slot_bytes_[slot].current();
  }
  return peak;
}

std::string PartitionedPlan::describe() const {
  std::string lines;
  for (const Stage& stage : stages_) {
    if (stage.feeder) lines += stage.feeder->describe();
    if (stage.region) lines += stage.region->describe();
    for (std::size_t number = 0; number < stage.buckets.size(); ++number) {
      const Bucket& bucket = stage.buckets[number];
      lines += text("exchange {} of {} after {} of {} launches\n",
                    describe_bytes(bucket.size_bytes), to_string(bucket.transfer.dtype),
                    stage.feeder->launches_until(number), stage.feeder->launch_count());
    }
  }
  return lines;
}

}  // namespace winesap
