/// Attention as one kernel forward and two backward, none of which stores a score.
#pragma once

#include "nn/tiled_attention.hpp"

namespace winesap::nn {

/// Whether the device has such kernels for the problem, and they are the better choice.
bool fusing_pays(const AttentionProblem& problem);

/// The problem has no dropout, and its three operands have one dtype and equally many features.
Tensor attend_fused(const AttentionProblem& problem);

}  // namespace winesap::nn
