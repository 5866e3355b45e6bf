/// Updates as functions of values. Our optimizers keep the state in variables, and PyTorch's keep
/// it in their own tensors.
#pragma once

#include "optim/optimizer_state.hpp"
#include "winesap/optim/gradients.hpp"

namespace winesap::optim {

/// Weight decay as an L2 penalty.
Tensor with_decay(const Tensor& gradient, const Tensor& weight, const Hyperparameter& decay);

struct SGDRule {
  Tensor rate;
  Hyperparameter weight_decay;
  Hyperparameter momentum;
  bool nesterov;

  /// The buffer is undefined if the momentum is always zero.
  struct State {
    Tensor weight;
    Tensor momentum_buffer;
  };
  /// `intake` is 1 minus the dampening, or undefined for 1.
  State next(const State& state, const Tensor& gradient, const Tensor& intake) const;
};

class AdamRule {
 public:
  struct Options {
    Tensor rate;
    Hyperparameter beta1;
    Hyperparameter beta2;
    Hyperparameter eps;
    Hyperparameter weight_decay;
    bool decoupled_weight_decay;
  };
  /// The last is undefined without AMSGrad.
  struct State {
    Tensor weight;
    Tensor exp_avg;
    Tensor exp_avg_sq;
    Tensor max_exp_avg_sq;
  };

  explicit AdamRule(Options options);

  /// The step size and epsilon of the step with this number, counted from 1. Both bias corrections
  /// move into them, which leaves a root and a division an element.
  Tensors corrected_scalars(const Tensor& step_number) const;
  State next(const State& state, const Tensor& gradient, const Tensors& scalars) const;

 private:
  Options options_;
  /// Undefined unless the decay is decoupled.
  Tensor shrinkage_;
  Operand mean_intake_;
  Operand square_intake_;
};

struct LossScale {
  Tensor scale;
  /// The finite steps in a row since the scale last changed.
  Tensor growth_tracker;
};
LossScale next_loss_scale(const LossScale& now, const Tensor& is_finite,
                          const GradScalerOptions& options);

}  // namespace winesap::optim
