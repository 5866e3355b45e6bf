/// Losses that are the negative log-likelihood of a distribution, beyond those of functional.hpp.
/// Inputs and targets must have equal shapes, unless noted.
#pragma once

#include "winesap/nn/functional.hpp"

namespace winesap::nn {

struct PoissonNLLOptions {
  /// Whether the input is the logarithm of the rate.
  bool log_input = true;
  /// Adds Stirling's approximation of the term that depends on the target alone.
  bool full = false;
  double eps = 1e-8;
  Reduction reduction = Reduction::Mean;
};

struct GaussianNLLOptions {
  /// Adds the constant term.
  bool full = false;
  /// The least variance.
  double eps = 1e-6;
  Reduction reduction = Reduction::Mean;
};

struct CTCOptions {
  std::int64_t blank = 0;
  /// The mean is over each loss divided by its target's length.
  Reduction reduction = Reduction::Mean;
  /// Gives 0, and not infinity, for a target that cannot fit into its input.
  bool zero_infinity = false;
};

namespace functional {

/// `input` holds probabilities. Logarithms stop at -100.
Tensor binary_cross_entropy(const Tensor& input, const Tensor& target, const Tensor& weight = {},
                            Reduction reduction = Reduction::Mean);
/// The logistic loss, for targets of 1 and -1.
Tensor soft_margin_loss(const Tensor& input, const Tensor& target,
                        Reduction reduction = Reduction::Mean);
/// `input` holds log-probabilities. The divergence of a batch is the Sum over the batch size.
Tensor kl_div(const Tensor& input, const Tensor& target, Reduction reduction = Reduction::Mean,
              bool log_target = false);
Tensor poisson_nll_loss(const Tensor& input, const Tensor& target,
                        const PoissonNLLOptions& options = {});
/// `variance` has the input's shape, or that shape with its last axis 1 or missing.
Tensor gaussian_nll_loss(const Tensor& input, const Tensor& target, const Tensor& variance,
                         const GaussianNLLOptions& options = {});

/// Connectionist temporal classification, for `log_probs` [time, batch, classes], padded `targets`
/// [batch, longest], and lengths [batch]. A label or a length out of range makes every read of
/// the result throw IndexError.
Tensor ctc_loss(const Tensor& log_probs, const Tensor& targets, const Tensor& input_lengths,
                const Tensor& target_lengths, const CTCOptions& options = {});

}  // namespace functional
}  // namespace winesap::nn
