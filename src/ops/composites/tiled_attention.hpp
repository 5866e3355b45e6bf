/// Attention as matmuls and a softmax.
#pragma once

#include "ops/composites/attention.hpp"

namespace winesap {

/// With all the scores at once.
Tensor attend_plainly(const AttentionProblem& problem);

/// The same values, a band of queries at a time. A causal band leaves out the keys that none of its
/// queries may see. Where all the scores would take much memory, a band is a loop over tiles, and
/// the backward pass computes each again, so that memory grows only linearly with the length.
Tensor attend_in_tiles(const AttentionProblem& problem);

}  // namespace winesap
