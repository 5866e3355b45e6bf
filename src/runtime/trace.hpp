/// One recording of a function, for one set of argument shapes. Everything here needs the graph
/// lock.
#pragma once

#include "runtime/execution.hpp"
#include "winesap/compile.hpp"

namespace winesap {

class Trace {
 public:
  /// Calls `function` on placeholders shaped like `arguments`, and compiles what it built.
  Trace(const Function& function, const Tensors& arguments, const CompileOptions& options);

  Tensors replay(const Tensors& arguments);

  /// Whether a replay on new arguments would fit the memory budget as things stand.
  bool would_fit() const;

  Plan& plan() { return *plan_; }
  const Tensors& outputs() const { return outputs_; }

 private:
  Backend& backend() const;

  /// The program's inputs are the arguments, then these two.
  Variables variables_;
  Tensors captured_;
  /// The results, then the new values of variables.
  Tensors outputs_;
  std::size_t result_count_ = 0;
  std::unique_ptr<Plan> plan_;
};

}  // namespace winesap
