/// The compiler knows no loops and no exchanges. A computation that has some is cut at them: the
/// prelude runs each, after a program that makes its inputs, and a last program computes the
/// outputs. Only that last one overwrites variables.
#pragma once

#include "runtime/cuts.hpp"

namespace winesap {

class Prelude {
 public:
  /// Leaves in `computation` what follows its last cut. That takes more inputs than before.
  Prelude(compiler::Computation& computation, Device device, Tier tier, bool fuse);

  /// Given the original inputs, starts the work, and returns the buffers of the added ones.
  Buffers run(std::span<const Placement> inputs);

  std::int64_t launch_count() const;
  /// The most that a run holds at once, beside its inputs.
  std::uint64_t peak_bytes() const;
  std::uint64_t input_bytes() const { return input_bytes_; }
  std::string describe() const;

 private:
  /// The values that pass between the steps are numbered, the original inputs first.
  using Slots = std::vector<std::size_t>;
  class Builder;

  struct Step {
    /// Null if the loop's inputs are all there.
    std::unique_ptr<Plan> feeder;
    Slots feeder_inputs;
    Slots feeder_outputs;
    /// Either a loop, or buckets, which the feeder's first outputs fill.
    std::unique_ptr<LoopPlan> loop;
    Slots loop_inputs;
    std::vector<Bucket> buckets;
    Slots results;
    /// What no later step reads.
    Slots finished;
  };

  Buffers fill_and_exchange(const Step& step, const std::vector<Placement>& read,
                            const std::vector<Placement>& written);

  Backend& backend_;
  std::vector<Step> steps_;
  std::vector<std::uint64_t> slot_bytes_;
  Slots added_inputs_;
  std::uint64_t input_bytes_ = 0;
};

}  // namespace winesap
