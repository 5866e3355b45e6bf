/// Which of attention's probabilities dropout keeps. Every form of attention keeps the same.
///
/// Philox costs as much as a score's share of both matmuls, so a score takes only 16 random bits.
/// Number the rows of the scores through all batches. Eight neighbouring keys then share the
/// counter `row * ceil(keys / 8) + key / 8`, and take the halves of its words, the low one first.
#pragma once

#include "winesap/tensor.hpp"

namespace winesap {

struct AttentionDropout {
  static constexpr std::uint32_t kCounterKeys = 8;
  static constexpr std::uint32_t kScoreBits = 16;

  double rate = 0;

  /// A score is kept if its bits are less than this.
  std::uint32_t threshold() const;
  /// What a kept probability is multiplied by.
  double factor() const { return rate < 1 ? 1 / (1 - rate) : 1; }

  /// For the first `keys` of `all_keys`. `rows` is uint64, and its last axis has length 1.
  Tensor kept(const Tensor& seed, const Tensor& stream, const Tensor& rows, Size keys,
              Size all_keys) const;
};

}  // namespace winesap
