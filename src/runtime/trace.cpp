#include "runtime/trace.hpp"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "graph/atomic_step.hpp"
#include "graph/checks.hpp"
#include "graph/scopes.hpp"
#include "graph/walk.hpp"
#include "runtime/budget.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"

namespace winesap {
namespace {

std::atomic<std::int64_t> programs_made = 0;

/// Guards that the function itself asks for are built, or left out, as they would be for `value`.
Tensor stand_in_for(const Tensor& value, const Shape& shape) {
  Tensor placeholder =
      make_tensor({.op = Op::Placeholder, .shape = shape, .dtype = value.dtype()}, value.device());
  Node& node = node_of(placeholder);
  if (node_of(value).suspicion.may_be_lost()) node.suspicion.originate_at(node.serial);
  if (node_of(value).suspicion.may_lack_write()) node.suspicion.add_skipped_write();
  return placeholder;
}

/// Answers reads of variables with placeholders, and holds back writes.
class TraceScope : public TransformScope {
 public:
  Tensor read(const Variable& variable) override {
    if (const Tensor* value = written.find(variable)) return *value;
    return value_on_entry(variable);
  }

  void write(const Variable& variable, const Tensor& value) override {
    value_on_entry(variable);
    written.set(variable, value);
  }

  VariableValues placeholders;
  VariableValues written;

 private:
  bool traces() const override { return true; }

