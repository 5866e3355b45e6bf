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

Tensor BodyScope::read(const Variable& variable) {
  const Tensor* value = values.find(variable);
  return value != nullptr ? *value : TransformScope::read(variable);
}

void BodyScope::write(const Variable& variable, const Tensor& value) {
  values.set(variable, value);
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
  for (const std::shared_ptr<CustomVjp>& custom : expiring_) custom->rule = nullptr;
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
}

int GradientScope::depth() { return open_gradients; }

void GradientScope::keep_alive(const Tensors& tensors) {
  if (outermost_gradient == nullptr) return;
  Tensors& alive = outermost_gradient->alive_;
  alive.insert(alive.end(), tensors.begin(), tensors.end());
}

void GradientScope::expire_later(std::shared_ptr<CustomVjp> custom) {
  outermost_gradient->expiring_.push_back(std::move(custom));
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
