#include "optim/update_rules.hpp"

#include <cmath>

#include "ops/common.hpp"
#include "winesap/ops.hpp"

namespace winesap::optim {
namespace {

/// 1 - beta^step, without the cancellation that costs float32 four digits at beta = 0.999.
Tensor bias_correction(const Hyperparameter& beta, const Tensor& step) {
  if (beta.is_always_zero()) return ones_like(step);
  if (beta.tensor.defined()) return -expm1(step * log(beta.tensor));
  return -expm1(step * std::log(beta.number));
}

}  // namespace

Tensor with_decay(const Tensor& gradient, const Tensor& weight, const Hyperparameter& decay) {
  return decay.is_always_zero() ? gradient : gradient + weight * decay.value();
}

SGDRule::State SGDRule::next(const State& state, const Tensor& gradient,
                             const Tensor& intake) const {
  const Tensor slope = with_decay(gradient, state.weight, weight_decay);
  if (momentum.is_always_zero()) return {state.weight - slope * rate, {}};
  const Tensor velocity =
      state.momentum_buffer * momentum.value() + (intake.defined() ? slope * intake : slope);
  const Tensor buffer = momentum.unless_zero(velocity, state.momentum_buffer);
  const Tensor direction =
      momentum.unless_zero(nesterov ? slope + velocity * momentum.value() : velocity, slope);
  return {state.weight - direction * rate, buffer};
}

AdamRule::AdamRule(Options options)
    : options_(std::move(options)),
      mean_intake_(options_.beta1.complement()),
      square_intake_(options_.beta2.complement()) {
  if (options_.decoupled_weight_decay && !options_.weight_decay.is_always_zero()) {
    shrinkage_ = 1 - options_.rate * options_.weight_decay.value();
  }
}

Tensors AdamRule::corrected_scalars(const Tensor& step_number) const {
  const Tensor step = astype(step_number, options_.rate.dtype());
  const Tensor root_correction = sqrt(bias_correction(options_.beta2, step));
  return {options_.rate * root_correction / bias_correction(options_.beta1, step),
          root_correction * options_.eps.value()};
}

AdamRule::State AdamRule::next(const State& state, const Tensor& gradient,
                               const Tensors& scalars) const {
  const Tensor& step_size = scalars[0];
  const Tensor& epsilon = scalars[1];
  const bool shrinks = shrinkage_.defined();
  const Tensor weight = shrinks ? state.weight * shrinkage_ : state.weight;
  const Tensor slope = shrinks ? gradient : with_decay(gradient, weight, options_.weight_decay);
  const Tensor average = state.exp_avg * options_.beta1.value() + slope * mean_intake_;
  const Tensor spread = state.exp_avg_sq * options_.beta2.value() + slope * slope * square_intake_;
  const Tensor largest =
      state.max_exp_avg_sq.defined() ? maximum(state.max_exp_avg_sq, spread) : Tensor();
  const Tensor root = sqrt(largest.defined() ? largest : spread);
  return {weight - step_size * quick_divide(average, root + epsilon), average, spread, largest};
}

LossScale next_loss_scale(const LossScale& now, const Tensor& is_finite,
                          const GradScalerOptions& options) {
  const Tensor streak = where(is_finite, now.growth_tracker + 1, 0);
  const Tensor due = streak >= options.growth_interval;
  const Tensor grown = now.scale * options.growth_factor;
  return {where(is_finite, where(due & isfinite(grown), grown, now.scale),
                now.scale * options.backoff_factor),
          where(due, 0, streak)};
}

}  // namespace winesap::optim
