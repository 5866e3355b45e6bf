#include "graph/atomic_step.hpp"

#include <algorithm>

#include "graph/checks.hpp"

namespace winesap {
namespace {

thread_local AtomicStep* open_step = nullptr;

/// False once the variable has moved to another device or dtype.
bool can_hold(const Variable& variable, const Tensor& value) {
  const VariableState& state = VariableAccess::state(variable);
  return state.device == value.device() && state.dtype == value.dtype();
}

}  // namespace

AtomicStep::AtomicStep() : is_open_(open_step == nullptr && !TransformScope::is_tracing()) {
  if (is_open_) open_step = this;
}

AtomicStep::~AtomicStep() {
  if (!is_open_) return;
  open_step = nullptr;
  const std::scoped_lock lock(graph_mutex());
  for (const Variable& variable : old_values_.variables()) {
    const Tensor& old = *old_values_.find(variable);
    if (can_hold(variable, old)) VariableAccess::state(variable).value = old;
  }
}

bool AtomicStep::is_any_open() { return open_step != nullptr; }

bool AtomicStep::note_write(const Variable& variable) {
  if (open_step == nullptr) return false;
  VariableValues& old_values = open_step->old_values_;
  if (old_values.find(variable) == nullptr) {
    old_values.set(variable, VariableAccess::state(variable).value);
  }
  return true;
}

void AtomicStep::commit(const Tensors& results) {
  if (open_step == nullptr || TransformScope::is_tracing()) return;
  open_step->results_.insert(open_step->results_.end(), results.begin(), results.end());
  if (!is_open_) return;

  const std::scoped_lock lock(graph_mutex());
  Variables variables;
  Tensors old;
  Tensors fresh;
  for (const Variable& variable : old_values_.variables()) {
    if (!can_hold(variable, *old_values_.find(variable))) continue;
    variables.push_back(variable);
    old.push_back(*old_values_.find(variable));
    fresh.push_back(VariableAccess::state(variable).value);
  }
  Tensors written = stored_by_step(variables, old, fresh, results_);
  const bool is_guarded = !std::ranges::equal(written, fresh, same_node);
  for (std::size_t i = 0; i < variables.size(); ++i) {
    VariableAccess::state(variables[i]).value = written[i];
  }
  fresh.clear();
  // One run gives the results and the variables one error, which is then thrown only once.
  if (is_guarded) {
    written.insert(written.end(), results_.begin(), results_.end());
    evaluate(written);
  }
  is_open_ = false;
  open_step = nullptr;
}

}  // namespace winesap
