/// Runs a step in which a `cond` decides how variables are updated, as in gradient accumulation.
///
/// A first program computes the predicate. The rest of the step is compiled twice, with one branch
/// or the other in place of the `cond`. So a branch fuses with the work around it and updates in
/// place, and a variable that it does not write is not touched.
#pragma once

#include "runtime/execution.hpp"

namespace winesap {

class ForkedPlan {
 public:
  /// Null if the computation has no such `cond`. Each branch may fork `depth` times more.
  static std::unique_ptr<ForkedPlan> make(const compiler::Computation& computation, Device device,
                                          Tier tier, bool fuse, int depth);

  /// As `Plan::run`.
  Buffers run(Buffers inputs, std::span<const Placement> last_inputs,
              std::span<const Placement> first_outputs);
  void make_room(std::uint64_t other_bytes);

  /// The plan of the branch that needs more memory.
  Plan& larger_branch() const;
  /// These are for the worse branch.
  std::int64_t launch_count() const;
  std::uint64_t peak_bytes() const;
  std::string describe() const;

 private:
  struct Branch {
    std::unique_ptr<Plan> plan;
    /// For each variable of the computation, whether this branch writes it.
    std::vector<bool> writes;
  };

  explicit ForkedPlan(Backend& backend) : backend_(backend) {}

  Backend& backend_;
  /// Gives the predicate, and then what the branches read of the work behind it.
  std::unique_ptr<Plan> head_;
  /// If true, and if false.
  std::array<Branch, 2> branches_;
  std::vector<compiler::BufferId> overwritten_inputs_;
};

}  // namespace winesap
