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
  Buffers run(Buffers inputs);

  /// Tells the node of an output what may have happened to it. `inputs` may be left empty if none
  /// of them can have failed.
  void mark_suspicion(std::size_t output, std::span<const Suspicion> inputs, Node& node) const;

 private:
  /// Causes, and the harm that they would do.
  using Risk = std::pair<Harm, Causes>;
  class Run;

  Ledger& ledger_;
  std::size_t first_check_;
  std::vector<std::shared_ptr<const Complaint>> complaints_;
  /// No two are equal. The variables of a step share theirs.
  std::vector<Risk> risks_;
  /// Places among them: for each flag, and for each output and each harm.
  std::vector<std::size_t> flag_risks_;
  std::vector<std::array<std::size_t, kHarmCount>> output_risks_;
  std::unique_ptr<Plan> plan_;
  /// Kept from run to run, as a small step takes the host only microseconds.
  std::unique_ptr<Run> run_;
};

}  // namespace winesap
