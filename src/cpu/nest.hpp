/// The loop nest that a group runs in, and the boxes that it is cut into.
///
/// The compiler's axes are flat, so shapes show only as quotients and remainders. Splitting an
/// axis at such a divisor makes the indices linear again, and contiguous runs reappear.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <optional>

#include "compiler/ir/group.hpp"

namespace winesap::cpu {

constexpr int kMostAxes = 12;
/// The most points that are evaluated at a time. A few values of this size fit in the L1 cache.
constexpr std::int64_t kBlockPoints = 1024;

/// A number for each axis of a nest.
struct PerAxis {
  std::array<std::int64_t, kMostAxes> values = {};
  std::int64_t& operator[](int axis) { return values[static_cast<std::size_t>(axis)]; }
  std::int64_t operator[](int axis) const { return values[static_cast<std::size_t>(axis)]; }
};

/// The axes from `first` up to, but not including, `end`.
struct AxisRange {
  int first = 0;
  int end = 0;
};

/// A range along each axis of a nest. Its points are laid out row-major.
struct Box {
  int rank = 0;
  PerAxis start;
  PerAxis size;

  AxisRange axes() const { return {0, rank}; }
  std::int64_t point_count(AxisRange range) const {
    std::int64_t count = 1;
    for (int axis = range.first; axis < range.end; ++axis) count *= size[axis];
    return count;
  }
};

/// A constant, plus a multiple of each axis of a nest.
struct Affine {
  std::int64_t constant = 0;
  PerAxis strides = {};

  void add(const Affine& other, std::int64_t factor) {
    constant += other.constant * factor;
    for (int axis = 0; axis < kMostAxes; ++axis) strides[axis] += other.strides[axis] * factor;
  }
};

class Nest {
 public:
  /// An axis for each of the group's axes in `order`, slowest first. Its other axes are held at 0.
  Nest(const compiler::Group& group, std::initializer_list<int> order);

  /// Splits axes wherever that removes a quotient or a remainder from the group's indices.
  void split_axes(const compiler::Group& group);

  /// Sorts the axes in `range` so that `index` moves least along the fastest. After that, `pieces`
  /// holds only if the range lay within one of the group's axes.
  void follow_memory(AxisRange range, const compiler::Index& index);
  /// How far `index` moves in the first step along each axis.
  PerAxis distances(const compiler::Index& index) const;

  /// An index over the group's axes, as one over the nest's.
  compiler::Index rewrite(const compiler::Index& index) const;

  /// The same, if it plainly has no quotient and no remainder there. This takes a fraction of the
  /// time of `rewrite`, which counts because jobs are made again for each new size.
  std::optional<Affine> as_affine(const compiler::Index& index) const;
  std::optional<Affine> as_affine(const compiler::Atom& atom) const;

  /// An equal bound, in the largest blocks that it keeps or drops whole, if that makes it affine.
  compiler::Bound coarsened(const compiler::Bound& bound) const;

  /// All the points.
  const Box& whole() const { return whole_; }
  /// The pieces of one of the group's axes.
  AxisRange pieces(int group_axis) const;
  /// The row-major place among the pieces of one of the group's axes: at the start of `box`, and
  /// as an index over the nest's axes.
  std::int64_t position(const Box& box, int group_axis) const;
  compiler::Index position(int group_axis) const;

 private:
  void split_for(const compiler::Index& index);
  bool split_affine(const compiler::Index& index);
  bool split_once(const compiler::Index& index);
  bool split_at_period(int axis, std::int64_t stride, std::int64_t divisor);
  void split(int axis, std::int64_t inner_extent);

  Box whole_;
  /// For each axis: the group's axis that it is a piece of, and how far a step moves along that.
  std::array<int, kMostAxes> group_axes_ = {};
  PerAxis units_;
};

/// Cuts `region` along `axes` into blocks, numbered row-major.
class Tiling {
 public:
  /// Blocks of at most `point_limit` points that follow each other in row-major order.
  Tiling(const Box& region, AxisRange axes, std::int64_t point_limit);
  Tiling(const Box& region, AxisRange axes, const PerAxis& block_size);

  std::int64_t block_count() const { return block_count_; }
  std::int64_t largest_block_points() const;
  /// Sets `box` to a block, along this tiling's axes only.
  void place(std::int64_t block, Box& box) const;

 private:
  Box region_;
  AxisRange axes_;
  PerAxis block_size_;
  PerAxis counts_;
  std::int64_t block_count_ = 1;
};

}  // namespace winesap::cpu
