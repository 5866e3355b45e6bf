#include "winesap/variable.hpp"

#include "graph/scopes.hpp"
#include "platform/text.hpp"
#include "winesap/error.hpp"

namespace winesap {

Variable::Variable(Tensor initial) {
  VariableState state{{}, initial.shape(), initial.dtype(), initial.device()};
  state.value = std::move(initial);
  state_ = std::make_shared<VariableState>(std::move(state));
}

Tensor Variable::value() const {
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
DType Variable::dtype() const { return state_->dtype; }
Device Variable::device() const { return state_->device; }

bool Variable::requires_grad() const {
  const std::scoped_lock lock(graph_mutex());
  return state_->requires_grad;
}

void Variable::set_requires_grad(bool value) const {
  const std::scoped_lock lock(graph_mutex());
  state_->requires_grad = value;
}

}  // namespace winesap
