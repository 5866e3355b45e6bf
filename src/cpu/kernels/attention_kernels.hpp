/// What FlashAttention does between its matmuls, to one query's scores for some keys.
#pragma once

#include <cstdint>
#include <limits>

namespace winesap::cpu {

/// Each array has an entry for each key.
struct ScoreRow {
  /// The products of the query and the keys. The kernels leave the kept probabilities there.
  float* scores = nullptr;
  /// Whole vectors.
  std::int64_t count = 0;
  float scale = 1;

  /// A key is within reach if `first <= position < end`. Either the query has a range of keys, or
  /// each key has a range of queries, and then `firsts` is not null.
  std::int32_t first = 0;
  std::int32_t end = 0;
  std::int32_t query = 0;
  const std::int32_t* firsts = nullptr;
  const std::int32_t* ends = nullptr;

  /// Null, or floats to add, or bools as a block holds them.
  const float* mask = nullptr;
  bool adds_mask = false;
  /// Null without dropout. A score is kept if its bits are less than the threshold.
  const std::uint16_t* random_bits = nullptr;
  std::int32_t threshold = 0;
};

/// The state of an online softmax.
struct RowTotals {
  float max = -std::numeric_limits<float>::infinity();
  float sum = 0;
};

struct RowStatistics {
  float max = 0;
  float inverse_sum = 0;
  float delta = 0;
  float dropout_factor = 1;
  /// If so, delta is summed anew from the row. The given one is rounded otherwise, and where one
  /// key takes all the probability, the difference would be all that is left of the gradient.
  bool has_all_keys = false;
};

struct AttentionKernels {
  /// Leaves the probabilities without their division by the sum. Returns what the output so far
  /// must be multiplied by, as the max has grown.
  float (*accumulate)(const ScoreRow& row, RowTotals& totals) = nullptr;
  /// Turns `gradients` from those of the kept probabilities into those of the scores.
  void (*differentiate)(const ScoreRow& row, const RowStatistics& statistics,
                        float* gradients) = nullptr;
};

AttentionKernels attention_kernels();

}  // namespace winesap::cpu
