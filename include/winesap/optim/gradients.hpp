/// What is done to gradients between the backward pass and the update. None of it waits for the
/// device, so all of it can be compiled.
#pragma once

#include "winesap/optim.hpp"

namespace winesap::optim {

/// The norm of all the elements together, in at least float32. `norm_type` may be infinity.
/// Here and below, undefined tensors are passed over, and an unused parameter's zeros stay such.
Tensor get_total_norm(const Tensors& gradients, double norm_type = 2);

struct ClippedGradients {
  Tensors gradients;
  /// From before the clipping.
  Tensor total_norm;
};

/// Scales all the gradients alike, so that their total norm is at most `max_norm`.
ClippedGradients clip_grad_norm(const Tensors& gradients, double max_norm, double norm_type = 2);
/// Limits each element to the range from `-clip_value` to `clip_value`.
Tensors clip_grad_value(const Tensors& gradients, double clip_value);

struct GradScalerOptions {
  double init_scale = 65536;
  double growth_factor = 2;
  double backoff_factor = 0.5;
  /// The scale grows after this many finite steps in a row.
  std::int64_t growth_interval = 2000;
};

/// Dynamic loss scaling, which keeps small gradients from vanishing in float16. Its state is on the
/// default device, and copies share it.
class GradScaler {
 public:
  explicit GradScaler(const GradScalerOptions& options = {});

  /// `loss` times the scale, in at least float32.
  Tensor scale(const Tensor& loss) const;
  /// The gradients of a scaled loss, divided by the scale.
  Tensors unscale(const Tensors& gradients) const;
  /// Applies unscaled gradients if all are finite, and then adjusts the scale. Returns whether they
  /// were applied, as a bool scalar.
  Tensor step(const Optimizer& optimizer, const Tensors& gradients,
              const Tensors& conditions = {}) const;

  Tensor get_scale() const { return scale_.value(); }
  /// "scale" and "growth_tracker".
  nn::NamedVariables named_state() const;

 private:
  GradScalerOptions options_;
  Variable scale_;
  Variable growth_tracker_;
};

}  // namespace winesap::optim
