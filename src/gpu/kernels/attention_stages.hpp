/// The side of attention that streams through shared memory, with what its scores need besides:
/// the queries' statistics, and a bit for each score that dropout keeps.
#pragma once

#include <functional>
#include <optional>

#include "gpu/kernels/attention_block.hpp"
#include "gpu/kernels/packed_load.hpp"

namespace winesap::gpu::kernels {

/// Each key, or query, of a stage takes a line for each of its two operands.
struct LineShape {
  /// Rounded up to what the template takes at a time.
  std::uint32_t features = 64;
  ir::Element element = ir::Element::F32;
  /// Whether an entry has eight 16-bit elements in four words. If not, it has four elements.
  bool is_packed = false;
  /// After each line, so that lines start in different banks.
  std::uint32_t gap_entries = 0;

  std::uint32_t entry_elements() const { return is_packed ? 8 : 4; }
  std::uint32_t entries() const { return features / entry_elements() + gap_entries; }
};

/// P and dS of the FlashAttention papers. P is 0 where dropout strikes.
struct ScoreGradients {
  Values probabilities;
  Values gradients;
};

class AttentionStages {
 public:
  /// The block must have taken its rows.
  AttentionStages(AttentionBlock& block, const LineShape& lines);

  /// The shared array: the lines of operand 0, then those of operand 1.
  int array() const { return array_; }

  /// Calls `body` with the number of each stage, while it is in shared memory.
  void for_each(const std::function<void(Value)>& body);

  /// `weights`, one for each score, with zeros where dropout strikes.
  Values without_dropped(const StageScores& at, Values weights);
  /// From the dot products of queries and keys, and those of the output's gradient and the values.
  ScoreGradients score_gradients(const StageScores& at, const Values& dots,
                                 const Values& gradient_dots);

 private:
  struct Fetched {
    Evaluation points;
    std::vector<PackedLoad> packed;
  };

  bool drops() const { return block_.kernel().dropout > 0; }
  std::uint32_t threads_per_line() const { return shape_.threads / shape_.stage; }
  Fetched fetch(Value stage);
  Values entry_of(Fetched& fetched, int which, std::uint32_t round) const;
  void stash(Fetched& fetched);
  void draw_kept_bits(Value stage);
  Values are_kept(const StageScores& at);
  /// The row max, one over the row sum and delta, for each of the thread's queries.
  std::vector<Values> statistics(const StageScores& at);

  AttentionBlock& block_;
  Writer& writer_;
  ir::Builder& code_;
  BlockShape shape_;
  LineShape lines_;
  bool has_key_rows_;
  int array_;
  /// Where the queries stream, an entry for each. Else the thread holds those of its rows.
  std::optional<int> statistics_array_;
  std::vector<Values> row_statistics_;
  /// For each query of the block's scores in a stage, `kept_words_` words of `word_keys_` bits.
  std::optional<int> kept_array_;
  std::uint32_t kept_words_ = 0;
  std::uint32_t word_keys_ = 0;
};

}  // namespace winesap::gpu::kernels
