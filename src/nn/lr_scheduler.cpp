/// Each schedule is a closed form of the epoch, so no error builds up over a long run.
#include "winesap/optim/lr_scheduler.hpp"

#include <algorithm>
#include <limits>
#include <numbers>

#include "nn/options.hpp"
#include "nn/state.hpp"
#include "platform/text.hpp"
#include "winesap/error.hpp"
#include "winesap/ops.hpp"

namespace winesap::optim::lr_scheduler {
namespace {

using Rule = LRScheduler::Rule;

Tensor as_real(const Tensor& count, const Tensor& rate) { return astype(count, rate.dtype()); }

/// From `start` at a progress of 0 to `end` at 1, along half a cosine wave.
Tensor cosine_between(const Operand& start, double end, const Tensor& progress) {
  return (cos(progress * std::numbers::pi) + 1) * 0.5 * (start - full_like(progress, end)) + end;
}

Rule step_rule(std::int64_t step_size, double gamma) {
  nn::at_least("StepLR", "step_size", step_size, 1);
  nn::not_negative("StepLR", "gamma", gamma);
  return [=](const Tensor& epoch, const Tensor& rate) {
    return rate * pow(gamma, as_real(floor_divide(epoch, step_size), rate));
  };
}

Rule multi_step_rule(const std::vector<std::int64_t>& milestones, double gamma) {
  nn::not_negative("MultiStepLR", "gamma", gamma);
  return [=](const Tensor& epoch, Tensor rate) {
    for (const std::int64_t milestone : milestones) {
      rate = where(epoch >= milestone, rate * gamma, rate);
    }
    return rate;
  };
}

Rule linear_rule(double start_factor, double end_factor, std::int64_t total_iters) {
  nn::fraction("LinearLR", "start_factor", start_factor);
  nn::fraction("LinearLR", "end_factor", end_factor);
  nn::at_least("LinearLR", "total_iters", total_iters, 1);
  return [=](const Tensor& epoch, const Tensor& rate) {
    const Tensor done = minimum(epoch, total_iters);
    return rate / total_iters *
           (as_real(total_iters - done, rate) * start_factor + as_real(done, rate) * end_factor);
  };
}

Rule polynomial_rule(std::int64_t total_iters, double power) {
  nn::at_least("PolynomialLR", "total_iters", total_iters, 1);
  nn::not_negative("PolynomialLR", "power", power);
  return [=](const Tensor& epoch, const Tensor& rate) {
    return rate * pow(as_real(maximum(total_iters - epoch, 0), rate) / total_iters, power);
  };
}

Rule cosine_rule(std::int64_t t_max, double eta_min) {
  nn::at_least("CosineAnnealingLR", "T_max", t_max, 1);
  nn::not_negative("CosineAnnealingLR", "eta_min", eta_min);
  return [=](const Tensor& epoch, const Tensor& rate) {
    return cosine_between(rate, eta_min, as_real(epoch, rate) / t_max);
  };
}

Rule warm_restarts_rule(std::int64_t t_0, std::int64_t t_mult, double eta_min) {
  constexpr std::string_view kName = "CosineAnnealingWarmRestarts";
  constexpr std::int64_t kLongestCycle = std::int64_t{1} << 40;
  nn::at_least(kName, "T_0", t_0, 1);
  nn::at_least(kName, "T_mult", t_mult, 1);
  nn::not_negative(kName, "eta_min", eta_min);
  return [=](const Tensor& epoch, const Tensor& rate) {
    Tensor progress = as_real(epoch % t_0, rate) / t_0;
    std::int64_t start = 0;
    for (std::int64_t length = t_0; t_mult > 1 && length < kLongestCycle / t_mult;) {
      start += length;
      length *= t_mult;
      progress = where(epoch >= start, as_real(epoch - start, rate) / length, progress);
    }
    return cosine_between(rate, eta_min, progress);
  };
}

Rule one_cycle_rule(double max_lr, std::int64_t total_steps, const OneCycleOptions& options) {
  constexpr std::string_view kName = "OneCycleLR";
  const auto steps = static_cast<double>(nn::at_least(kName, "total_steps", total_steps, 1));
  const double peak = nn::fraction(kName, "pct_start", options.pct_start) * steps - 1;
  const double first_lr = nn::not_negative(kName, "max_lr", max_lr) /
                          nn::positive(kName, "div_factor", options.div_factor);
  const double last_lr =
      first_lr / nn::positive(kName, "final_div_factor", options.final_div_factor);
  return [=](const Tensor& epoch, const Tensor& rate) {
    const Tensor now = as_real(minimum(epoch, total_steps - 1), rate);
    const auto phase = [&](double from, double to, double start_lr, double end_lr) {
      const Tensor progress = to > from ? (now - from) / (to - from) : ones_like(now);
      return options.anneal_strategy == AnnealStrategy::Cos
                 ? cosine_between(start_lr, end_lr, progress)
                 : (1 - progress) * start_lr + progress * end_lr;
    };
    return where(now <= peak, phase(0, peak, first_lr, max_lr),
                 phase(peak, steps - 1, max_lr, last_lr));
  };
}

Rule sequential_rule(const std::vector<LRScheduler>& schedulers,
                     const std::vector<std::int64_t>& milestones) {
  if (schedulers.size() != milestones.size() + 1 || !std::ranges::is_sorted(milestones)) {
    throw UsageError(
        text("SequentialLR: got {} schedulers and the milestones [{}]; give one milestone fewer, "
             "in rising order",
             schedulers.size(), join(milestones)));
  }
  return [=](const Tensor& epoch, const Tensor& initial_lr) {
    Tensor rate = schedulers[0].rule()(epoch, initial_lr);
    for (std::size_t i = 0; i < milestones.size(); ++i) {
      const Tensor later = schedulers[i + 1].rule()(maximum(epoch - milestones[i], 0), initial_lr);
      rate = where(epoch >= milestones[i], later, rate);
    }
    return rate;
  };
}

}  // namespace

LRScheduler::LRScheduler(const Optimizer& optimizer, Rule rule)
    : rule_(std::move(rule)),
      lr_(optimizer.lr()),
      initial_lr_(optimizer.initial_lr()),
      last_epoch_(nn::upload_zeros({}, DType::Int64, lr_.device())) {
  const DeviceScope scope(lr_.device());
  nn::assign_converted(lr_, rule_(last_epoch_.value(), initial_lr_.value()));
}

void LRScheduler::step() const {
  const DeviceScope scope(lr_.device());
  last_epoch_.assign(last_epoch_.value() + 1);
  nn::assign_converted(lr_, rule_(last_epoch_.value(), initial_lr_.value()));
}

nn::NamedVariables LRScheduler::named_state() const {
  return {{"last_epoch", last_epoch_}, {"initial_lr", initial_lr_}};
}

LambdaLR::LambdaLR(const Optimizer& optimizer,
                   const std::function<Tensor(const Tensor&)>& lr_lambda)
    : LRScheduler(optimizer, [lr_lambda](const Tensor& epoch, const Tensor& rate) {
        return rate * lr_lambda(as_real(epoch, rate));
      }) {}

StepLR::StepLR(const Optimizer& optimizer, std::int64_t step_size, double gamma)
    : LRScheduler(optimizer, step_rule(step_size, gamma)) {}

MultiStepLR::MultiStepLR(const Optimizer& optimizer, const std::vector<std::int64_t>& milestones,
                         double gamma)
    : LRScheduler(optimizer, multi_step_rule(milestones, gamma)) {}

ExponentialLR::ExponentialLR(const Optimizer& optimizer, double gamma)
    : LRScheduler(optimizer, step_rule(1, nn::not_negative("ExponentialLR", "gamma", gamma))) {}

ConstantLR::ConstantLR(const Optimizer& optimizer, double factor, std::int64_t total_iters)
    : LRScheduler(optimizer, [total_iters, share = nn::fraction("ConstantLR", "factor", factor)](
                                 const Tensor& epoch, const Tensor& rate) {
        return where(epoch < total_iters, rate * share, rate);
      }) {}

LinearLR::LinearLR(const Optimizer& optimizer, double start_factor, double end_factor,
                   std::int64_t total_iters)
    : LRScheduler(optimizer, linear_rule(start_factor, end_factor, total_iters)) {}

PolynomialLR::PolynomialLR(const Optimizer& optimizer, std::int64_t total_iters, double power)
    : LRScheduler(optimizer, polynomial_rule(total_iters, power)) {}

CosineAnnealingLR::CosineAnnealingLR(const Optimizer& optimizer, std::int64_t t_max, double eta_min)
    : LRScheduler(optimizer, cosine_rule(t_max, eta_min)) {}

CosineAnnealingWarmRestarts::CosineAnnealingWarmRestarts(const Optimizer& optimizer,
                                                         std::int64_t t_0, std::int64_t t_mult,
                                                         double eta_min)
    : LRScheduler(optimizer, warm_restarts_rule(t_0, t_mult, eta_min)) {}

OneCycleLR::OneCycleLR(const Optimizer& optimizer, double max_lr, std::int64_t total_steps,
                       const OneCycleOptions& options)
    : LRScheduler(optimizer, one_cycle_rule(max_lr, total_steps, options)) {}

SequentialLR::SequentialLR(const Optimizer& optimizer, const std::vector<LRScheduler>& schedulers,
                           const std::vector<std::int64_t>& milestones)
    : LRScheduler(optimizer, sequential_rule(schedulers, milestones)) {}

ReduceLROnPlateau::ReduceLROnPlateau(const Optimizer& optimizer, const PlateauOptions& options)
    : options_(options),
      lr_(optimizer.lr()),
      best_(full_like(lr_.value(),
                      std::numeric_limits<double>::infinity() * (options.maximize ? -1 : 1))),
      bad_epochs_(nn::upload_zeros({}, DType::Int64, lr_.device())),
      cooldown_(nn::upload_zeros({}, DType::Int64, lr_.device())) {
  constexpr std::string_view kName = "ReduceLROnPlateau";
  nn::proper_fraction(kName, "factor", options.factor);
  nn::at_least(kName, "patience", options.patience, 0);
  nn::not_negative(kName, "threshold", options.threshold);
  nn::at_least(kName, "cooldown", options.cooldown, 0);
  nn::not_negative(kName, "min_lr", options.min_lr);
}

void ReduceLROnPlateau::step(const Tensor& metric) const {
  if (metric.size() != 1) {
    throw ShapeError(text("ReduceLROnPlateau: the metric is {}, but must have one element",
                          to_string(metric.shape())));
  }
  const Tensor now = astype(reshape(metric, {}), best_.dtype());
  const Tensor best = best_.value();
  const double margin = options_.maximize ? options_.threshold : -options_.threshold;
  const Tensor bar = options_.relative_threshold ? best * (1 + margin) : best + margin;
  const Tensor better = options_.maximize ? now > bar : now < bar;
  const Tensor bad_epochs = where(better | (cooldown_.value() > 0), 0, bad_epochs_.value() + 1);
  const Tensor lowers = bad_epochs > options_.patience;
  const Tensor rate = lr_.value();
  best_.assign(where(better, now, best));
  bad_epochs_.assign(where(lowers, 0, bad_epochs));
  cooldown_.assign(where(lowers, options_.cooldown, maximum(cooldown_.value() - 1, 0)));
  lr_.assign(where(lowers, minimum(rate, maximum(rate * options_.factor, options_.min_lr)), rate));
}

nn::NamedVariables ReduceLROnPlateau::named_state() const {
  return {{"best", best_}, {"num_bad_epochs", bad_epochs_}, {"cooldown_counter", cooldown_}};
}

}  // namespace winesap::optim::lr_scheduler
