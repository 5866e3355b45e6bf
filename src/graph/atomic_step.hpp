/// Makes uncompiled writes to several variables one step, which happens whole or not at all.
#pragma once

#include "graph/scopes.hpp"

namespace winesap {

/// Only the outermost on a thread counts, and none does in a trace, which is one step already.
class AtomicStep {
 public:
  AtomicStep();
  /// Without a `commit`, every variable gets its old value back.
  ~AtomicStep();
  AtomicStep(const AtomicStep&) = delete;
  AtomicStep& operator=(const AtomicStep&) = delete;

  /// The writes hold unless one of them, or of `results`, met a failed check.
  void commit(const Tensors& results = {});

  static bool is_any_open();
  /// For whatever is about to change a variable's stored value. Says whether a step is open, which
  /// then guards the write.
  static bool note_write(const Variable& variable);

 private:
  bool is_open_;
  VariableValues old_values_;
  Tensors results_;
};

}  // namespace winesap
