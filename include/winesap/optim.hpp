/// Optimizers, with PyTorch's names, defaults and update rules.
#pragma once

#include <functional>
#include <string>
#include <utility>

#include "winesap/autodiff.hpp"
#include "winesap/nn/module.hpp"

namespace winesap::optim {

/// Updates parameters from their gradients. All of its state is in variables, so a step can be
/// part of a compiled function, and copies of an Optimizer share the state.
class Optimizer {
 public:
  virtual ~Optimizer() = default;

  /// Applies one gradient for each of `parameters()`, in their order. A parameter that is frozen,
  /// or whose gradient is undefined, keeps its value and its state.
  void step(const Tensors& gradients) const;
  /// Differentiates `loss`, applies the gradients, and returns the loss from before the update.
  ///
  ///     optimizer.step([&] { return nn::functional::mse_loss(model(x), y); });
  Tensor step(const std::function<Tensor()>& loss) const;
  /// `loss`, and its gradient for each of `parameters()`: undefined for those that are frozen.
  ValueAndGradients differentiate(const std::function<Tensor()>& loss) const;

  const Variables& parameters() const { return parameters_; }
  /// The learning rate, a scalar. A schedule may assign to it inside a compiled function.
  const Variable& lr() const { return lr_; }
  /// The rate given to the constructor or to `set_lr`, from which schedules start.
  const Variable& initial_lr() const { return initial_lr_; }
  /// Compiled steps follow, with no new compile.
  void set_lr(double lr) const;
  /// How many steps have been taken: an int64 scalar.
  const Variable& steps() const { return steps_; }

  /// "lr", "step", and each parameter's state under names such as "0.exp_avg".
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
  /// `steps()` already counts the step that this takes. Undefined gradients must be passed over.
  virtual void update(const Tensors& gradients) const = 0;

  Variables parameters_;
  Variable lr_;
  Variable initial_lr_;
  Variable steps_;
  nn::NamedVariables state_;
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

  SGDOptions options_;
  Variables momentum_buffers_;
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

  AdamOptions options_;
  Variables means_;
  Variables squares_;
  Variables largest_squares_;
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

  RMSpropOptions options_;
  Variables squares_;
  Variables means_;
  Variables momentum_buffers_;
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

  AdagradOptions options_;
  Variables sums_;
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

  LionOptions options_;
  Variables means_;
};

}  // namespace winesap::optim
