/// One recording of a function, for one set or one range of argument shapes. Everything here needs
/// the graph lock.
#pragma once

#include "runtime/checked_plan.hpp"
#include "winesap/compile.hpp"

namespace winesap {

class Trace {
 public:
  /// Calls `function` on placeholders shaped like `arguments`, and compiles what it built. If there
  /// are `symbols`, `lengths` has the formula of each length of each argument in turn. The last
  /// results overwrite the arguments at the indices `donated`, where nothing else refers to those.
  Trace(const Function& function, const Tensors& arguments, const CompileOptions& options,
        std::shared_ptr<Symbols> symbols = nullptr, std::span<const Size> lengths = {},
        std::span<const std::size_t> donated = {});

  /// How many programs all traces have made.
  static std::int64_t program_count();

  /// The symbols must be bound to the sizes of the arguments.
  Tensors replay(const Tensors& arguments, EarlyRead* early = nullptr);

  /// Whether a replay on new arguments would fit the memory budget as things stand.
  bool would_fit() const;

  /// That of the last call.
  Plan& plan() const { return plans_[inputs_may_fail_ ? 1 : 0]->plan(); }
  const Tensors& outputs() const { return computation_.outputs; }

 private:
  Backend& backend() const;
  /// That of each input of the program, or nothing if none can stop a step.
  std::vector<Suspicion> suspicions_of(const Tensors& arguments) const;
  CheckedPlan& plan_for(bool may_fail);
  compiler::Computation as_one_step() const;
  void compute_inputs(const Tensors& arguments);

  std::shared_ptr<Symbols> symbols_;
  /// The program's inputs are the arguments, then these two.
  Variables variables_;
  Tensors captured_;
  /// Its outputs are the results, then the new values of variables.
  compiler::Computation computation_;
  std::size_t result_count_ = 0;
  std::vector<std::size_t> donated_;
  CompileOptions options_;
  /// For sound inputs, and for those that may have failed a check. Each is made when it is needed.
  std::array<std::unique_ptr<CheckedPlan>, 2> plans_;
  bool inputs_may_fail_ = false;
};

}  // namespace winesap
