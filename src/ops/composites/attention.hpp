/// Scaled dot-product attention. Lowering makes it FlashAttention's kernels or tiles of matmuls.
#pragma once

#include "winesap/tensor.hpp"

namespace winesap {

/// Up to this many scores are kept for the backward pass, which is faster than computing them
/// again.
constexpr std::int64_t kKeptScores = 1 << 25;

struct AttentionSettings {
  double scale = 1;
  double dropout = 0;
  bool is_causal = false;
  /// Takes FlashAttention's form at any size, so that small cases can check its kernels.
  bool forces_flash = false;
};

/// The operands have been checked, and the mask stretches to the scores.
struct AttentionProblem {
  Tensor query;
  Tensor key;
  Tensor value;
  /// Bool, floating or undefined.
  Tensor mask = {};
  AttentionSettings settings = {};
  /// Dropout's random numbers, as for Op::RandomBits. `attend` draws these if there is no seed.
  Tensor seed = {};
  Tensor stream = {};
  /// Nothing, or what `attend_with_statistics` gave for this problem. A gradient in another program
  /// than that then need not run the forward pass again.
  Tensors known = {};

  /// The axes before the last two, of the scores and of the output.
  Shape score_batch() const;
  Shape output_batch() const;
  Shape score_shape() const;
  /// For choices that affect only speed.
  std::int64_t estimated_scores() const;
};

Tensor attend(const AttentionProblem& problem);
/// The output, and for each query FlashAttention's row max and one over its row sum. No gradient
/// flows through those two.
Tensors attend_with_statistics(const AttentionProblem& problem);

}  // namespace winesap
