/// A plan whose outputs get the doubts of its inputs and of its own checks. Everything here needs
/// the graph lock.
#pragma once

#include "ops/lower_checks.hpp"
#include "runtime/ledger.hpp"

namespace winesap {

class CheckedPlan {
 public:
  struct Options {
    Tier tier = Tier::Generic;
    bool fuse = true;
    /// Whether guards must ask about the inputs too.
    bool inputs_may_fail = true;
  };

  CheckedPlan(compiler::Computation computation, Device device, const Options& options);
  ~CheckedPlan();

  Plan& plan() { return *plan_; }

  /// As `Plan::run`.
  Buffers run(Buffers inputs, EarlyRead* early = nullptr);

  /// Says what may have happened to the inputs. They may be left out if none can have failed.
  void suspect_inputs(std::span<const Suspicion> inputs);
  /// Tells the node of an output what may then have happened to it.
  void mark_suspicion(std::size_t output, Node& node) const;

 private:
  /// Causes, and the harm that they would do.
  using Risk = std::pair<Harm, CauseSet>;
  class Run;

  Ledger& ledger_;
  std::size_t first_check_;
  std::vector<std::shared_ptr<const Complaint>> complaints_;
  CauseSets sets_;
  std::vector<Risk> risks_;
  /// Places among them: for each flag, and for each output and each harm.
  std::vector<std::size_t> flag_risks_;
  std::vector<std::array<std::size_t, kHarmCount>> output_risks_;
  /// From `suspect_inputs`: whether each cause in the inputs is possible, and any in each set.
  std::vector<bool> suspect_causes_;
  std::vector<std::uint64_t> suspect_sets_;
  std::unique_ptr<Plan> plan_;
  /// Kept from run to run, as a small step takes the host only microseconds.
  std::unique_ptr<Run> run_;
};

}  // namespace winesap
