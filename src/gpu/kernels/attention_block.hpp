/// What FlashAttention's templates share.
///
/// A threadgroup owns a block of rows, which are queries, or keys in the pass for their gradients.
/// It streams the other side, a stage at a time, and leaves out the stages that are masked for all
/// its rows. The lengths may be symbolic. The features are constant.
#pragma once

#include <array>

#include "gpu/kernels/attention.hpp"
#include "gpu/kernels/attention_softmax.hpp"
#include "gpu/kernels/evaluation.hpp"
#include "gpu/kernels/tile_layout.hpp"

namespace winesap::gpu::kernels {

struct BlockShape {
  std::uint32_t threads = 128;
  /// Of a threadgroup.
  std::uint32_t rows = 64;
  /// How many keys, or queries, it takes at a time.
  std::uint32_t stage = 16;
};

/// A thread's places along one side of a block's scores: each of `offsets` past `first * grain`.
/// No bit of an offset is ever set in that product.
struct ScoreAxis {
  Value first;
  std::vector<std::uint32_t> offsets;
  std::uint32_t grain = 1;

  Value start() const { return first * grain; }
};

/// A thread's scores in stage number `stage`: those of each of its rows with each of `lines`.
struct StageScores {
  Value stage;
  ScoreAxis lines;
};

/// From the first up to the end.
struct StageRange {
  Value first;
  Value end;
};

/// Each side has two operands. Number 0 gives the scores: it is the query or the key. Number 1 is
/// the output's gradient or the value.
class AttentionBlock {
 public:
  AttentionBlock(const Request& request, const BlockShape& shape);

  Writer& writer() { return writer_; }
  const compiler::Group& group() const { return group_; }
  const AttentionKernel& kernel() const { return kernel_; }
  const BlockShape& shape() const { return shape_; }
  const Point& corner() const { return corner_; }
  /// The thread's, counted within the block.
  const ScoreAxis& rows() const { return own_rows_; }

  /// Call it first.
  void take_rows(const ScoreAxis& rows);
  /// The stages outside which all is masked, for the rows of `threads` threads together.
  StageRange find_stages(std::uint32_t threads);

  compiler::ExpressionId input(int number) const { return group_.native_operands.at(number); }
  compiler::ExpressionId row_operand(int which) const;
  compiler::ExpressionId streamed_operand(int which) const;
  /// An input at each of the thread's rows.
  Values of_rows(AttentionInput which);

  /// The points of the thread's rows at those of the features.
  Evaluation at_features(const Pieces& own);
  /// That operand there, and zero beyond the features.
  Values load_rows(const Pieces& own, int which);
  /// The points of some lines, at those of the features if there are any. What lies beyond the axis
  /// is a copy of its last line.
  Evaluation at_lines(const StageScores& at, const Pieces* own);

  /// Scales and masks the dot products of queries and keys. A masked score is minus infinity.
  Values scores(const StageScores& at, const Values& dots);

  /// `sums` are weighted as the softmax says. `leads_rows` is true for one thread of each row.
  void store_output(const Pieces& own, Values sums, const OnlineSoftmax& softmax, Value leads_rows);
  /// Of the rows' operand `which`, with neither the scale nor dropout's factor yet.
  void store_gradient(const Pieces& own, int which, Values sums);
  /// These two do nothing in other passes than that of the scores' gradients.
  void store_score_gradients(const StageScores& at, const Values& gradients, Value leads);
  void clear_skipped_scores(const StageRange& taken);

  LaunchKernel finish() { return writer_.finish(group_count_); }

 private:
  void sort_stores();
  void find_corner();
  std::vector<Coordinate> features(Frame& frame, const Pieces& own) const;
  std::vector<Coordinate> lines(Frame& frame, const StageScores& at) const;
  Evaluation at_scores(const StageScores& at);
  Values with_mask(const StageScores& at, Values scores);
  Values within_reach(const StageScores& at, Values scores);

  const compiler::Group& group_;
  AttentionKernel kernel_;
  BlockShape shape_;
  Writer writer_;
  ir::Builder& code_;
  Frame frame_;
  Extent inner_;
  Extent stages_;
  /// For each result. One that nothing reads has none.
  std::array<std::vector<compiler::Store>, 3> stores_;
  Size group_count_ = 0;
  Point corner_;
  ScoreAxis own_rows_;
  Points rows_;
  Value scale_;
  /// The part of the inner axis that all the thread's rows reach, and whether all are solid.
  Value common_first_;
  Value common_end_;
  Value is_solid_;
};

/// Member number `member` of `members` threads takes `count` pieces, in turn with the others.
Pieces interleaved_pieces(Value member, std::uint32_t members, std::uint32_t count,
                          std::uint32_t width = 4);

/// `count` numbers from 0 on, `step` apart.
std::vector<std::uint32_t> stepped_offsets(std::uint32_t count, std::uint32_t step = 1);

inline std::uint32_t feature_count(const compiler::Group& attention) {
  return static_cast<std::uint32_t>(attention.columns.current());
}

/// The templates. In the first a few threads share out a row's features.
LaunchKernel attend_in_registers(const Request& request);
/// `dtype` is that of the tiles.
LaunchKernel attend_in_matrix_tiles(const Request& request, DType dtype);
LaunchKernel attend_with_few_rows(const Request& request);
bool can_attend_in_registers(const Machine& machine, std::int64_t features);
bool can_attend_in_matrix_tiles(const Machine& machine, DType dtype);

}  // namespace winesap::gpu::kernels
