#include "winesap/variable.hpp"

#include "graph/guards.hpp"
#include "graph/scopes.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"

namespace winesap {
namespace {

/// A trace holds the graph lock.
void guard_handle(const Variable& variable) {
  const std::shared_ptr<VariableState>& state = VariableAccess::pointer(variable);
  if (Guards::recording() == nullptr || !state) return;
  state->traced_handles.insert(&variable);
  guard(state, &VariableState::revision);
}

}  // namespace

Variable::Variable(Tensor initial) {
  VariableState state{{}, initial.shape(), initial.dtype(), initial.device()};
  state.value = std::move(initial);
  state_ = std::make_shared<VariableState>(std::move(state));
  note_local(state_.get());
}

Variable::Variable(const Variable& other) : state_(other.state_) { guard_handle(other); }

Variable& Variable::operator=(Variable other) noexcept {
  // What a traced function assigns to is a name of its own.
  if (state_ && state_ != other.state_ && Guards::recording() == nullptr) {
    const std::scoped_lock lock(graph_mutex());
    if (state_->traced_handles.erase(this) != 0) {
      ++state_->revision;
      note_change();
    }
  }
  state_ = std::move(other.state_);
  return *this;
}

Tensor Variable::value() const {
  guard_handle(*this);
  if (TransformScope* scope = TransformScope::innermost()) return scope->read(*this);
  return TransformScope().read(*this);
}

void Variable::assign(const Tensor& value) const {
  if (value.shape() != shape()) {
    throw ShapeError(text("assign: the variable has shape {}, but the value has {}",
                          to_string(shape()), to_string(value.shape())));
  }
  if (value.dtype() != dtype()) {
    throw TypeError(text("assign: the variable is {}, but the value is {}; convert it with astype",
                         to_string(dtype()), to_string(value.dtype())));
  }
  if (value.device() != device()) {
    throw UsageError(text("assign: the variable is on {}, but the value on {}; use Tensor::to",
                          device().id(), value.device().id()));
  }
  if (TransformScope* scope = TransformScope::innermost()) {
    scope->write(*this, value);
  } else {
    TransformScope().write(*this, value);
  }
}

const Shape& Variable::shape() const { return state_->shape; }

DType Variable::dtype() const {
  guard_handle(*this);
  return state_->dtype;
}

Device Variable::device() const {
  guard_handle(*this);
  return state_->device;
}

bool Variable::requires_grad() const {
  const std::scoped_lock lock(graph_mutex());
  guard_handle(*this);
  guard(state_, &VariableState::requires_grad);
  return state_->requires_grad;
}

void Variable::set_requires_grad(bool value) const {
  const std::scoped_lock lock(graph_mutex());
  set_guarded(state_, &VariableState::requires_grad, value);
}

}  // namespace winesap
