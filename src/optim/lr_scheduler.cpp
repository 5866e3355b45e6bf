/// A schedule is a closed form of the epoch, so no error builds up over a long run. Only when
/// something else has changed the rate does it go on from there, by the ratio of its own values.
#include "winesap/optim/lr_scheduler.hpp"

#include <algorithm>
#include <limits>
#include <numbers>

#include "graph/atomic_step.hpp"
#include "nn/options.hpp"
#include "nn/state.hpp"
#include "optim/optimizer_state.hpp"
#include "support/text.hpp"
#include "winesap/compile.hpp"
#include "winesap/error.hpp"
#include "winesap/ops.hpp"

namespace winesap::optim::lr_scheduler {
namespace {

using Rule = LRScheduler::Rule;
using nn::assign_converted;

Tensor as_real(const Tensor& count, const Tensor& rate) { return astype(count, rate.dtype()); }

/// From `start` at a progress of 0 to `end` at 1, along half a cosine wave.
Tensor cosine_between(const Operand& start, double end, const Tensor& progress) {
  return (cos(progress * std::numbers::pi) + 1) * 0.5 * (start - full_like(progress, end)) + end;
}

/// A schedule that scales the rate's distance from `floor`.
struct Scaling {
  /// From the epoch, to a scalar of the second argument's dtype.
  using Factor = std::function<Tensor(const Tensor& epoch, const Tensor& rate)>;

  Factor factor;
  double floor = 0;
  /// The factor over that of the epoch before, for a factor that may underflow.
  Factor ratio = nullptr;

