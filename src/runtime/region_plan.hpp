/// Runs a loop or a `cond` on the host, from the plans of its regions.
#pragma once

#include "graph/regions.hpp"
#include "runtime/execution.hpp"

namespace winesap {

/// The parts of a loop or of a `cond` that some of its outputs need. Both lists are sorted.
struct LiveParts {
  std::vector<std::size_t> parameters;
  std::vector<std::size_t> results;
};

LiveParts find_live_parts(const Node& node, const std::vector<std::size_t>& wanted_outputs);

class RegionPlan {
 public:
  virtual ~RegionPlan() = default;

  /// As `Plan::prepare`. A branch may never be taken, so a `cond` prepares none.
  virtual void prepare() {}
  /// Takes a placement for each live parameter, and returns a buffer for each live result.
  virtual Buffers run(std::vector<Placement> inputs) = 0;

  /// A loop with no length counts as one iteration, and a `cond` as its longer branch.
  virtual std::int64_t launch_count() const = 0;
  /// What a run holds beside its inputs and its results.
  virtual std::uint64_t scratch_bytes() const = 0;
  virtual std::string describe() const = 0;
};

/// Replays the plan of the body, with its buffers moved on for each iteration.
std::unique_ptr<RegionPlan> plan_loop(const Node& node, const LiveParts& live, Tier tier,
                                      bool fuse);
/// Reads the predicate, and runs the plan of one branch.
std::unique_ptr<RegionPlan> plan_cond(const Node& node, const LiveParts& live, Tier tier,
                                      bool fuse);

/// A program's buffers must be aligned, so the rows of sequences and of stacked results are padded.
/// This is the number of elements in such a row.
Size padded_row_length(const Tensor& row);

Size tensor_bytes(const Tensor& tensor);
/// Waits for the device.
bool read_predicate(Backend& backend, Placement predicate);

}  // namespace winesap
