/// Attention, a tile of queries at a time.
///
/// A causal tile leaves out the keys that none of its queries may see. Where all the scores would
/// take much memory, tiles run in turn and the backward pass computes each again, so that memory
/// grows only linearly with the length.
#pragma once

#include "winesap/tensor.hpp"

namespace winesap::nn {

/// Up to this many scores are kept for the backward pass, which is faster than computing them
/// again.
constexpr std::int64_t kKeptScores = 1 << 25;

/// The operands have been checked, and the mask stretches to the scores.
struct AttentionProblem {
  Tensor query;
  Tensor key;
  Tensor value;
  /// Bool, floating or undefined.
  Tensor mask;
  double scale = 1;
  double dropout = 0;
  bool is_causal = false;
};

Tensor attend_in_tiles(const AttentionProblem& problem);

}  // namespace winesap::nn
