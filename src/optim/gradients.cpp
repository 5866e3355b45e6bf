/// Gradient clipping and loss scaling.
#include "winesap/optim/gradients.hpp"

#include <cmath>

#include "graph/atomic_step.hpp"
#include "nn/options.hpp"
#include "nn/state.hpp"
#include "ops/common.hpp"
#include "optim/update_rules.hpp"
#include "transforms/backward.hpp"
#include "winesap/compile.hpp"
#include "winesap/error.hpp"
#include "winesap/ops.hpp"

namespace winesap::optim {
namespace {

using Transform = std::function<Tensor(const Tensor&)>;

Tensors transform_defined(Tensors tensors, const Transform& transform) {
  for (Tensor& tensor : tensors) {
    if (has_gradient(tensor)) tensor = with_presence(transform(tensor), presence_of(tensor));
  }
  return tensors;
}

/// Combines a scalar from each tensor that has elements. Undefined if none has.
Tensor combine_summaries(const Tensors& tensors, const Transform& summarize,
                         Tensor (*combine)(const Operand&, const Operand&)) {
  Tensor total;
  for (const Tensor& tensor : tensors) {
    if (!tensor.defined() || tensor.size() == 0) continue;
    total = total.defined() ? combine(total, summarize(tensor)) : summarize(tensor);
  }
  return total;
}

}  // namespace

Tensor get_total_norm(const Tensors& gradients, double norm_type) {
  const bool largest = std::isinf(norm_type) && norm_type > 0;
  if (!largest) nn::positive("get_total_norm", "norm_type", norm_type);
  const auto summarize = [&](const Tensor& gradient) {
    const Tensor wide = as_wide_floating(gradient);
    if (largest) return max(abs(wide));
    return sum(norm_type == 2 ? square(wide) : pow(abs(wide), norm_type));
  };
  Tensor total = combine_summaries(gradients, summarize, largest ? maximum : add);
  if (!total.defined()) return zeros({});
  if (largest) return total;
  return norm_type == 2 ? sqrt(total) : pow(total, 1 / norm_type);
}

ClippedGradients clip_grad_norm(const Tensors& gradients, double max_norm, double norm_type) {
  constexpr double kAgainstZero = 1e-6;
  nn::not_negative("clip_grad_norm", "max_norm", max_norm);
  const Tensor norm = get_total_norm(gradients, norm_type);
  const Tensor factor = minimum(max_norm / (norm + kAgainstZero), 1);
  const auto shrink = [&](const Tensor& x) { return astype(x * factor, x.dtype()); };
  return {transform_defined(gradients, shrink), norm};
}

Tensors clip_grad_value(const Tensors& gradients, double clip_value) {
  nn::not_negative("clip_grad_value", "clip_value", clip_value);
  return transform_defined(gradients,
                           [&](const Tensor& x) { return clip(x, -clip_value, clip_value); });
}

GradScaler::GradScaler(const GradScalerOptions& options)
    : options_(options),
      scale_(Tensor::from<float>(
          {static_cast<float>(nn::positive("GradScaler", "init_scale", options.init_scale))}, {})),
      growth_tracker_(nn::upload_zeros({}, DType::Int64, scale_.device())) {
  if (nn::positive("GradScaler", "growth_factor", options.growth_factor) <= 1) {
    throw UsageError("GradScaler: growth_factor must be above 1");
  }
  nn::positive("GradScaler", "backoff_factor", options.backoff_factor);
  nn::proper_fraction("GradScaler", "backoff_factor", options.backoff_factor);
  nn::at_least("GradScaler", "growth_interval", options.growth_interval, 1);
}

Tensor GradScaler::scale(const Tensor& loss) const { return loss * scale_.value(); }

Tensors GradScaler::unscale(const Tensors& gradients) const {
  const Tensor inverse = 1 / scale_.value();
  return transform_defined(gradients, [&](const Tensor& x) { return x * inverse; });
}

Tensor GradScaler::step(const Optimizer& optimizer, const Tensors& gradients,
                        const Tensors& conditions) const {
  AtomicStep whole;
  const auto is_finite = [](const Tensor& x) { return all(isfinite(x)); };
  Tensor finite = combine_summaries(gradients, is_finite, bitwise_and);
  if (!finite.defined()) finite = isfinite(scale_.value());
  const auto update = [&] {
    optimizer.step(gradients, conditions);
    return Tensors{};
  };
  cond(finite, update, [] { return Tensors{}; });

  const LossScale next =
      next_loss_scale({scale_.value(), growth_tracker_.value()}, finite, options_);
  scale_.assign(next.scale);
  growth_tracker_.assign(next.growth_tracker);
  whole.commit({finite});
  return finite;
}

nn::NamedVariables GradScaler::named_state() const {
  return {{"scale", scale_}, {"growth_tracker", growth_tracker_}};
}

}  // namespace winesap::optim