  /// The rate of an epoch after the first, from `rate` at the epoch before.
  Tensor after(const Tensor& rate, const Tensor& epoch, const Tensor& initial_lr) const {
    if (ratio) return (rate - floor) * ratio(epoch, rate) + floor;
    const Tensor now = factor(epoch, rate);
    const Tensor before = factor(epoch - 1, rate);
    return where(equal(before, 0), rate + (initial_lr - floor) * now,
                 where(equal(now, before), rate, (rate - floor) * (now / before) + floor));
  }
};

Scaling step_scaling(std::int64_t step_size, double gamma) {
  nn::at_least("StepLR", "step_size", step_size, 1);
  nn::not_negative("StepLR", "gamma", gamma);
  const auto factor = [=](const Tensor& epoch, const Tensor& rate) {
    return pow(gamma, as_real(floor_divide(epoch, step_size), rate));
  };
  const auto ratio = [=](const Tensor& epoch, const Tensor& rate) {
    return where(equal(epoch % step_size, 0), gamma, ones_like(rate));
  };
  return {factor, 0, ratio};
}

Scaling multi_step_scaling(const std::vector<std::int64_t>& milestones, double gamma) {
  nn::not_negative("MultiStepLR", "gamma", gamma);
  return {[=](const Tensor& epoch, const Tensor& rate) {
    Tensor factor = ones_like(rate);
    for (const std::int64_t milestone : milestones) {
      factor = where(epoch >= milestone, factor * gamma, factor);
    }
    return factor;
  }};
}

Scaling constant_scaling(double factor, std::int64_t total_iters) {
  nn::fraction("ConstantLR", "factor", factor);
  return {[=](const Tensor& epoch, const Tensor& rate) {
    return where(epoch < total_iters, factor, ones_like(rate));
  }};
}

Scaling linear_scaling(double start_factor, double end_factor, std::int64_t total_iters) {
  nn::fraction("LinearLR", "start_factor", start_factor);
  nn::fraction("LinearLR", "end_factor", end_factor);
  nn::at_least("LinearLR", "total_iters", total_iters, 1);
  return {[=](const Tensor& epoch, const Tensor& rate) {
    const Tensor done = minimum(epoch, total_iters);
    return (as_real(total_iters - done, rate) * start_factor + as_real(done, rate) * end_factor) /
           total_iters;
  }};
}

Scaling polynomial_scaling(std::int64_t total_iters, double power) {
  nn::at_least("PolynomialLR", "total_iters", total_iters, 1);
  nn::not_negative("PolynomialLR", "power", power);
  return {[=](const Tensor& epoch, const Tensor& rate) {
    return pow(as_real(maximum(total_iters - epoch, 0), rate) / total_iters, power);
  }};
}

// (1 + cos) / 2 would cancel near the bottom, where the ratios need every digit.
Scaling cosine_scaling(std::int64_t t_max, double eta_min) {
  nn::at_least("CosineAnnealingLR", "T_max", t_max, 1);
  const auto factor = [=](const Tensor& epoch, const Tensor& rate) {
    const Tensor left = as_real(t_max - epoch % (2 * t_max), rate) / t_max;
    return square(sin(left * (std::numbers::pi / 2)));
  };
  return {factor, nn::not_negative("CosineAnnealingLR", "eta_min", eta_min)};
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

/// Goes from `first` to `middle` and on to `last`, where it stays.
Rule one_cycle_rule(double first, double middle, double last, std::int64_t total_steps,
                    const OneCycleOptions& options) {
  const auto steps = static_cast<double>(nn::at_least("OneCycleLR", "total_steps", total_steps, 1));
  const double peak = nn::fraction("OneCycleLR", "pct_start", options.pct_start) * steps - 1;
  return [=](const Tensor& epoch, const Tensor& rate) {
    const Tensor now = as_real(minimum(epoch, total_steps - 1), rate);
    const auto phase = [&](double from, double to, double start, double end) {
      const Tensor progress = to > from ? (now - from) / (to - from) : ones_like(now);
      return options.anneal_strategy == AnnealStrategy::Cos
                 ? cosine_between(start, end, progress)
                 : (1 - progress) * start + progress * end;
    };
    return where(now <= peak, phase(0, peak, first, middle), phase(peak, steps - 1, middle, last));
  };
}

void run_if(const Tensor& condition, const std::function<void()>& work) {
  const auto branch = [&] {
    work();
    return Tensors{};
  };
  cond(condition, branch, [] { return Tensors{}; });
}

Variable follower_of(const Optimizer& optimizer, Tensor initial) {
  Variable variable(std::move(initial));
  nn::follow(variable, optimizer.lr());
  return variable;
}

Variable new_count(const Optimizer& optimizer) {
  return follower_of(optimizer, nn::upload_zeros({}, DType::Int64, optimizer.lr().device()));
}

}  // namespace

/// Makes each kind of move.
struct Schedules {
  using Move = LRScheduler::Move;
  using Rates = LRScheduler::Rates;

  static Move outright(Rule rule) {
    return [rule = std::move(rule)](const Tensor& epoch, const Rates& rates) {
      assign_converted(rates.lr, rule(epoch, rates.initial_lr.value()));
    };
  }

  static Move scaled(Scaling scaling) {
    return [scaling = std::move(scaling)](const Tensor& epoch, const Rates& rates) {
      const Tensor rate = rates.lr.value();
      const Tensor initial = rates.initial_lr.value();
      const Tensor factor = scaling.factor(epoch, rate);
      const Tensor starts = equal(epoch, 0);
      const Tensor alone =
          where(starts, initial * factor, (initial - scaling.floor) * factor + scaling.floor);
      const Tensor next =
          where(equal(rate, rates.last_lr.value()), alone, scaling.after(rate, epoch, initial));
      rates.lr.assign(where(starts, rate * factor, next));
      rates.last_lr.assign(alone);
    };
  }

