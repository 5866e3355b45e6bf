/// The update rules. Each is one elementwise expression of the gradient, so the compiler can apply
/// it where the gradient is computed. What all elements share is computed once, as scalars.
#include "nn/state.hpp"
#include "ops/common.hpp"
#include "optim/optimizer_state.hpp"
#include "optim/update_rules.hpp"
#include "winesap/error.hpp"
#include "winesap/ops.hpp"

namespace winesap::optim {
namespace {

using nn::assign_converted;
using Range = OptimizerState::Range;

void add_betas(OptimizerState& state, const std::pair<double, double>& betas) {
  state.add_option("beta1", betas.first, Range::ProperFraction);
  state.add_option("beta2", betas.second, Range::ProperFraction);
}

/// OneCycleLR turns it on. It is the optimizer's, so that a saved run goes on as it began.
void allow_cycled_momentum(OptimizerState& state) {
  state.add_option("cycle_momentum", 0, Range::Fraction);
}

Tensor value_in(const Variables& slot, std::size_t index, bool is_used) {
  return is_used ? slot[index].value() : Tensor();
}

}  // namespace

SGD::SGD(Variables parameters, const SGDOptions& options)
    : Optimizer(std::move(parameters), options.lr) {
  OptimizerState& state = OptimizerAccess::state(*this);
  state.add_option("dampening", options.dampening);
  state.add_option("weight_decay", options.weight_decay);
  if (options.nesterov && (options.momentum <= 0 || options.dampening != 0)) {
    throw UsageError("optimizer: nesterov needs a positive momentum and no dampening");
  }
  state.add_option("momentum", options.momentum);
  state.add_option("nesterov", options.nesterov ? 1 : 0, Range::Flag);
  allow_cycled_momentum(state);
  state.add_slot("momentum_buffer", 0, "momentum");
  state.count_only_with("momentum");
}

void SGD::update(const Tensors& gradients) const {
  OptimizerState& state = OptimizerAccess::state(*this);
  const SGDRule rule{lr().value(), state.hyperparameter("weight_decay"),
                     state.hyperparameter("momentum"), state.flag("nesterov")};
  const Hyperparameter dampening = state.hyperparameter("dampening");
  const bool has_momentum = !rule.momentum.is_always_zero();
  const Variables& buffers = state.slot("momentum_buffer");
  // The first gradient starts the buffer undamped.
  const std::vector<Tensors> intakes = state.map_counts(gradients, [&](const Tensor& count) {
    if (dampening.is_always_zero()) return Tensors{};
    return Tensors{where(count > 1, dampening.complement(), ones_like(rule.rate))};
  });
  for (std::size_t i = 0; i < gradients.size(); ++i) {
    if (!gradients[i].defined()) continue;
    const SGDRule::State next =
        rule.next({parameters()[i].value(), value_in(buffers, i, has_momentum)}, gradients[i],
                  intakes[i].empty() ? Tensor() : intakes[i][0]);
    if (has_momentum) assign_converted(buffers[i], next.momentum_buffer);
    assign_converted(parameters()[i], next.weight);
  }
}

Adam::Adam(Variables parameters, const AdamOptions& options)
    : Optimizer(std::move(parameters), options.lr) {
  OptimizerState& state = OptimizerAccess::state(*this);
  add_betas(state, options.betas);
  state.add_option("eps", options.eps);
  state.add_option("weight_decay", options.weight_decay);
  state.add_option("amsgrad", options.amsgrad ? 1 : 0, Range::Flag);
  state.add_option("decoupled_weight_decay", options.decoupled_weight_decay ? 1 : 0, Range::Flag);
  allow_cycled_momentum(state);
  state.add_slot("exp_avg");
  state.add_slot("exp_avg_sq");
  state.add_slot("max_exp_avg_sq", 0, "amsgrad");
}

void Adam::update(const Tensors& gradients) const {
  OptimizerState& state = OptimizerAccess::state(*this);
  const AdamRule rule({lr().value(), state.hyperparameter("beta1"), state.hyperparameter("beta2"),
                       state.hyperparameter("eps"), state.hyperparameter("weight_decay"),
                       state.flag("decoupled_weight_decay")});
  const bool amsgrad = state.flag("amsgrad");
  const Variables& means = state.slot("exp_avg");
  const Variables& squares = state.slot("exp_avg_sq");
  const Variables& largest_squares = state.slot("max_exp_avg_sq");
  const std::vector<Tensors> scalars = state.map_counts(
      gradients, [&](const Tensor& count) { return rule.corrected_scalars(count); });
  for (std::size_t i = 0; i < gradients.size(); ++i) {
    if (!gradients[i].defined()) continue;
    const AdamRule::State next =
        rule.next({parameters()[i].value(), means[i].value(), squares[i].value(),
                   value_in(largest_squares, i, amsgrad)},
                  gradients[i], scalars[i]);
    assign_converted(means[i], next.exp_avg);
    assign_converted(squares[i], next.exp_avg_sq);
    if (amsgrad) assign_converted(largest_squares[i], next.max_exp_avg_sq);
    assign_converted(parameters()[i], next.weight);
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
    : Optimizer(std::move(parameters), options.lr) {
  OptimizerState& state = OptimizerAccess::state(*this);
  state.add_option("alpha", options.alpha, Range::Fraction);
  state.add_option("eps", options.eps);
  state.add_option("weight_decay", options.weight_decay);
  state.add_option("momentum", options.momentum);
  state.add_option("centered", options.centered ? 1 : 0, Range::Flag);
  allow_cycled_momentum(state);
  state.add_slot("square_avg");
  state.add_slot("grad_avg", 0, "centered");
  state.add_slot("momentum_buffer", 0, "momentum");
}

void RMSprop::update(const Tensors& gradients) const {
  OptimizerState& state = OptimizerAccess::state(*this);
  const Tensor rate = lr().value();
  const Hyperparameter alpha = state.hyperparameter("alpha");
  const Hyperparameter eps = state.hyperparameter("eps");
  const Hyperparameter decay = state.hyperparameter("weight_decay");
  const Hyperparameter momentum = state.hyperparameter("momentum");
  const bool centered = state.flag("centered");
  const Variables& squares = state.slot("square_avg");
  const Variables& means = state.slot("grad_avg");
  const Variables& buffers = state.slot("momentum_buffer");
  const Operand intake = alpha.complement();
  const auto blend = [&](const Variable& average, const Tensor& latest) {
    assign_converted(average, average.value() * alpha.value() + latest * intake);
    return average.value();
  };
  for (std::size_t i = 0; i < gradients.size(); ++i) {
    if (!gradients[i].defined()) continue;
    const Tensor weight = parameters()[i].value();
    const Tensor gradient = with_decay(gradients[i], weight, decay);
    Tensor spread = blend(squares[i], square(gradient));
    // Rounding can take the variance of a steady gradient below zero.
    if (centered) spread = maximum(spread - square(blend(means[i], gradient)), 0);
    Tensor direction = quick_divide(gradient, sqrt(spread) + eps.value());
    if (!momentum.is_always_zero()) {
      const Tensor before = buffers[i].value();
      direction = before * momentum.value() + direction;
      assign_converted(buffers[i], momentum.unless_zero(direction, before));
    }
    assign_converted(parameters()[i], weight - direction * rate);
  }
}

Adagrad::Adagrad(Variables parameters, const AdagradOptions& options)
    : Optimizer(std::move(parameters), options.lr) {
  OptimizerState& state = OptimizerAccess::state(*this);
  state.add_option("lr_decay", options.lr_decay);
  state.add_option("weight_decay", options.weight_decay);
  state.add_option("initial_accumulator_value", options.initial_accumulator_value);
  state.add_option("eps", options.eps);
  state.add_slot("sum", options.initial_accumulator_value);
}

void Adagrad::update(const Tensors& gradients) const {
  OptimizerState& state = OptimizerAccess::state(*this);
  const Hyperparameter eps = state.hyperparameter("eps");
  const Hyperparameter decay = state.hyperparameter("weight_decay");
  const Variables& sums = state.slot("sum");
  const std::vector<Tensors> rates = state.map_counts(gradients, [&](const Tensor& count) {
    const Tensor earlier_steps = astype(count - 1, lr().dtype());
    return Tensors{lr().value() / (1 + earlier_steps * state.hyperparameter("lr_decay").value())};
  });
  for (std::size_t i = 0; i < gradients.size(); ++i) {
    if (!gradients[i].defined()) continue;
    const Tensor weight = parameters()[i].value();
    const Tensor gradient = with_decay(gradients[i], weight, decay);
    const Tensor total = sums[i].value() + square(gradient);
    assign_converted(sums[i], total);
    assign_converted(parameters()[i],
                     weight - rates[i][0] * quick_divide(gradient, sqrt(total) + eps.value()));
  }
}

Lion::Lion(Variables parameters, const LionOptions& options)
    : Optimizer(std::move(parameters), options.lr) {
  OptimizerState& state = OptimizerAccess::state(*this);
  add_betas(state, options.betas);
  state.add_option("weight_decay", options.weight_decay);
  allow_cycled_momentum(state);
  state.add_slot("exp_avg");
}

void Lion::update(const Tensors& gradients) const {
  OptimizerState& state = OptimizerAccess::state(*this);
  const Hyperparameter beta1 = state.hyperparameter("beta1");
  const Hyperparameter beta2 = state.hyperparameter("beta2");
  const Hyperparameter decay = state.hyperparameter("weight_decay");
  const Variables& means = state.slot("exp_avg");
  const Tensor rate = lr().value();
  const Tensor shrinkage = 1 - rate * decay.value();
  for (std::size_t i = 0; i < gradients.size(); ++i) {
    if (!gradients[i].defined()) continue;
    const Tensor momentum = means[i].value();
    const auto mixed = [&](const Hyperparameter& beta) {
      return momentum * beta.value() + gradients[i] * beta.complement();
    };
    Tensor weight = parameters()[i].value();
    if (!decay.is_always_zero()) weight = weight * shrinkage;
    assign_converted(parameters()[i], weight - sign(mixed(beta1)) * rate);
    assign_converted(means[i], mixed(beta2));
  }
}

}  // namespace winesap::optim
