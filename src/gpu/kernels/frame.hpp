/// Points in a loop nest, as a thread sees them.
///
/// A template describes each coordinate twice at once: as a value of the kernel, and as an Index
/// over variables such as "this thread's column". Putting the Index into the index of a load shows,
/// while the kernel is written, which accesses are neighbours and which divisions cancel.
#pragma once

#include <array>

#include "gpu/kernels/writer.hpp"

namespace winesap::gpu::kernels {

struct Coordinate {
  compiler::Index index;
  Value value;
  /// False where it lies beyond the axis. `value` is then the last index on the axis.
  Value is_real;
};

Coordinate operator+(const Coordinate& a, const Coordinate& b);
Coordinate operator+(const Coordinate& a, std::int64_t offset);
Coordinate operator*(const Coordinate& a, std::int64_t factor);
Coordinate operator/(const Coordinate& a, std::int64_t divisor);

/// A coordinate for each `compiler::Axis`.
using Point = std::array<Coordinate, compiler::kAxisCount>;
using Points = std::vector<Point>;

Value is_real(const Point& point);
/// For each of `points`, a copy at each of `places` along one axis.
Points spread(const Points& points, int axis_id, const std::vector<Coordinate>& places);

/// A set of variables. A copy of a frame may be given more of them. Declare what changes least
/// first: indices are summed in that order, so that the sums can leave loops.
class Frame {
 public:
  explicit Frame(Writer& writer) : writer_(&writer) {}

  Writer& writer() const { return *writer_; }

  Coordinate constant(Size place) const;
  /// A list of the one point whose coordinates are all 0.
  Points origin() const;
  /// A variable that runs from 0 to `count` - 1.
  Coordinate declare(Value value, Size count);
  /// `place`, held within `extent`, so that loads need no branch.
  Coordinate clamp(const Coordinate& place, const Extent& extent);
  /// The `width` places of piece number `piece`, on an axis that has `pieces` of them.
  std::vector<Coordinate> piece(const Coordinate& piece, const Extent& pieces, int width);

  /// An index over a group's axes, as an index over this frame's variables.
  static compiler::Index at(const compiler::Index& index, const Point& point);
  static compiler::Mask at(const compiler::Mask& mask, const Point& point);

  /// The value of one of a group's indices or masks, which must outlive the writer.
  Value value_of(const compiler::Index& index, const Point& point) const;
  Value value_of(const compiler::Mask& mask, const Point& point) const;

 private:
  Writer* writer_;
  Values variables_;
};

}  // namespace winesap::gpu::kernels