  static Move one_cycle(const Optimizer& optimizer, double max_lr, std::int64_t total_steps,
                        const OneCycleOptions& options) {
    constexpr std::string_view kName = "OneCycleLR";
    const double first_lr = nn::not_negative(kName, "max_lr", max_lr) /
                            nn::positive(kName, "div_factor", options.div_factor);
    const double last_lr =
        first_lr / nn::positive(kName, "final_div_factor", options.final_div_factor);
    const double high = nn::proper_fraction(kName, "max_momentum", options.max_momentum);
    const double low = nn::proper_fraction(kName, "base_momentum", options.base_momentum);
    Move move_rate = outright(one_cycle_rule(first_lr, max_lr, last_lr, total_steps, options));
    OptimizerState& state = OptimizerAccess::state(optimizer);
    state.start_schedulers_at(first_lr);
    if (!options.cycle_momentum || !state.has_option("cycle_momentum")) return move_rate;

    optimizer.set_option("cycle_momentum", 1);
    return [move_rate, rule = one_cycle_rule(high, low, high, total_steps, options),
            cycles = state.option_variable("cycle_momentum"),
            momentum = state.option_variable(state.has_option("beta1") ? "beta1" : "momentum")](
               const Tensor& epoch, const Rates& rates) {
      move_rate(epoch, rates);
      const Tensor before = momentum.value();
      momentum.assign(where(cycles.value() > 0, rule(epoch, before), before));
    };
  }

