/// The optimizers. Each update is one elementwise expression of the gradient, so the compiler
/// can apply it where the gradient is computed. What all elements share is computed once, as
/// scalars.
#include <algorithm>
#include <cmath>
#include <string_view>

#include "nn/options.hpp"
#include "nn/state.hpp"
#include "platform/text.hpp"
#include "winesap/autodiff.hpp"
#include "winesap/error.hpp"
#include "winesap/ops.hpp"
#include "winesap/optim.hpp"

namespace winesap::optim {
namespace {

using nn::assign_converted;

void check_setting(std::string_view name, double value) {
  nn::not_negative("optimizer", name, value);
}

void check_betas(const std::pair<double, double>& betas) {
  nn::proper_fraction("optimizer", "each of betas", betas.first);
  nn::proper_fraction("optimizer", "each of betas", betas.second);
}

Tensor with_decay(const Tensor& gradient, const Tensor& weight, double weight_decay) {
  return weight_decay == 0 ? gradient : gradient + weight * weight_decay;
}

Variables checked_parameters(Variables parameters) {
  if (parameters.empty()) throw UsageError("optimizer: there are no parameters to train");
  for (auto parameter = parameters.begin(); parameter != parameters.end(); ++parameter) {
    const auto position = parameter - parameters.begin();
    if (!is_floating(parameter->dtype())) {
      throw TypeError(text("optimizer: parameter {} is {}, which has no gradient", position,
                           to_string(parameter->dtype())));
    }
    if (parameter->device() != parameters.front().device()) {
      throw UsageError(
          text("optimizer: the parameters are on both {} and {}; use an optimizer for each",
               parameters.front().device().id(), parameter->device().id()));
    }
    if (std::find(parameters.begin(), parameter, *parameter) != parameter) {
      throw UsageError(text("optimizer: parameter {} is listed twice", position));
    }
  }
  return parameters;
}

Tensor rate_for(const Variables& parameters, double lr) {
  const DeviceScope scope(parameters.front().device());
  const bool wide = std::ranges::any_of(
      parameters, [](const Variable& parameter) { return parameter.dtype() == DType::Float64; });
  check_setting("lr", lr);
  return wide ? Tensor::from<double>({lr}, {}) : Tensor::from<float>({static_cast<float>(lr)}, {});
}

/// 1 - beta^step, without the cancellation that costs float32 four digits at beta = 0.999.
Tensor bias_correction(double beta, const Tensor& step) {
  return beta == 0 ? ones_like(step) : -expm1(step * std::log(beta));
}

}  // namespace

Optimizer::Optimizer(Variables parameters, double lr)
    : parameters_(checked_parameters(std::move(parameters))),
      lr_(rate_for(parameters_, lr)),
      initial_lr_(lr_.value()),
      steps_(nn::upload_zeros({}, DType::Int64, lr_.device())),
      state_{{"lr", lr_}, {"step", steps_}} {}

Variables Optimizer::register_state(const std::string& name, double initial) {
  Variables variables;
  for (const Variable& parameter : parameters_) {
    const DeviceScope scope(parameter.device());
    // Squared gradients vanish in 16 bits, so state is at least float32.
    const Variable state(
        full(parameter.shape(), initial, promote_types(parameter.dtype(), DType::Float32)));
    state_.emplace_back(text("{}.{}", variables.size(), name), state);
    variables.push_back(state);
  }
  return variables;
}

void Optimizer::step(const Tensors& gradients) const {
  if (gradients.size() != parameters_.size()) {
    throw UsageError(
        text("optimizer: {} gradients for {} parameters", gradients.size(), parameters_.size()));
  }
  Tensors widened(gradients.size());
  for (std::size_t i = 0; i < gradients.size(); ++i) {
    const Variable& parameter = parameters_[i];
    if (!gradients[i].defined() || !parameter.requires_grad()) continue;
    if (gradients[i].shape() != parameter.shape()) {
      throw ShapeError(text("optimizer: gradient {} has shape {}, and its parameter {}", i,
                            to_string(gradients[i].shape()), to_string(parameter.shape())));
    }
    if (gradients[i].device() != parameter.device()) {
      throw UsageError(text("optimizer: gradient {} is on {}, and its parameter on {}", i,
                            gradients[i].device().id(), parameter.device().id()));
    }
    widened[i] = astype(gradients[i], promote_types(parameter.dtype(), DType::Float32));
  }
  steps_.assign(steps_.value() + 1);
  update(widened);
}

Tensor Optimizer::step(const std::function<Tensor()>& loss) const {
  ValueAndGradients result = differentiate(loss);
  step(result.gradients);
  return std::move(result.value);
}

ValueAndGradients Optimizer::differentiate(const std::function<Tensor()>& loss) const {
  Variables trained = parameters_;
  std::erase_if(trained, [](const Variable& parameter) { return !parameter.requires_grad(); });
  if (trained.empty()) {
    throw UsageError("optimizer: every parameter is frozen; set requires_grad on those to train");
  }
  const ValueAndGradients found = value_and_grad(loss, trained);
  Tensors gradients;
  std::size_t next = 0;
  for (const Variable& parameter : parameters_) {
    const bool is_trained = next < trained.size() && parameter == trained[next];
    gradients.push_back(is_trained ? found.gradients[next++] : Tensor());
  }
  return {found.value, gradients};
}

void Optimizer::set_lr(double lr) const {
  lr_.assign(rate_for(parameters_, lr));
  initial_lr_.assign(lr_.value());
}

nn::StateDict Optimizer::state_dict() const { return nn::read_state(state_); }

void Optimizer::load_state_dict(const nn::StateDict& state) const {
  nn::write_state(state_, state);
}

SGD::SGD(Variables parameters, const SGDOptions& options)
    : Optimizer(std::move(parameters), options.lr), options_(options) {
  check_setting("dampening", options.dampening);
  check_setting("weight_decay", options.weight_decay);
  if (options.nesterov && (options.momentum <= 0 || options.dampening != 0)) {
    throw UsageError("optimizer: nesterov needs a positive momentum and no dampening");
  }
  check_setting("momentum", options.momentum);
  if (options.momentum > 0) momentum_buffers_ = register_state("momentum_buffer");
}

void SGD::update(const Tensors& gradients) const {
  const Tensor rate = lr().value();
  // The first gradient starts the buffer undamped.
  const Tensor intake = options_.dampening == 0
                            ? Tensor()
                            : where(steps().value() > 1, 1 - options_.dampening, ones_like(rate));
  for (std::size_t i = 0; i < gradients.size(); ++i) {
    if (!gradients[i].defined()) continue;
    const Tensor weight = parameters()[i].value();
    Tensor direction = with_decay(gradients[i], weight, options_.weight_decay);
    if (options_.momentum != 0) {
      const Tensor velocity = momentum_buffers_[i].value() * options_.momentum +
                              (intake.defined() ? direction * intake : direction);
      assign_converted(momentum_buffers_[i], velocity);
      direction = options_.nesterov ? direction + velocity * options_.momentum : velocity;
    }
    assign_converted(parameters()[i], weight - direction * rate);
  }
}

Adam::Adam(Variables parameters, const AdamOptions& options)
    : Optimizer(std::move(parameters), options.lr),
      options_(options),
      means_(register_state("exp_avg")),
      squares_(register_state("exp_avg_sq")) {
  check_betas(options.betas);
  check_setting("eps", options.eps);
  check_setting("weight_decay", options.weight_decay);
  if (options.amsgrad) largest_squares_ = register_state("max_exp_avg_sq");
}

void Adam::update(const Tensors& gradients) const {
  const auto [mean_beta, square_beta] = options_.betas;
  const double decay = options_.weight_decay;
  const Tensor rate = lr().value();
  const Tensor step_number = astype(steps().value(), rate.dtype());
  // Both bias corrections move into these two, which leaves a root and a division an element.
  const Tensor root_correction = sqrt(bias_correction(square_beta, step_number));
  const Tensor step_size = rate * root_correction / bias_correction(mean_beta, step_number);
  const Tensor epsilon = root_correction * options_.eps;
  const Tensor shrinkage = 1 - rate * decay;

  for (std::size_t i = 0; i < gradients.size(); ++i) {
    if (!gradients[i].defined()) continue;
    Tensor weight = parameters()[i].value();
    Tensor gradient = gradients[i];
    if (decay != 0 && options_.decoupled_weight_decay) weight = weight * shrinkage;
    if (decay != 0 && !options_.decoupled_weight_decay) gradient = gradient + weight * decay;

    const Tensor average = means_[i].value() * mean_beta + gradient * (1 - mean_beta);
    Tensor spread = squares_[i].value() * square_beta + gradient * gradient * (1 - square_beta);
    assign_converted(means_[i], average);
    assign_converted(squares_[i], spread);
    if (options_.amsgrad) {
      spread = maximum(largest_squares_[i].value(), spread);
      assign_converted(largest_squares_[i], spread);
    }
    assign_converted(parameters()[i], weight - step_size * (average / (sqrt(spread) + epsilon)));
  }
}

AdamW::AdamW(Variables parameters, const AdamWOptions& options)
    : Adam(std::move(parameters), {.lr = options.lr,
                                   .betas = options.betas,
                                   .eps = options.eps,
                                   .weight_decay = options.weight_decay,
                                   .amsgrad = options.amsgrad,
                                   .decoupled_weight_decay = true}) {}

RMSprop::RMSprop(Variables parameters, const RMSpropOptions& options)
    : Optimizer(std::move(parameters), options.lr),
      options_(options),
      squares_(register_state("square_avg")) {
  nn::fraction("optimizer", "alpha", options.alpha);
  check_setting("eps", options.eps);
  check_setting("weight_decay", options.weight_decay);
  check_setting("momentum", options.momentum);
  if (options.centered) means_ = register_state("grad_avg");
  if (options.momentum > 0) momentum_buffers_ = register_state("momentum_buffer");
}

void RMSprop::update(const Tensors& gradients) const {
  const Tensor rate = lr().value();
  const auto blend = [&](const Variable& average, const Tensor& latest) {
    assign_converted(average, average.value() * options_.alpha + latest * (1 - options_.alpha));
    return average.value();
  };
  for (std::size_t i = 0; i < gradients.size(); ++i) {
    if (!gradients[i].defined()) continue;
    const Tensor weight = parameters()[i].value();
    const Tensor gradient = with_decay(gradients[i], weight, options_.weight_decay);
    Tensor spread = blend(squares_[i], square(gradient));
    // Rounding can take the variance of a steady gradient below zero.
    if (options_.centered) spread = maximum(spread - square(blend(means_[i], gradient)), 0);
    Tensor direction = gradient / (sqrt(spread) + options_.eps);
    if (options_.momentum > 0) {
      direction = momentum_buffers_[i].value() * options_.momentum + direction;
      assign_converted(momentum_buffers_[i], direction);
    }
    assign_converted(parameters()[i], weight - direction * rate);
  }
}

Adagrad::Adagrad(Variables parameters, const AdagradOptions& options)
    : Optimizer(std::move(parameters), options.lr),
      options_(options),
      sums_(register_state("sum", options.initial_accumulator_value)) {
  check_setting("lr_decay", options.lr_decay);
  check_setting("weight_decay", options.weight_decay);
  check_setting("initial_accumulator_value", options.initial_accumulator_value);
  check_setting("eps", options.eps);
}

void Adagrad::update(const Tensors& gradients) const {
  const Tensor earlier_steps = astype(steps().value() - 1, lr().dtype());
  const Tensor rate = lr().value() / (1 + earlier_steps * options_.lr_decay);
  for (std::size_t i = 0; i < gradients.size(); ++i) {
    if (!gradients[i].defined()) continue;
    const Tensor weight = parameters()[i].value();
    const Tensor gradient = with_decay(gradients[i], weight, options_.weight_decay);
    const Tensor total = sums_[i].value() + square(gradient);
    assign_converted(sums_[i], total);
    assign_converted(parameters()[i], weight - rate * (gradient / (sqrt(total) + options_.eps)));
  }
}

Lion::Lion(Variables parameters, const LionOptions& options)
    : Optimizer(std::move(parameters), options.lr),
      options_(options),
      means_(register_state("exp_avg")) {
  check_betas(options.betas);
  check_setting("weight_decay", options.weight_decay);
}

void Lion::update(const Tensors& gradients) const {
  const Tensor rate = lr().value();
  const Tensor shrinkage = 1 - rate * options_.weight_decay;
  for (std::size_t i = 0; i < gradients.size(); ++i) {
    if (!gradients[i].defined()) continue;
    const Tensor momentum = means_[i].value();
    const auto mixed = [&](double beta) { return momentum * beta + gradients[i] * (1 - beta); };
    Tensor weight = parameters()[i].value();
    if (options_.weight_decay != 0) weight = weight * shrinkage;
    assign_converted(parameters()[i], weight - sign(mixed(options_.betas.first)) * rate);
    assign_converted(means_[i], mixed(options_.betas.second));
  }
}

}  // namespace winesap::optim
