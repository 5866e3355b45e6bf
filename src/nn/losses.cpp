#include <cmath>
#include <limits>
#include <string_view>

#include "nn/loss_parts.hpp"
#include "nn/options.hpp"
#include "ops/autocast.hpp"
#include "ops/common.hpp"
#include "ops/composites/cross_entropy.hpp"
#include "ops/indexing.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"
#include "winesap/nn/functional.hpp"
#include "winesap/ops.hpp"

namespace winesap::nn::functional {

Tensor reduce(const Tensor& losses, Reduction reduction) {
  if (reduction == Reduction::None) return losses;
  return reduction == Reduction::Sum ? sum(losses) : mean(losses);
}

void require_equal_shapes(std::string_view op, const Tensor& input, const Tensor& target) {
  if (input.shape() == target.shape()) return;
  throw ShapeError(text("{}: the input {} and the target {} differ in shape; reshape one of them",
                        op, to_string(input.shape()), to_string(target.shape())));
}

namespace {

/// Checks the scores and the class weights, and moves the class axis to the end.
Tensor classes_last(std::string_view op, const Tensor& input, const Tensor& weight) {
  if (input.ndim() == 0)
    throw ShapeError(text("{}: the input is a scalar, with no class axis", op));
  Tensor scores = autocast_wide(input.ndim() > 2 ? moveaxis(input, 1, -1) : input);
  if (weight.defined() && weight.shape() != Shape{scores.length(-1)}) {
    throw ShapeError(text("{}: the weight {} must hold one value for each of {} classes", op,
                          to_string(weight.shape()), scores.length(-1)));
  }
  return scores;
}

void check_labels(std::string_view op, const Tensor& scores, const Tensor& labels) {
  if (!is_integer(labels.dtype())) {
    throw TypeError(text("{}: labels must be integers, and are {}", op, to_string(labels.dtype())));
  }
  const Shape expected(scores.shape().begin(), scores.shape().end() - 1);
  if (labels.shape() != expected) {
    throw ShapeError(text("{}: the labels have shape {}, and the input needs {}", op,
                          to_string(labels.shape()), to_string(expected)));
  }
}

Tensor weigh(const Tensor& values, const Tensor& weight) {
  return weight.defined() ? values * weight : values;
}

/// The loss of `labels` under scores whose last axis is the class.
Tensor label_loss(Tensor (*per_sample)(const Tensor&, const LabelLoss&), const Tensor& scores,
                  const Tensor& labels, const CrossEntropyOptions& options) {
  const Size classes = scores.length(-1);
  // Compared as int64, since a narrower type may not hold the ignored label.
  const Tensor counted = options.ignore_index
                             ? not_equal(astype(labels, DType::Int64), *options.ignore_index)
                             : Tensor();
  const auto if_counted = [&](const Tensor& x) {
    return counted.defined() ? where(counted, x, 0) : x;
  };

  const LabelLoss loss{checked_indices("loss", if_counted(labels), classes, IndexKind::Label),
                       options.weight, options.label_smoothing};
  const Tensor losses = if_counted(per_sample(scores, loss));

  if (options.reduction != Reduction::Mean || (!counted.defined() && !options.weight.defined())) {
    return reduce(losses, options.reduction);
  }
  const Tensor shares = options.weight.defined()
                            ? sum(where(loss.mask(classes), options.weight, 0), {-1})
                            : ones_like(losses);
  return astype(sum(as_wide_floating(losses)) / sum(as_wide_floating(if_counted(shares))),
                losses.dtype());
}

Tensor probability_loss(const Tensor& log_probabilities, const Tensor& probabilities,
                        const CrossEntropyOptions& options) {
  if (options.ignore_index) {
    throw UsageError(
        "cross_entropy: ignore_index needs integer labels, and the target is floating");
  }
  const double even_share =
      options.label_smoothing > 0
          ? options.label_smoothing / static_cast<double>(probabilities.dim(-1))
          : 0;
  const Tensor smoothed = probabilities * (1 - options.label_smoothing) + even_share;
  return reduce(-sum(weigh(log_probabilities, options.weight) * smoothed, {-1}), options.reduction);
}

}  // namespace

Tensor cross_entropy(const Tensor& input, const Tensor& target,
                     const CrossEntropyOptions& options) {
  constexpr std::string_view kOp = "cross_entropy";
  const double smoothing = options.label_smoothing;
  if (std::isnan(smoothing) || smoothing < 0 || smoothing > 1) {
    throw UsageError(text("{}: label_smoothing must be from 0 to 1, and is {}", kOp, smoothing));
  }
  const Tensor logits = classes_last(kOp, input, options.weight);
  if (is_floating(target.dtype()) && target.shape() == input.shape()) {
    return probability_loss(log_softmax(logits), classes_last(kOp, target, {}), options);
  }
  check_labels(kOp, logits, target);
  return label_loss(cross_entropies, logits, target, options);
}

Tensor nll_loss(const Tensor& input, const Tensor& target, const NLLLossOptions& options) {
  const Tensor log_probabilities = classes_last("nll_loss", input, options.weight);
  check_labels("nll_loss", log_probabilities, target);
  return label_loss(negative_log_likelihoods, log_probabilities, target,
                    {options.weight, options.ignore_index, options.reduction});
}

Tensor mse_loss(const Tensor& input, const Tensor& target, Reduction reduction) {
  require_equal_shapes("mse_loss", input, target);
  return reduce(square(autocast_wide(input) - target), reduction);
}

Tensor l1_loss(const Tensor& input, const Tensor& target, Reduction reduction) {
  require_equal_shapes("l1_loss", input, target);
  return reduce(abs(autocast_wide(input) - target), reduction);
}

Tensor huber_loss(const Tensor& input, const Tensor& target, Reduction reduction, double delta) {
  require_equal_shapes("huber_loss", input, target);
  if (std::isnan(delta) || delta <= 0) {
    throw UsageError(text("huber_loss: delta must be positive, and is {}", delta));
  }
  const Tensor distance = abs(autocast_wide(input) - target);
  const Tensor slope = where(distance < delta, distance, delta);
  return reduce(slope * (distance - slope * 0.5), reduction);
}

Tensor smooth_l1_loss(const Tensor& input, const Tensor& target, Reduction reduction, double beta) {
  require_equal_shapes("smooth_l1_loss", input, target);
  if (not_negative("smooth_l1_loss", "beta", beta) == 0) return l1_loss(input, target, reduction);
  return huber_loss(input, target, reduction, beta) / beta;
}

Tensor binary_cross_entropy_with_logits(const Tensor& input, const Tensor& target,
                                        const BCEWithLogitsOptions& options) {
  require_equal_shapes("binary_cross_entropy_with_logits", input, target);
  constexpr double kNever = std::numeric_limits<double>::infinity();
  const Tensor logits = autocast_wide(input);
  const Tensor truth = astype(target, logits.dtype());
  const Tensor if_positive = weigh(softplus(-logits, 1, kNever), options.pos_weight);
  const Tensor losses = truth * if_positive + (1 - truth) * softplus(logits, 1, kNever);
  return reduce(weigh(losses, options.weight), options.reduction);
}

}  // namespace winesap::nn::functional
