/// What both templates of attention share. A group of threads owns some rows, and walks through the
/// others that any of them may see, a stage of them at a time.
#pragma once

#include <functional>

#include "gpu/kernels/evaluation.hpp"

namespace winesap::gpu::kernels {

struct WalkShape {
  std::uint32_t threads = 128;
  /// Of a group.
  std::uint32_t rows = 64;
  /// The others in a stage.
  std::uint32_t stage = 16;
  /// Rounded up to what the template takes at a time.
  std::uint32_t features = 64;
  /// How far apart the others lie in shared memory, in entries of four elements.
  std::uint32_t line_entries = 16;
  ir::Element element = ir::Element::F32;
};

/// What weighs the others in a gradient: the first operand by the slope, the second by the share.
struct GradientWeights {
  Values slopes;
  Values shares;
};

class AttentionWalk {
 public:
  AttentionWalk(const Request& request, const WalkShape& shape);

  Writer& writer() { return writer_; }
  const compiler::Attention& attention() const { return group_.attention; }
  /// Holds both operands of the others: `stage` lines of the first, then as many of the second.
  int staged() const { return staged_; }

  /// The thread's rows are `count` from `first` on, counted within the group. Call it first.
  void take_rows(Value first, std::uint32_t count);

  /// The points of the thread's rows at pieces of four features: `count` pieces, from `first` on
  /// and `apart` apart. `first` is less than `apart`.
  Evaluation at_features(Value first, std::uint32_t apart, std::uint32_t count);
  /// An operand at those points, and zero beyond the features.
  Values own_operand(Evaluation& points, int which) const;

  /// Calls `body` with the number of each stage, while the first `operands` of it are staged.
  void for_each_stage(int operands, const std::function<void(Value)>& body);

  /// The points of the thread's rows at the others that lie `offsets` past `first`, whose loads are
  /// then under way. `first` counts in units of `grain`.
  Evaluation at_others(Value first, std::uint32_t grain, const std::vector<std::uint32_t>& offsets);
  /// From the products of the first operands. A score that is hidden is minus infinity.
  Values scores(Evaluation& pairs, const Values& matmuls) const;
  /// `pulls` are the products of the second operands.
  GradientWeights gradient_weights(Evaluation& pairs, const Values& scores,
                                   const Values& pulls) const;

  /// The gradients of the first and the second operand, the former not yet scaled.
  void store_gradients(Evaluation& points, std::vector<Values> sums) const;
  /// `sums` are weighted by exp(score - peak), and each row has the total of those weights.
  void store_output(Evaluation& points, Values sums, const Values& totals) const;
  /// One thread of each row calls it.
  void store_statistics(const Values& peaks, const Values& totals);

  LaunchKernel finish() { return writer_.finish(group_count_); }

 private:
  void find_corner();
  void find_stages();
  std::vector<Coordinate> features(Frame& frame, Value first, std::uint32_t apart,
                                   std::uint32_t count) const;
  Evaluation fetch(Value stage, int operands);
  void stash(Evaluation& fetched, int operands);

  const compiler::Group& group_;
  WalkShape shape_;
  Writer writer_;
  ir::Builder& code_;
  Frame frame_;
  int staged_;
  Extent others_;
  Extent feature_pieces_;
  Extent stages_;
  std::int64_t group_count_ = 0;
  Point corner_;
  Points rows_;
  /// For each of `rows_`.
  Values firsts_;
  Values ends_;
  /// The group's.
  Value first_stage_;
  Value end_stage_;
};

/// The peak that scores are measured from: 0 for a row that has seen nothing.
Value usable_peak(Value largest);

/// The two templates. In the first a few threads share out a row's features.
LaunchKernel attend_in_registers(const Request& request);
/// `dtype` is that of the tiles.
LaunchKernel attend_in_matrix_tiles(const Request& request, DType dtype);
bool can_attend_in_registers(const Machine& machine, std::int64_t features);
bool can_attend_in_matrix_tiles(const Machine& machine, std::int64_t features, DType dtype);

}  // namespace winesap::gpu::kernels
