/// Learning-rate schedules, with PyTorch's names and values. They compute on the device, so `step`
/// may be called inside a compiled function or between its calls.
///
/// They compose as PyTorch's do. LambdaLR, CosineAnnealingWarmRestarts and OneCycleLR set the rate
/// outright. The others change it from what it is, whoever set it last.
#pragma once

#include <functional>
#include <vector>

#include "winesap/optim.hpp"

namespace winesap::optim::lr_scheduler {

/// Sets an optimizer's rate from a count of calls to `step`, which PyTorch calls the epoch. Copies
/// share the count. The classes below add only constructors, so each may be copied as this one.
class LRScheduler {
 public:
  /// The rate, from the epoch (an int64 scalar) and the optimizer's `initial_lr`.
  using Rule = std::function<Tensor(const Tensor& epoch, const Tensor& initial_lr)>;

  /// Sets the rate of epoch 0. At each epoch, `rule` sets the rate outright.
  LRScheduler(const Optimizer& optimizer, Rule rule);

  /// Moves on to the next epoch.
  void step() const;
  /// Goes back to epoch 0 and the initial rate.
  void restart() const;

  /// "last_epoch", "initial_lr", and "last_lr": the rate if nothing else had changed it.
  nn::NamedVariables named_state() const;

 protected:
  /// The variables that a schedule reads and sets.
  struct Rates {
    Variable lr;
    Variable initial_lr;
    Variable last_lr;
  };
  /// Moves on to an epoch from the one before, or at epoch 0 from the optimizer's present rate.
  using Move = std::function<void(const Tensor& epoch, const Rates& rates)>;

  LRScheduler(Move move, const Optimizer& optimizer);

 private:
  friend struct Schedules;

  Move move_;
  Rates rates_;
  Variable last_epoch_;
};

/// Multiplies the initial rate by `lr_lambda(epoch)`, which gets a floating scalar.
struct LambdaLR : LRScheduler {
  LambdaLR(const Optimizer& optimizer, const std::function<Tensor(const Tensor&)>& lr_lambda);
};

/// Multiplies the rate by `gamma` every `step_size` epochs.
struct StepLR : LRScheduler {
  StepLR(const Optimizer& optimizer, std::int64_t step_size, double gamma = 0.1);
};

/// Multiplies the rate by `gamma` at each milestone.
struct MultiStepLR : LRScheduler {
  MultiStepLR(const Optimizer& optimizer, const std::vector<std::int64_t>& milestones,
              double gamma = 0.1);
};

struct ExponentialLR : LRScheduler {
  ExponentialLR(const Optimizer& optimizer, double gamma);
};

/// Multiplies the rate by `factor` for the first `total_iters` epochs.
struct ConstantLR : LRScheduler {
  explicit ConstantLR(const Optimizer& optimizer, double factor = 1.0 / 3,
                      std::int64_t total_iters = 5);
};

/// Moves the factor on the rate in a straight line: a warm-up, or a linear decay.
struct LinearLR : LRScheduler {
  explicit LinearLR(const Optimizer& optimizer, double start_factor = 1.0 / 3,
                    double end_factor = 1, std::int64_t total_iters = 5);
};

/// Decays to 0 at `total_iters`.
struct PolynomialLR : LRScheduler {
  explicit PolynomialLR(const Optimizer& optimizer, std::int64_t total_iters = 5, double power = 1);
};

/// Half a cosine wave down to `eta_min` at `t_max`, after which it rises again.
struct CosineAnnealingLR : LRScheduler {
  CosineAnnealingLR(const Optimizer& optimizer, std::int64_t t_max, double eta_min = 0);
};

/// Cosine decays of `t_0` epochs, `t_0 * t_mult` epochs, and so on.
struct CosineAnnealingWarmRestarts : LRScheduler {
  CosineAnnealingWarmRestarts(const Optimizer& optimizer, std::int64_t t_0, std::int64_t t_mult = 1,
                              double eta_min = 0);
};

enum class AnnealStrategy : std::uint8_t { Cos, Linear };

struct OneCycleOptions {
  double pct_start = 0.3;
  AnnealStrategy anneal_strategy = AnnealStrategy::Cos;
  double div_factor = 25;
  double final_div_factor = 1e4;
  /// Whether the momentum, or the first of the betas, falls as the rate rises and then returns.
  bool cycle_momentum = true;
  double base_momentum = 0.85;
  double max_momentum = 0.95;
};

/// Rises to `max_lr`, falls, and stays at its last value.
struct OneCycleLR : LRScheduler {
  OneCycleLR(const Optimizer& optimizer, double max_lr, std::int64_t total_steps,
             const OneCycleOptions& options = {});
};

/// Changes to the next scheduler at each milestone, and starts it from its epoch 0.
struct SequentialLR : LRScheduler {
  SequentialLR(const Optimizer& optimizer, const std::vector<LRScheduler>& schedulers,
               const std::vector<std::int64_t>& milestones);
};

struct PlateauOptions {
  /// Whether a higher metric is the better one: PyTorch's mode "max".
  bool maximize = false;
  double factor = 0.1;
  std::int64_t patience = 10;
  /// The least change that counts: a share of the best metric, or else an amount.
  double threshold = 1e-4;
  bool relative_threshold = true;
  std::int64_t cooldown = 0;
  double min_lr = 0;
  /// A smaller cut of the rate is not made.
  double eps = 1e-8;
};

/// Lowers the rate once a metric has not improved for more than `patience` calls.
class ReduceLROnPlateau {
 public:
  explicit ReduceLROnPlateau(const Optimizer& optimizer, const PlateauOptions& options = {});

  /// `metric` has one element.
  void step(const Tensor& metric) const;
  /// "best", "num_bad_epochs" and "cooldown_counter".
  nn::NamedVariables named_state() const;

 private:
  PlateauOptions options_;
  std::shared_ptr<OptimizerState> optimizer_;
  Variable lr_;
  Variable best_;
  Variable bad_epochs_;
  Variable cooldown_;
};

}  // namespace winesap::optim::lr_scheduler
