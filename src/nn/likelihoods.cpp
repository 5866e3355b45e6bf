#include "winesap/nn/likelihoods.hpp"

#include <cmath>
#include <numbers>

#include "graph/checks.hpp"
#include "graph/shape.hpp"
#include "nn/ctc.hpp"
#include "nn/loss_parts.hpp"
#include "ops/autocast.hpp"
#include "ops/common.hpp"
#include "support/text.hpp"
#include "transforms/custom_vjp.hpp"
#include "winesap/compile.hpp"
#include "winesap/error.hpp"
#include "winesap/ops.hpp"

namespace winesap::nn::functional {
namespace {

/// Stands for the logarithm of 0 in CTC, where an infinity would make the gradient NaN.
constexpr double kLogOfNothing = -1e30;

Tensor log_of_total(const Tensors& logs) {
  Tensor peak = logs[0];
  for (const Tensor& term : logs) peak = stop_gradient(maximum(peak, term));
  Tensor total;
  for (const Tensor& term : logs)
    total = total.defined() ? total + exp(term - peak) : exp(term - peak);
  return peak + log(total);
}

Tensor shifted_right(const Tensor& rows, std::int64_t places, Scalar filling) {
  return slice(pad(rows, {{0, 0}, {places, 0}}, filling), 1, 0, rows.length(1));
}

void check_ctc(const Tensor& log_probs, const Tensor& targets, const Tensor& input_lengths,
               const Tensor& target_lengths, std::int64_t blank) {
  if (log_probs.ndim() != 3 || targets.ndim() != 2 || targets.length(0) != log_probs.length(1) ||
      input_lengths.shape() != Shape{targets.length(0)} ||
      target_lengths.shape() != input_lengths.shape()) {
    throw ShapeError(
        text("ctc_loss: got {}, {}, {} and {}, but needs [time, batch, classes], padded targets "
             "[batch, longest], and two lengths [batch]",
             to_string(log_probs.shape()), to_string(targets.shape()),
             to_string(input_lengths.shape()), to_string(target_lengths.shape())));
  }
  if (!is_integer(targets.dtype()) || !is_integer(input_lengths.dtype()) ||
      !is_integer(target_lengths.dtype())) {
    throw TypeError("ctc_loss: the targets and the lengths must be integers");
  }
  if (blank < 0 || blank >= log_probs.length(2)) {
    throw UsageError(
        text("ctc_loss: the blank {} is not among {} classes", blank, log_probs.length(2)));
  }
}

/// `values` as int32. Any that is not from 0 to `most` raises an index error.
Tensor within_range(std::string_view what, const Tensor& values, Size most) {
  const Tensor wide = astype(values, DType::Int64);
  const Tensor is_wrong = (wide < 0) | greater(wide, most);
  return checked(
      astype(where(is_wrong, 0, wide), DType::Int32), where(is_wrong, wide, 0),
      {text("ctc_loss: the {} {{}} is out of range; each must be from 0 to {{limit}}", what), true,
       most});
}

}  // namespace

// The gradient is PyTorch's, which stays finite and points the right way at 0 and 1.
Tensor binary_cross_entropy(const Tensor& input, const Tensor& target, const Tensor& weight,
                            Reduction reduction) {
  require_equal_shapes("binary_cross_entropy", input, target);
  const Tensor chance = as_wide_floating(input);
  const Tensor truth = astype(target, chance.dtype());
  const Tensor if_true = maximum(log(chance), -100);
  const Tensor if_false = maximum(log1p(-chance), -100);
  const auto pull_back = [=](const Tensors& grad) -> Tensors {
    return {grad[0] * (chance - truth) / maximum(chance * (1 - chance), 1e-12),
            grad[0] * (if_false - if_true)};
  };
  const Tensor losses =
      replace_vjp({chance, truth}, {(truth - 1) * if_false - truth * if_true}, pull_back)[0];
  return astype(reduce(weight.defined() ? losses * weight : losses, reduction),
                floating_dtype(autocast_wide(input)));
}

Tensor soft_margin_loss(const Tensor& input, const Tensor& target, Reduction reduction) {
  require_equal_shapes("soft_margin_loss", input, target);
  return reduce(-logsigmoid(autocast_wide(input) * target), reduction);
}

Tensor kl_div(const Tensor& input, const Tensor& target, Reduction reduction, bool log_target) {
  require_equal_shapes("kl_div", input, target);
  const Tensor truth = autocast_wide(target);
  if (log_target) return reduce(exp(truth) * (truth - input), reduction);
  return reduce(truth * (log(where(equal(truth, 0), 1, truth)) - input), reduction);
}

Tensor poisson_nll_loss(const Tensor& input, const Tensor& target,
                        const PoissonNLLOptions& options) {
  require_equal_shapes("poisson_nll_loss", input, target);
  const Tensor x = autocast_wide(input);
  Tensor losses = options.log_input ? exp(x) - target * x : x - target * log(x + options.eps);
  if (options.full) {
    const Tensor count = astype(where(target > 1, target, 1), losses.dtype());
    const Tensor stirling = count * (log(count) - 1) + log(count * (2 * std::numbers::pi)) * 0.5;
    losses = losses + where(target > 1, stirling, 0);
  }
  return reduce(losses, options.reduction);
}

Tensor gaussian_nll_loss(const Tensor& input, const Tensor& target, const Tensor& variance,
                         const GaussianNLLOptions& options) {
  require_equal_shapes("gaussian_nll_loss", input, target);
  Tensor spread =
      autocast_wide(variance.ndim() < input.ndim() ? expand_dims(variance, -1) : variance);
  if (input.ndim() == 0 || spread.shape() != collapsed(input.shape(), {input.ndim() - 1})) {
    require_equal_shapes("gaussian_nll_loss", input, variance);
  }
  // The limit passes the gradient on, so that a variance below it can grow again.
  spread = stop_gradient(maximum(spread, options.eps)) + (spread - stop_gradient(spread));
  const Tensor losses = (log(spread) + square(autocast_wide(input) - target) / spread) * 0.5;
  return reduce(options.full ? losses + 0.5 * std::log(2 * std::numbers::pi) : losses,
                options.reduction);
}

// The carry is the log-probability of having reached each state.
CtcForward ctc_forward(const Tensor& log_probs, const Tensor& targets, const Tensor& input_lengths,
                       const Tensor& target_lengths, const CTCOptions& options) {
  check_ctc(log_probs, targets, input_lengths, target_lengths, options.blank);
  const DeviceScope scope(log_probs.device());
  const Size longest = targets.length(1);
  const Tensor lengths = expand_dims(within_range("target length", target_lengths, longest), 1);
  const Tensor labels = within_range(
      "label", where(arange(longest) < lengths, astype(targets, DType::Int64), options.blank),
      log_probs.length(2) - 1);
  const Tensor states = pad(flatten(stack({full_like(labels, options.blank), labels}, 2), 1),
                            {{0, 0}, {0, 1}}, options.blank);
  const Tensor may_skip = not_equal(states, shifted_right(states, 2, options.blank));
  const Tensor emissions = maximum(
      take_along_axis(as_wide_floating(log_probs), expand_dims(states, 0), 2), kLogOfNothing);
  const Tensor running =
      positions_along(log_probs, 0, DType::Int32) <
      expand_dims(within_range("input length", input_lengths, log_probs.length(0)), 1);

  const auto advance = [&](const Tensors& carry, const Tensors& rows) -> ScanResult {
    const Tensor& reached = carry[0];
    const Tensor skipped = where(may_skip, shifted_right(reached, 2, kLogOfNothing), kLogOfNothing);
    const Tensor arrived =
        log_of_total({reached, shifted_right(reached, 1, kLogOfNothing), skipped});
    const Tensor next = where(rows[1], arrived + rows[0], reached);
    return {{next}, {next}};
  };
  const Tensor place = arange(states.length(1));
  const Tensor start =
      where(equal(place, 0), zeros(states.shape(), emissions.dtype()), kLogOfNothing);
  const ScanResult paths = scan(advance, {start}, {emissions, running});

  const Tensor is_end = equal(place, lengths * 2) | equal(place, lengths * 2 - 1);
  Tensor losses = -logsumexp(where(is_end, paths.carry[0], kLogOfNothing), {1});
  losses = where(losses > -kLogOfNothing / 2, options.zero_infinity ? 0 : HUGE_VAL, losses);
  if (options.reduction == Reduction::Mean) losses = losses / maximum(squeeze(lengths, 1), 1);
  const Tensor reached = moveaxis(paths.outputs[0], 0, 1);
  return {reduce(losses, options.reduction),
          where(reached < kLogOfNothing / 2, -HUGE_VAL, reached)};
}

Tensor ctc_loss(const Tensor& log_probs, const Tensor& targets, const Tensor& input_lengths,
                const Tensor& target_lengths, const CTCOptions& options) {
  return ctc_forward(log_probs, targets, input_lengths, target_lengths, options).loss;
}

}  // namespace winesap::nn::functional
