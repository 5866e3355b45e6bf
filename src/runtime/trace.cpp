#include "runtime/trace.hpp"

#include <unordered_set>
#include <utility>

#include "graph/scopes.hpp"
#include "graph/walk.hpp"
#include "platform/text.hpp"
#include "runtime/budget.hpp"
#include "runtime/guard_state.hpp"
#include "winesap/error.hpp"

namespace winesap {
namespace {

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
    if (placeholders.find(variable) == nullptr)
      placeholders.set(variable, make_placeholder(stored));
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

/// Makes sure that nothing but the variable can see its buffer, which is about to be overwritten.
void make_exclusive(Tensor& value) {
  const Node& node = node_of(value);
  if (TensorAccess::pointer(value).use_count() == 1 && node.buffer.use_count() == 1 &&
      !node.buffer->is_borrowed()) {
    if (node.op == Op::Data) return;
    // The node must stop being, say, the constant that it began as.
    value = make_data(node.buffer, node.shape, node.dtype, node.device);
    return;
  }
  Backend& backend = DeviceAccess::backend(node.device);
  const std::uint64_t size_bytes = node.buffer->size_bytes();
  std::shared_ptr<Buffer> copy = backend.allocate(size_bytes);
  if (size_bytes > 0) backend.copy({node.buffer.get()}, {copy.get()}, size_bytes);
  value = make_data(std::move(copy), node.shape, node.dtype, node.device);
}

}  // namespace

Trace::Trace(const Function& function, const Tensors& arguments, const CompileOptions& options) {
  const std::uint64_t first_serial = next_serial();
  compiler::Computation computation;
  for (const Tensor& argument : arguments) computation.inputs.push_back(make_placeholder(argument));
  {
    TraceScope scope;
    computation.outputs = function(computation.inputs);
    result_count_ = computation.outputs.size();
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
  // Running the captured tensors may run nodes between them, which are then captured too.
  evaluate(capture(computation, first_serial));
  captured_ = capture(computation, first_serial);
  computation.inputs.insert(computation.inputs.end(), captured_.begin(), captured_.end());
  if (wants_state_guard()) guard_state(computation);
  outputs_ = computation.outputs;
  const Tier tier = options.specialize ? Tier::Specialized : Tier::Generic;
  plan_ = std::make_unique<Plan>(computation, only_device(outputs_), tier, options.fuse);
}

Backend& Trace::backend() const { return DeviceAccess::backend(only_device(outputs_)); }

bool Trace::would_fit() const {
  std::uint64_t other_bytes = backend().memory_stats().current_bytes;
  const auto count_as_own = [&](const Tensor& tensor) {
    const std::shared_ptr<Buffer>& buffer = node_of(tensor).buffer;
    if (buffer) other_bytes -= std::min(other_bytes, buffer->size_bytes());
  };
  for (const Variable& variable : variables_) count_as_own(VariableAccess::state(variable).value);
  for (const Tensor& tensor : captured_) count_as_own(tensor);
  const std::uint64_t budget_bytes = backend().budget_bytes();
  return peak_bytes(fit_to_budget(plan_->program(), budget_bytes, other_bytes)) + other_bytes <=
         budget_bytes;
}

Tensors Trace::replay(const Tensors& arguments) {
  Tensors pending;
  const auto require_value = [&](const Tensor& tensor) {
    if (!node_of(tensor).buffer) pending.push_back(tensor);
  };
  for (const Tensor& argument : arguments) require_value(argument);
  const std::size_t pending_arguments = pending.size();
  for (const Variable& variable : variables_) require_value(VariableAccess::state(variable).value);
  // A model that could never train is refused before its weights are made.
  if (pending.size() > pending_arguments) {
    const std::uint64_t needed_bytes = peak_bytes(plan_->program());
    const std::uint64_t held_bytes = backend().memory_stats().current_bytes;
    if (!backend().has_room(needed_bytes - std::min(needed_bytes, held_bytes))) plan_->make_room(0);
  }
  if (!pending.empty()) evaluate(std::exchange(pending, {}));

  const std::vector<compiler::ProgramBuffer>& declared = plan_->program().buffers;
  Buffers inputs;
  inputs.reserve(declared.size());
  for (const Tensor& argument : arguments) inputs.push_back(node_of(argument).buffer);
  for (const Variable& variable : variables_) {
    Tensor& value = VariableAccess::state(variable).value;
    if (declared[inputs.size()].role == compiler::ProgramBuffer::Role::State) make_exclusive(value);
    inputs.push_back(node_of(value).buffer);
  }
  for (const Tensor& tensor : captured_) inputs.push_back(node_of(tensor).buffer);

  Buffers outputs = plan_->run(std::move(inputs));
  Tensors results;
  for (std::size_t place = 0; place < result_count_; ++place) {
    const Node& model = node_of(outputs_[place]);
    results.push_back(make_data(std::move(outputs[place]), model.shape, model.dtype, model.device));
  }
  return results;
}

}  // namespace winesap