  static Move sequential(const Optimizer& optimizer, const std::vector<LRScheduler>& schedulers,
                         const std::vector<std::int64_t>& milestones) {
    if (schedulers.size() != milestones.size() + 1 || !std::ranges::is_sorted(milestones)) {
      throw UsageError(
          text("SequentialLR: got {} schedulers and the milestones [{}]; give one milestone fewer, "
               "in rising order",
               schedulers.size(), join(milestones)));
    }
    const auto is_own = [&](const LRScheduler& one) { return one.rates_.lr == optimizer.lr(); };
    if (!std::ranges::all_of(schedulers, is_own)) {
      throw UsageError("SequentialLR: a scheduler belongs to another optimizer");
    }
    return [=](const Tensor& epoch, const Rates& rates) {
      for (std::size_t i = 0; i < schedulers.size(); ++i) {
        const std::int64_t begin = i == 0 ? 0 : milestones[i - 1];
        const Tensor begun = epoch >= begin;
        run_if(i < milestones.size() ? begun & (epoch < milestones[i]) : begun, [&] {
          const Variable& initial = schedulers[i].rates_.initial_lr;
          // As in PyTorch, a warm-up leads to the rate at which a later OneCycleLR begins.
          const Tensor start = (i == 0 ? rates.initial_lr : initial).value();
          rates.lr.assign(where(equal(epoch, begin), start, rates.lr.value()));
          schedulers[i].move_(epoch - begin, {rates.lr, initial, rates.last_lr});
        });
      }
    };
  }
};

LRScheduler::LRScheduler(const Optimizer& optimizer, Rule rule)
    : LRScheduler(Schedules::outright(std::move(rule)), optimizer) {}

LRScheduler::LRScheduler(Move move, const Optimizer& optimizer)
    : move_(std::move(move)),
      rates_{optimizer.lr(), OptimizerAccess::state(optimizer).attach_scheduler(),
             follower_of(optimizer, optimizer.lr().value())},
      last_epoch_(new_count(optimizer)) {
  const DeviceScope scope(rates_.lr.device());
  move_(last_epoch_.value(), rates_);
}

void LRScheduler::step() const {
  const DeviceScope scope(rates_.lr.device());
  last_epoch_.assign(last_epoch_.value() + 1);
  move_(last_epoch_.value(), rates_);
}

void LRScheduler::restart() const {
  last_epoch_.assign(full_like(last_epoch_.value(), -1));
  rates_.lr.assign(rates_.initial_lr.value());
  step();
}

nn::NamedVariables LRScheduler::named_state() const {
  return {
      {"last_epoch", last_epoch_}, {"initial_lr", rates_.initial_lr}, {"last_lr", rates_.last_lr}};
}

LambdaLR::LambdaLR(const Optimizer& optimizer,
                   const std::function<Tensor(const Tensor&)>& lr_lambda)
    : LRScheduler(optimizer, [lr_lambda](const Tensor& epoch, const Tensor& rate) {
        return rate * lr_lambda(as_real(epoch, rate));
      }) {}

StepLR::StepLR(const Optimizer& optimizer, std::int64_t step_size, double gamma)
    : LRScheduler(Schedules::scaled(step_scaling(step_size, gamma)), optimizer) {}

MultiStepLR::MultiStepLR(const Optimizer& optimizer, const std::vector<std::int64_t>& milestones,
                         double gamma)
    : LRScheduler(Schedules::scaled(multi_step_scaling(milestones, gamma)), optimizer) {}

ExponentialLR::ExponentialLR(const Optimizer& optimizer, double gamma)
    : LRScheduler(
          Schedules::scaled(step_scaling(1, nn::not_negative("ExponentialLR", "gamma", gamma))),
          optimizer) {}

ConstantLR::ConstantLR(const Optimizer& optimizer, double factor, std::int64_t total_iters)
    : LRScheduler(Schedules::scaled(constant_scaling(factor, total_iters)), optimizer) {}

LinearLR::LinearLR(const Optimizer& optimizer, double start_factor, double end_factor,
                   std::int64_t total_iters)
    : LRScheduler(Schedules::scaled(linear_scaling(start_factor, end_factor, total_iters)),
                  optimizer) {}

PolynomialLR::PolynomialLR(const Optimizer& optimizer, std::int64_t total_iters, double power)
    : LRScheduler(Schedules::scaled(polynomial_scaling(total_iters, power)), optimizer) {}

CosineAnnealingLR::CosineAnnealingLR(const Optimizer& optimizer, std::int64_t t_max, double eta_min)
    : LRScheduler(Schedules::scaled(cosine_scaling(t_max, eta_min)), optimizer) {}

CosineAnnealingWarmRestarts::CosineAnnealingWarmRestarts(const Optimizer& optimizer,
                                                         std::int64_t t_0, std::int64_t t_mult,
                                                         double eta_min)
    : LRScheduler(optimizer, warm_restarts_rule(t_0, t_mult, eta_min)) {}

OneCycleLR::OneCycleLR(const Optimizer& optimizer, double max_lr, std::int64_t total_steps,
                       const OneCycleOptions& options)
    : LRScheduler(Schedules::one_cycle(optimizer, max_lr, total_steps, options), optimizer) {}

SequentialLR::SequentialLR(const Optimizer& optimizer, const std::vector<LRScheduler>& schedulers,
                           const std::vector<std::int64_t>& milestones)
    : LRScheduler(Schedules::sequential(optimizer, schedulers, milestones), optimizer) {}

ReduceLROnPlateau::ReduceLROnPlateau(const Optimizer& optimizer, const PlateauOptions& options)
    : options_(options),
      optimizer_(OptimizerAccess::state(optimizer).shared_from_this()),
      lr_(optimizer.lr()),
      best_(follower_of(optimizer, full_like(lr_.value(), std::numeric_limits<double>::infinity() *
                                                              (options.maximize ? -1 : 1)))),
      bad_epochs_(new_count(optimizer)),
      cooldown_(new_count(optimizer)) {
  constexpr std::string_view kName = "ReduceLROnPlateau";
  nn::proper_fraction(kName, "factor", options.factor);
  nn::at_least(kName, "patience", options.patience, 0);
  nn::not_negative(kName, "threshold", options.threshold);
  nn::at_least(kName, "cooldown", options.cooldown, 0);
  nn::not_negative(kName, "min_lr", options.min_lr);
  nn::not_negative(kName, "eps", options.eps);
}

void ReduceLROnPlateau::step(const Tensor& metric) const {
  if (metric.size() != 1) {
    throw ShapeError(text("ReduceLROnPlateau: the metric is {}, but must have one element",
                          to_string(metric.shape())));
  }
  AtomicStep whole;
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
  const Tensor lowered = maximum(rate * options_.factor, options_.min_lr);
  optimizer_->assign_option("lr", where(lowers & (rate - lowered > options_.eps), lowered, rate));
  whole.commit();
}

nn::NamedVariables ReduceLROnPlateau::named_state() const {
  return {{"best", best_}, {"num_bad_epochs", bad_epochs_}, {"cooldown_counter", cooldown_}};
}

}  // namespace winesap::optim::lr_scheduler