  Tensor value_on_entry(const Variable& variable) {
    const Tensor& stored = VariableAccess::state(variable).value;
    // A variable that the function made from its own values is a local one, and no input.
    if (node_of(stored).traced) return stored;
    // One that it made from sizes alone outlives the call, with the sizes that it has now.
    if (node_of(stored).symbols) node_of(stored).symbols->pin_all();
    if (placeholders.find(variable) == nullptr)
      placeholders.set(variable, stand_in_for(stored, stored.shape()));
    return *placeholders.find(variable);
  }
};

/// The tensors from outside the function that its outputs depend on. They are run here, once.
Tensors capture(const compiler::Computation& computation, std::uint64_t first_serial) {
  const auto is_from_outside = [&](const Node& node) {
    return node.buffer || (node.serial < first_serial && !node.inputs.empty() && !node.traced);
  };
  std::unordered_set<const Node*> own_inputs;
  for (const Tensor& input : computation.inputs) own_inputs.insert(&node_of(input));
  Tensors captured;
  for (const Tensor& tensor : topological_order(computation.outputs, is_from_outside)) {
    const Node& node = node_of(tensor);
    if (node.op == Op::Placeholder && !own_inputs.contains(&node)) {
      throw UsageError(
          "compile: the function uses a tensor that escaped from another trace; keep what must "
          "outlive a call in a Variable");
    }
    if (is_from_outside(node)) captured.push_back(tensor);
  }
  return captured;
}

Device only_device(const Tensors& outputs) {
  if (outputs.empty()) return default_device();
  for (const Tensor& output : outputs) {
    if (output.device() == outputs[0].device()) continue;
    throw UsageError(text("compile: the function computes on both {} and {}; compile one for each",
                          outputs[0].device().id(), output.device().id()));
  }
  return outputs[0].device();
}

/// `node_of` with no test, for the loops of each replay.
const Node& known_node(const Tensor& defined) { return *TensorAccess::pointer(defined); }

/// Whether nothing but this handle can see the buffer.
bool is_exclusive(const Tensor& value) {
  const std::shared_ptr<Buffer>& buffer = known_node(value).buffer;
  return TensorAccess::pointer(value).use_count() == 1 && buffer.use_count() == 1 &&
         !buffer->is_borrowed();
}

std::shared_ptr<Buffer> copy_of_buffer(const Node& node) {
  Backend& backend = DeviceAccess::backend(node.device);
  const std::uint64_t size_bytes = node.buffer->size_bytes();
  std::shared_ptr<Buffer> copy = backend.allocate(size_bytes);
  if (size_bytes > 0) backend.copy({node.buffer.get()}, {copy.get()}, size_bytes);
  copy->doubts = node.buffer->doubts;
  return copy;
}

/// Makes sure that nothing but the variable can see its buffer, which is about to be overwritten.
void make_exclusive(Tensor& value) {
  const Node& node = known_node(value);
  const bool is_own = is_exclusive(value);
  // The node must stop being, say, the constant that it began as.
  if (is_own && node.op == Op::Data) return;
  value =
      make_data(is_own ? node.buffer : copy_of_buffer(node), node.shape, node.dtype, node.device);
}

bool may_stop_step(const Tensor& tensor) { return known_node(tensor).suspicion.may_stop_step(); }

/// A variable that began as a checked value is looked at once, so that no step has to ask again.
void clear_suspicion(Tensor& value) {
  const Node& node = node_of(value);
  Ledger::of(DeviceAccess::backend(node.device)).require_sound(*node.buffer);
  value = make_data(node.buffer, node.shape, node.dtype, node.device);
}

}  // namespace

std::int64_t Trace::program_count() { return programs_made; }

Trace::Trace(const Function& function, const Tensors& arguments, const CompileOptions& options,
             std::shared_ptr<Symbols> symbols, std::span<const Size> lengths,
             std::span<const std::size_t> donated)
    : symbols_(std::move(symbols)), donated_(donated.begin(), donated.end()), options_(options) {
  const Symbols::Scope open(symbols_.get());
  const std::uint64_t first_serial = next_serial();
  compiler::Computation computation;
  for (const Tensor& argument : arguments) {
    Shape shape = argument.shape();
    if (symbols_) {
      shape.assign(lengths.begin(), lengths.begin() + argument.ndim());
      lengths = lengths.subspan(shape.size());
    }
    computation.inputs.push_back(stand_in_for(argument, shape));
  }
  {
    TraceScope scope;
    computation.outputs = function(computation.inputs);
    result_count_ = computation.outputs.size();
    for (const std::size_t index : donated) {
      computation.overwritten_inputs.push_back(static_cast<int>(index));
    }
    variables_ = scope.placeholders.variables();
    for (const Variable& variable : variables_) {
      const Tensor& before = *scope.placeholders.find(variable);
      const Tensor* after = scope.written.find(variable);
      if (after != nullptr && !same_node(before, *after)) {
        computation.outputs.push_back(*after);
        computation.overwritten_inputs.push_back(static_cast<int>(computation.inputs.size()));
      }
      computation.inputs.push_back(before);
    }
  }
  captured_ = capture(computation, first_serial);
  const bool have_run =
      std::ranges::all_of(captured_, [](const Tensor& x) { return node_of(x).buffer != nullptr; });
  evaluate(captured_);
  // Running the captured tensors may run nodes between them, which are then captured too.
  if (!have_run) captured_ = capture(computation, first_serial);
  computation.inputs.insert(computation.inputs.end(), captured_.begin(), captured_.end());
  computation_ = std::move(computation);
  plan_for(!suspicions_of(arguments).empty());
}

// Variables are sound, as every write to them is guarded.
std::vector<Suspicion> Trace::suspicions_of(const Tensors& arguments) const {
  std::vector<Suspicion> all;
  if (std::ranges::none_of(arguments, may_stop_step) &&
      std::ranges::none_of(captured_, may_stop_step)) {
    return all;
  }
  all.reserve(computation_.inputs.size());
  for (const Tensor& argument : arguments) all.push_back(node_of(argument).suspicion);
  all.resize(all.size() + variables_.size());
  for (const Tensor& tensor : captured_) all.push_back(node_of(tensor).suspicion);
  return all;
}

// Every variable keeps its value if any output has failed a check. Whoever donates an argument
// guards the write to it.
compiler::Computation Trace::as_one_step() const {
  compiler::Computation step = computation_;
  const auto stored = std::span(step.overwritten_inputs).subspan(donated_.size());
  if (stored.empty()) return step;
  const SymbolicScope symbolic;
  const Tensor failed = has_failed(step.outputs, Harm::SkippedStep);
  const Tensor peeked = peek_failed(step.outputs, Harm::SkippedStep);
  const std::size_t first_variable = step.inputs.size() - captured_.size() - variables_.size();
  auto output = step.outputs.end() - std::ssize(stored);
  for (const compiler::BufferId input : stored) {
    const VariableState& state = VariableAccess::state(variables_[input - first_variable]);
    *output = unless_failed(state.reports_skips ? failed : peeked, step.inputs[input], *output);
    ++output;
  }
  return step;
}

CheckedPlan& Trace::plan_for(bool may_fail) {
  std::unique_ptr<CheckedPlan>& plan = plans_[may_fail ? 1 : 0];
  if (!plan) {
    // A function that pins a size is traced for each of its values, and those share kernels.
    const bool specializes = options_.specialize && !(symbols_ && symbols_->has_pins());
    const Tier tier = specializes ? Tier::Specialized : Tier::Generic;
    plan = std::make_unique<CheckedPlan>(as_one_step(), only_device(outputs()),
                                         CheckedPlan::Options{tier, options_.fuse, may_fail});
    ++programs_made;
  }
  inputs_may_fail_ = may_fail;
  return *plan;
}

Backend& Trace::backend() const { return DeviceAccess::backend(only_device(outputs())); }

bool Trace::would_fit() const {
  const Symbols::Scope open(symbols_.get());
  std::uint64_t other_bytes = backend().memory_stats().current_bytes;
  const auto count_as_own = [&](const Tensor& tensor) {
    const std::shared_ptr<Buffer>& buffer = node_of(tensor).buffer;
    if (buffer) other_bytes -= std::min(other_bytes, buffer->size_bytes());
  };
  for (const Variable& variable : variables_) count_as_own(VariableAccess::state(variable).value);
  for (const Tensor& tensor : captured_) count_as_own(tensor);
  const std::uint64_t budget_bytes = backend().budget_bytes();
  return peak_bytes(fit_to_budget(plan().program(), backend(), budget_bytes, other_bytes)) +
             other_bytes <=
         budget_bytes;
}

void Trace::compute_inputs(const Tensors& arguments) {
  Tensors pending;
  const auto require_value = [&](const Tensor& tensor) {
    if (!known_node(tensor).buffer) pending.push_back(tensor);
  };
  for (const Tensor& argument : arguments) require_value(argument);
  const std::size_t pending_arguments = pending.size();
  for (const Variable& variable : variables_) require_value(VariableAccess::state(variable).value);
  // A model that could never train is refused before its weights are made.
  if (pending.size() > pending_arguments) {
    const Symbols::Scope open(symbols_.get());
    const std::uint64_t needed_bytes = peak_bytes(plan().program());
    const std::uint64_t held_bytes = backend().memory_stats().current_bytes;
    if (!backend().has_room(needed_bytes - std::min(needed_bytes, held_bytes))) plan().make_room(0);
  }
  if (pending.empty()) return;
  {
    const Symbols::Scope open(symbols_.get());
    plan().prepare();
  }
  evaluate(pending);
}

Tensors Trace::replay(const Tensors& arguments, EarlyRead* early) {
  const std::vector<Suspicion> suspicions = suspicions_of(arguments);
  compute_inputs(arguments);
  const Symbols::Scope open(symbols_.get());
  CheckedPlan& chosen = plan_for(!suspicions.empty());

  const Plan& chosen_plan = chosen.plan();
  const bool is_in_step = AtomicStep::is_any_open();
  Buffers inputs(computation_.inputs.size());
  for (const std::size_t index : donated_) {
    if (!is_exclusive(arguments[index])) inputs[index] = copy_of_buffer(node_of(arguments[index]));
  }
  std::size_t id = 0;
  for (; id < arguments.size(); ++id) {
    if (!inputs[id]) inputs[id] = known_node(arguments[id]).buffer;
  }
  for (const Variable& variable : variables_) {
    Tensor& value = VariableAccess::state(variable).value;
    if (may_stop_step(value)) clear_suspicion(value);
    if (chosen_plan.overwrites(id)) {
      if (is_in_step) AtomicStep::note_write(variable);
      make_exclusive(value);
    }
    inputs[id++] = known_node(value).buffer;
  }
  for (const Tensor& tensor : captured_) inputs[id++] = known_node(tensor).buffer;

  Buffers outputs = chosen.run(std::move(inputs), early);
  chosen.suspect_inputs(suspicions);
  Tensors results;
  results.reserve(result_count_);
  for (std::size_t place = 0; place < result_count_; ++place) {
    const Node& model = node_of(computation_.outputs[place]);
    results.push_back(make_data(std::move(outputs[place]), current_shape(model.shape), model.dtype,
                                model.device));
    chosen.mark_suspicion(place, node_of(results.back()));
  }
  return results;
}

}  // namespace winesap
