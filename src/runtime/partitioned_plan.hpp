/// The compiler knows no loops, branches or exchanges. A computation that has some is partitioned
/// at them. Each runs as a stage, after a program that makes its inputs, and a last program
/// computes the outputs. Only that last one overwrites variables.
#pragma once

#include "runtime/cuts.hpp"

namespace winesap {

class PartitionedPlan {
 public:
  /// Leaves in `computation` what follows its last cut. That takes more inputs than before.
  PartitionedPlan(compiler::Computation& computation, Device device, Tier tier, bool fuse);

  /// As `Plan::prepare`.
  void prepare();
  /// Given the original inputs, starts the work, and returns the buffers of the added ones.
  Buffers run(std::span<const Placement> inputs);

  std::int64_t launch_count() const;
  /// The most that a run holds at once, beside its inputs.
  std::uint64_t peak_bytes() const;
  std::uint64_t input_bytes() const { return input_bytes_.current(); }
  std::string describe() const;

 private:
  /// The values that pass between the stages are numbered, the original inputs first.
  using Slots = std::vector<std::size_t>;
  class Builder;

  struct Stage {
    /// Null if the region's inputs are all there.
    std::unique_ptr<Plan> feeder;
    Slots feeder_inputs;
    Slots feeder_outputs;
    /// Either a loop or a `cond`, or else buckets, which the feeder's first outputs fill.
    std::unique_ptr<RegionPlan> region;
    Slots region_inputs;
    std::vector<Bucket> buckets;
    Slots results;
    /// What no later stage reads.
    Slots finished;
  };

  Buffers fill_and_exchange(const Stage& stage, const std::vector<Placement>& read,
                            const std::vector<Placement>& written);

  Backend& backend_;
  std::vector<Stage> stages_;
  std::vector<Size> slot_bytes_;
  Slots added_inputs_;
  Size input_bytes_ = 0;
};

}  // namespace winesap
