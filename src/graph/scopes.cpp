#include "graph/scopes.hpp"

#include "graph/gradient_sources.hpp"
#include "graph/stored_values.hpp"
#include "winesap/ops/elementwise.hpp"

namespace winesap {
namespace {

thread_local TransformScope* innermost_scope = nullptr;
thread_local const Tensor* innermost_condition = nullptr;
thread_local GradientScope* outermost_gradient = nullptr;
thread_local int open_gradients = 0;

}  // namespace

const Tensor* VariableValues::find(const Variable& variable) const {
  const auto found = values_.find(&VariableAccess::state(variable));
  return found == values_.end() ? nullptr : &found->second;
}

void VariableValues::set(const Variable& variable, Tensor value) {
  if (values_.insert_or_assign(&VariableAccess::state(variable), std::move(value)).second) {
    order_.push_back(variable);
  }
}

TransformScope::TransformScope() : outer_(innermost_scope) { innermost_scope = this; }
TransformScope::~TransformScope() { innermost_scope = outer_; }
TransformScope* TransformScope::innermost() { return innermost_scope; }

bool TransformScope::is_tracing() {
  const TransformScope* scope = innermost_scope;
  while (scope != nullptr && !scope->traces()) scope = scope->outer_;
  return scope != nullptr;
}

Tensor TransformScope::read(const Variable& variable) {
  if (outer_ != nullptr) return outer_->read(variable);
  const std::scoped_lock lock(graph_mutex());
  return VariableAccess::state(variable).value;
}

void TransformScope::write(const Variable& variable, const Tensor& value) {
  if (outer_ != nullptr) {
    outer_->write(variable, value);
  } else {
    store_value(variable, value);
  }
}

BranchScope::BranchScope(const Tensor& taken, VariableValues& writes)
    : writes_(writes),
      condition_(innermost_condition == nullptr ? taken : *innermost_condition & taken),
      outer_condition_(innermost_condition) {
  innermost_condition = &condition_;
}

BranchScope::~BranchScope() { innermost_condition = outer_condition_; }

Tensor BranchScope::active_condition() {
  return innermost_condition == nullptr ? Tensor() : *innermost_condition;
}

Tensor BranchScope::read(const Variable& variable) {
  const Tensor* written = writes_.find(variable);
  return written != nullptr ? *written : TransformScope::read(variable);
}

void BranchScope::write(const Variable& variable, const Tensor& value) {
  writes_.set(variable, value);
}

GradientScope::GradientScope() : first_serial_(next_serial()) {
  if (outermost_gradient == nullptr) outermost_gradient = this;
  ++open_gradients;
}

GradientScope::~GradientScope() {
  --open_gradients;
  forget_closed_gradient_sources();
  if (outermost_gradient != this) return;
  outermost_gradient = nullptr;
  const std::scoped_lock lock(graph_mutex());
  for (const Tensor& tensor : kept_) release_inputs(tensor);
}

bool GradientScope::covers(const Node& node) {
  return outermost_gradient != nullptr && node.serial >= outermost_gradient->first_serial_;
}

void GradientScope::release_inputs(const Tensor& tensor) {
  Node& node = node_of(tensor);
  if (covers(node)) {
    outermost_gradient->kept_.push_back(tensor);
    return;
  }
  node.inputs.clear();
  node.condition = {};
}

int GradientScope::depth() { return open_gradients; }

void GradientScope::add_custom_derivative(CustomDerivative derivative) {
  const auto shared = std::make_shared<const CustomDerivative>(std::move(derivative));
  for (const Tensor& output : shared->outputs) {
    outermost_gradient->custom_derivatives_.emplace(&node_of(output), shared);
  }
}

const CustomDerivative* GradientScope::custom_derivative(const Node& node) {
  if (outermost_gradient == nullptr || node.op != Op::Identity) return nullptr;
  const auto& known = outermost_gradient->custom_derivatives_;
  const auto found = known.find(&node);
  return found == known.end() ? nullptr : found->second.get();
}

Tensor GradientScope::read(const Variable& variable) {
  const Tensor* alias = aliases_.find(variable);
  return alias != nullptr ? *alias : TransformScope::read(variable);
}

void GradientScope::write(const Variable& variable, const Tensor& value) {
  if (aliases_.find(variable) != nullptr) aliases_.set(variable, value);
  TransformScope::write(variable, value);
}

}  // namespace winesap
