/// What the templates of native kernels build on. native.cpp has their table.
#pragma once

#include "gpu/kernels/evaluation.hpp"

namespace winesap::gpu::kernels {

/// Loads a native kernel's operands, and stores its results, at positions computed at run time.
class NativeAccess {
 public:
  NativeAccess(Writer& writer, const compiler::Group& group);

  /// As a u32.
  Value extent(int axis_id) const;
  /// Fixes an axis for all later accesses. Nothing is stored where `position` is beyond it.
  void fix(int axis_id, Value position);

  /// For each of `positions` along one axis, `count` operands from number `first` on. A position
  /// beyond the axis reads its last element.
  std::vector<Values> load(int axis_id, const Values& positions, std::size_t first,
                           std::size_t count) const;
  /// For each of `positions`, all the results. A position beyond the axis stores nothing.
  void store(int axis_id, const Values& positions, const std::vector<Values>& results) const;

 private:
  Coordinate clamped(Frame& frame, int axis_id, Value position) const;
  Evaluation at(int axis_id, const Values& positions) const;

  const compiler::Group& group_;
  Frame frame_;
  std::array<Extent, compiler::kAxisCount> extents_;
  Point point_;
};

/// How many elements each thread of a group takes, if all must fit in shared memory at once. It is
/// odd, so that threads that step through their own elements never meet in a bank.
std::uint32_t elements_per_thread(const Machine& machine, std::uint32_t element_bytes);

/// The fewest doublings of `start` that reach `goal`.
int doublings_to_reach(std::int64_t start, std::int64_t goal);

/// Lane by lane.
Values select_all(Value condition, const Values& if_true, const Values& if_false);

/// Several values that change together.
class LocalValues {
 public:
  explicit LocalValues(const Values& initial) : locals_(initial.begin(), initial.end()) {}
  Values get() const;
  void set(const Values& values) const;

 private:
  std::vector<ir::Local> locals_;
};

}  // namespace winesap::gpu::kernels
