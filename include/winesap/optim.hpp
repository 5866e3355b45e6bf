/// Optimizers, with PyTorch's names, defaults and update rules.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "winesap/autodiff.hpp"
#include "winesap/nn/module.hpp"

namespace winesap::optim {

class OptimizerState;

/// Updates parameters from their gradients. All of its state is in variables, so a step can be
/// part of a compiled function, and copies of an Optimizer share the state.
class Optimizer {
 public:
  virtual ~Optimizer() = default;

  /// Applies one gradient for each of `parameters()`, in their order. A parameter keeps its value,
  /// its state and its count of steps if it is frozen, or if its gradient is undefined or is the
  /// zeros that `grad` gives for what a loss does not use. So does one whose entry of `conditions`,
  /// a bool scalar, is false.
  void step(const Tensors& gradients, const Tensors& conditions = {}) const;
  /// Differentiates `loss`, applies the gradients, and returns the loss from before the update.
  ///
  ///     optimizer.step([&] { return nn::functional::mse_loss(model(x), y); });
  Tensor step(const std::function<Tensor()>& loss) const;
  /// `loss`, and its gradient for each of `parameters()`: undefined for those that are frozen.
  /// Throws UsageError if the loss depends on none of the others.
  ValueAndGradients differentiate(const std::function<Tensor()>& loss) const;

  const Variables& parameters() const { return parameters_; }
  /// The learning rate, a scalar. A schedule may assign to it inside a compiled function.
  const Variable& lr() const { return lr_; }
  /// The rate from which schedules start: the last one that was set before there was a scheduler.
  const Variable& initial_lr() const { return initial_lr_; }
  /// Compiled steps follow, with no new compile.
  void set_lr(double lr) const { set_option("lr", lr); }
  /// An option by its name in the constructor's options, with "beta1" and "beta2" for the betas.
  /// There is also "maximize". A flag is 0 or 1.
  double option(std::string_view name) const;
  /// Compiled steps follow. They compile again when a flag changes, and when a number first does.
  void set_option(std::string_view name, double value) const;
  /// How many steps have been taken, whichever parameters took part: an int64 scalar.
  const Variable& steps() const { return steps_; }

  /// The options, "step", how many of those steps each parameter has missed ("missed_steps"), and
  /// each parameter's state under names such as "0.exp_avg".
  nn::StateDict state_dict() const;
  /// Throws UsageError, and changes nothing, unless the names and the shapes all match.
  void load_state_dict(const nn::StateDict& state) const;

 protected:
  /// The parameters must be floating, distinct, and on one device.
  Optimizer(Variables parameters, double lr);
  Optimizer(const Optimizer&) = default;
  Optimizer& operator=(const Optimizer&) = default;

  /// A variable for each parameter, filled with `initial`, which `state_dict` will hold.
  Variables register_state(const std::string& name, double initial = 0);

 private:
  friend struct OptimizerAccess;

  /// Counts the step and updates. The gradients are checked, and each has a condition.
  virtual void apply(Tensors gradients, const Tensors& conditions) const;
  /// `steps()` already counts the step that this takes. Undefined gradients must be passed over.
  virtual void update(const Tensors& gradients) const = 0;

  Variables parameters_;
  Variable lr_;
  Variable initial_lr_;
  Variable steps_;
  std::shared_ptr<OptimizerState> state_;
};

struct SGDOptions {
  double lr = 1e-3;
  double momentum = 0;
  double dampening = 0;
  double weight_decay = 0;
  bool nesterov = false;
};

class SGD : public Optimizer {
 public:
  explicit SGD(Variables parameters, const SGDOptions& options = {});

 private:
  void update(const Tensors& gradients) const override;
};

struct AdamOptions {
  double lr = 1e-3;
  std::pair<double, double> betas = {0.9, 0.999};
  double eps = 1e-8;
  double weight_decay = 0;
  bool amsgrad = false;
  /// Shrinks the weights directly, as AdamW does, in place of adding the decay to the gradient.
  bool decoupled_weight_decay = false;
};

class Adam : public Optimizer {
 public:
  explicit Adam(Variables parameters, const AdamOptions& options = {});

 private:
  void update(const Tensors& gradients) const override;
};

struct AdamWOptions {
  double lr = 1e-3;
  std::pair<double, double> betas = {0.9, 0.999};
  double eps = 1e-8;
  double weight_decay = 1e-2;
  bool amsgrad = false;
};

class AdamW : public Adam {
 public:
  explicit AdamW(Variables parameters, const AdamWOptions& options = {});
};

struct RMSpropOptions {
  double lr = 1e-2;
  double alpha = 0.99;
  double eps = 1e-8;
  double weight_decay = 0;
  double momentum = 0;
  bool centered = false;
};

class RMSprop : public Optimizer {
 public:
  explicit RMSprop(Variables parameters, const RMSpropOptions& options = {});

 private:
  void update(const Tensors& gradients) const override;
};

struct AdagradOptions {
  double lr = 1e-2;
  double lr_decay = 0;
  double weight_decay = 0;
  double initial_accumulator_value = 0;
  double eps = 1e-10;
};

class Adagrad : public Optimizer {
 public:
  explicit Adagrad(Variables parameters, const AdagradOptions& options = {});

 private:
  void update(const Tensors& gradients) const override;
};

struct LionOptions {
  double lr = 1e-4;
  std::pair<double, double> betas = {0.9, 0.99};
  /// Shrinks the weights directly, as in AdamW.
  double weight_decay = 0;
};

/// Moves each weight by the learning rate, against the sign of a mix of its gradient and its
/// momentum. It keeps half the state that Adam does.
class Lion : public Optimizer {
 public:
  explicit Lion(Variables parameters, const LionOptions& options = {});

 private:
  void update(const Tensors& gradients) const override;
};

}  // namespace winesap::optim
