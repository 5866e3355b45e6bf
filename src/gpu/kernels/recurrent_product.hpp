/// The product in one step of a recurrent layer: a few samples times the weights of every gate.
///
/// A team of threads shares out the inner axis for a tile of samples and hidden units. Each member
/// ends up with all the gates of one unit in one sample, which no tiling of a matmul would give it.
#pragma once

#include <functional>

#include "gpu/kernels/frame.hpp"

namespace winesap::gpu::kernels {

class RecurrentProduct {
 public:
  /// Gives `width` neighbouring elements of one sample, from `first` on.
  using LoadSample = std::function<Values(Value sample, Value first, int width)>;

  /// The group's rows are the samples, and its columns the units. `weight` is an operand of
  /// [gates, units, inner], along the axes inner, column and row.
  RecurrentProduct(Writer& writer, const compiler::Group& group, compiler::ExpressionId weight,
                   int gates, Size inner);

  Size group_count() const;
  const Frame& frame() const { return frame_; }
  /// The thread's sample and unit. For each, the point of exactly one thread is real.
  const Point& own() const { return own_; }

  /// The sum for each gate. All threads of the threadgroup must reach it.
  Values multiply(const LoadSample& load_sample) const;

 private:
  /// All are powers of two.
  struct Layout {
    std::uint32_t samples = 1;
    std::uint32_t units = 1;
    std::uint32_t team = 1;
    /// The teams of a threadgroup, along the samples and along the units.
    std::uint32_t down = 1;
    std::uint32_t across = 1;
  };

  Layout lay_out() const;
  void place_thread();
  void accumulate(const Locals& sums, const LoadSample& load_sample, Value piece) const;
  Values own_totals(Values sums) const;

  Writer& writer_;
  const compiler::Group& group_;
  compiler::ExpressionId weight_;
  std::uint32_t gates_;
  Size inner_;
  /// The neighbours along the inner axis that a thread takes at a time.
  int width_;
  Layout layout_;
  Frame frame_;
  Value member_;
  std::vector<Coordinate> samples_;
  std::vector<Coordinate> units_;
  Point own_;
};

}  // namespace winesap::gpu::kernels
