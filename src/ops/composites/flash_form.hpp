/// Attention as FlashAttention's passes: one forward and two backward, which keep no score.
#pragma once

#include "graph/composite.hpp"
#include "ops/composites/attention.hpp"

namespace winesap {

enum class GradientForm : std::uint8_t {
  Composed,
  Flash,
  /// The gradient of the scores is in memory for a moment. See `AttentionPass::ScoreGradients`.
  FlashStoringScores,
  /// See `AttentionPass::AllGradients`.
  FlashInOnePass,
};

/// Whether the device has such kernels for the problem, and they are the better choice.
bool takes_flash_form(const AttentionProblem& problem, const KernelFit& fit);
/// `gradient` is that of the output.
GradientForm choose_gradient_form(const AttentionProblem& problem, const Tensor& gradient,
                                  bool wants_mask, const KernelFit& fit);

/// As `attend_with_statistics` gives them. The three operands have one dtype.
Tensors flash_attention_results(const AttentionProblem& problem);
/// Of the query, the key and the value, and where the scores are stored also of a floating mask.
Tensors flash_attention_gradients(const AttentionProblem& problem, const Tensor& gradient,
                                  GradientForm form);

}  // namespace winesap
