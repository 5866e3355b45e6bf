/// Runs a loop by replaying the plan of its body, with its buffers moved on for each turn.
#pragma once

#include "graph/loop.hpp"
#include "runtime/execution.hpp"

namespace winesap {

/// The parts of a loop that some of its results need. Both lists are sorted.
struct LiveParts {
  std::vector<std::size_t> parameters;
  std::vector<std::size_t> results;
};

LiveParts find_live_parts(const Loop& loop, const std::vector<std::size_t>& wanted_results);

/// A program's buffers must be aligned, so the rows of sequences and of stacked results are padded.
/// This is the shape [length, elements of a padded row] that they have while the loop runs.
Shape padded_sequence_shape(std::int64_t length, const Tensor& row);

class LoopPlan {
 public:
  LoopPlan(const Loop& loop, const LiveParts& live, Device device, Tier tier, bool fuse);

  /// Takes a placement for each live parameter, and returns a buffer for each live result.
  Buffers run(std::vector<Placement> inputs);

  /// A loop with no length counts as one turn.
  std::int64_t launch_count() const;
  /// What a run holds beside its inputs and its results.
  std::uint64_t scratch_bytes() const;
  std::string describe() const;

 private:
  bool goes_on(std::int64_t turn, const std::vector<Placement>& inputs) const;

  Backend& backend_;
  Iterations iterations_;
  std::vector<std::uint64_t> carry_bytes_;
  /// From one row to the next.
  std::vector<std::uint64_t> sequence_stride_bytes_;
  std::vector<std::uint64_t> stacked_stride_bytes_;
  std::unique_ptr<Plan> body_;
};

}  // namespace winesap
