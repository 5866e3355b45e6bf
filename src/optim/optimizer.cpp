/// What all optimizers do around their update rule.
#include <algorithm>
#include <unordered_set>

#include "graph/atomic_step.hpp"
#include "nn/state.hpp"
#include "optim/optimizer_state.hpp"
#include "support/text.hpp"
#include "transforms/backward.hpp"
#include "winesap/error.hpp"
#include "winesap/ops.hpp"

namespace winesap::optim {
namespace {

void require_one_device(const Variables& parameters) {
  const Device first = parameters.front().device();
  for (const Variable& parameter : parameters) {
    if (parameter.device() == first) continue;
    throw UsageError(
        text("optimizer: the parameters are on both {} and {}; move them all to one, or use an "
             "optimizer for each",
             first.id(), parameter.device().id()));
  }
}

Variables checked_parameters(Variables parameters) {
  if (parameters.empty()) throw UsageError("optimizer: there are no parameters to train");
  std::unordered_set<const VariableState*> listed;
  for (auto parameter = parameters.begin(); parameter != parameters.end(); ++parameter) {
    const auto position = parameter - parameters.begin();
    if (!is_floating(parameter->dtype())) {
      throw TypeError(text("optimizer: parameter {} is {}, which has no gradient", position,
                           to_string(parameter->dtype())));
    }
    if (!listed.insert(&VariableAccess::state(*parameter)).second) {
      throw UsageError(text("optimizer: parameter {} is listed twice", position));
    }
  }
  require_one_device(parameters);
  return parameters;
}

Tensor zero_rate_for(const Variables& parameters) {
  const bool wide = std::ranges::any_of(
      parameters, [](const Variable& parameter) { return parameter.dtype() == DType::Float64; });
  return nn::upload_zeros({}, wide ? DType::Float64 : DType::Float32, parameters.front().device());
}

/// In at least float32, and undefined if the parameter is to be left alone.
Tensor checked_gradient(const Tensor& gradient, const Variable& parameter, std::size_t index) {
  if (!has_gradient(gradient) || !parameter.requires_grad()) return {};
  if (gradient.shape() != parameter.shape()) {
    throw ShapeError(text("optimizer: gradient {} has shape {}, and its parameter {}", index,
                          to_string(gradient.shape()), to_string(parameter.shape())));
  }
  if (gradient.device() != parameter.device()) {
    throw UsageError(text("optimizer: gradient {} is on {}, and its parameter on {}", index,
                          gradient.device().id(), parameter.device().id()));
  }
  return astype(gradient, promote_types(parameter.dtype(), DType::Float32));
}

}  // namespace

Optimizer::Optimizer(Variables parameters, double lr)
    : parameters_(checked_parameters(std::move(parameters))),
      lr_(zero_rate_for(parameters_)),
      initial_lr_(lr_.value()),
      steps_(nn::upload_zeros({}, DType::Int64, lr_.device())),
      state_(std::make_shared<OptimizerState>(parameters_, lr_, initial_lr_, steps_)) {
  set_lr(lr);
  state_->add_option("maximize", 0, OptimizerState::Range::Flag);
}

Variables Optimizer::register_state(const std::string& name, double initial) {
  state_->add_slot(name, initial);
  return state_->slot(name);
}

void Optimizer::step(const Tensors& gradients, const Tensors& conditions) const {
  const std::size_t count = parameters_.size();
  if (gradients.size() != count) {
    throw UsageError(text("optimizer: {} gradients for {} parameters", gradients.size(), count));
  }
  const auto is_condition = [](const Tensor& x) {
    return !x.defined() || (x.ndim() == 0 && x.dtype() == DType::Bool);
  };
  if (!conditions.empty() &&
      (conditions.size() != count || !std::ranges::all_of(conditions, is_condition))) {
    throw UsageError(text("optimizer: give no conditions, or {} bool scalars", count));
  }
  const std::scoped_lock lock(graph_mutex());
  require_one_device(parameters_);
  Tensors checked;
  Tensors updates_if = conditions.empty() ? Tensors(count) : conditions;
  for (std::size_t i = 0; i < count; ++i) {
    checked.push_back(checked_gradient(gradients[i], parameters_[i], i));
    if (const Tensor presence = presence_of(gradients[i]); presence.defined())
      updates_if[i] = updates_if[i].defined() ? updates_if[i] & presence : presence;
  }
  AtomicStep whole;
  apply(std::move(checked), updates_if);
  whole.commit();
}

void Optimizer::apply(Tensors gradients, const Tensors& conditions) const {
  struct Undo {
    Tensor condition;
    Variable variable;
    Tensor before;
  };
  state_->count_step(gradients, conditions);
  const bool maximize = state_->flag("maximize");
  std::vector<Undo> undos;
  for (std::size_t i = 0; i < gradients.size(); ++i) {
    if (!gradients[i].defined()) continue;
    if (maximize) gradients[i] = -gradients[i];
    if (!conditions[i].defined()) continue;
    for (const Variable& variable : state_->variables_of(i)) {
      undos.push_back({conditions[i], variable, variable.value()});
    }
  }
  update(gradients);
  for (const auto& [condition, variable, before] : undos) {
    variable.assign(where(condition, variable.value(), before));
  }
}

Tensor Optimizer::step(const std::function<Tensor()>& loss) const {
  AtomicStep whole;
  ValueAndGradients result = differentiate(loss);
  step(result.gradients);
  whole.commit({result.value});
  return std::move(result.value);
}

ValueAndGradients Optimizer::differentiate(const std::function<Tensor()>& loss) const {
  Variables trained;
  std::ranges::copy_if(parameters_, std::back_inserter(trained), &Variable::requires_grad);
  if (trained.empty()) {
    throw UsageError("optimizer: every parameter is frozen; set requires_grad on those to train");
  }
  const ValueAndGradients found = value_and_grad(loss, trained);
  if (std::ranges::none_of(found.gradients, has_gradient)) {
    throw UsageError(
        "optimizer: the loss depends on none of the parameters to train; compute it inside the "
        "function that you give, from the model whose parameters this optimizer has");
  }
  Tensors gradients;
  std::size_t next = 0;
  for (const Variable& parameter : parameters_) {
    const bool is_trained = next < trained.size() && parameter == trained[next];
    gradients.push_back(is_trained ? found.gradients[next++] : Tensor());
  }
  return {found.value, gradients};
}

double Optimizer::option(std::string_view name) const {
  const std::scoped_lock lock(graph_mutex());
  return state_->read_option(name);
}

void Optimizer::set_option(std::string_view name, double value) const {
  const std::scoped_lock lock(graph_mutex());
  state_->set_option(name, value);
}

nn::StateDict Optimizer::state_dict() const {
  const std::scoped_lock lock(graph_mutex());
  return state_->save();
}

void Optimizer::load_state_dict(const nn::StateDict& state) const {
  const std::scoped_lock lock(graph_mutex());
  state_->load(state);
}

}  // namespace winesap::optim
