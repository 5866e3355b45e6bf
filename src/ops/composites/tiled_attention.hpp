/// Attention as matmuls and a softmax.
#pragma once

#include "ops/composites/attention.hpp"

namespace winesap {

/// With all the scores at once.
Tensor attend_plainly(const AttentionProblem& problem);

/// For each query, the logarithm of its softmax's denominator. The values play no part.
Tensor logsumexp_of_scores(const AttentionProblem& problem);

/// The second and third results of `attend_with_statistics`, in the bands of `attend_in_tiles`.
Tensors softmax_statistics(const AttentionProblem& problem);

/// The values of `attend_plainly`, a band of queries at a time. A causal band leaves out the keys
/// that none of its queries may see. Where all the scores would take much memory, a band is a loop
/// over tiles, and the backward pass computes each again, so that memory grows only linearly with
/// the length.
Tensor attend_in_tiles(const AttentionProblem& problem);

}  // namespace winesap
