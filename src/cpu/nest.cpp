#include "cpu/nest.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <utility>
#include <vector>

#include "support/arithmetic.hpp"

namespace winesap::cpu {
namespace {

using compiler::Atom;
using compiler::Index;
using compiler::Term;

/// The same bound in units of the largest block that it keeps or drops whole, as the part of a
/// concatenation is. Then it no longer depends on the place within a block.
compiler::Bound in_whole_blocks(const compiler::Bound& bound) {
  constexpr std::int64_t kShortestBlock = 8;
  const std::int64_t block = common_factor(bound.extent, bound.index.constant());
  if (block < kShortestBlock) return bound;
  return {bound.index / block, bound.extent / block};
}

bool is_linear(const Index& index) {
  return std::all_of(index.terms().begin(), index.terms().end(),
                     [](const Term& term) { return term.atom->kind == Atom::Kind::Axis; });
}

PerAxis consecutive_block_size(const Box& region, AxisRange axes, std::int64_t point_limit) {
  constexpr std::int64_t kVectorPoints = 64;
  PerAxis size;
  std::int64_t room = std::max<std::int64_t>(point_limit, 1);
  for (int axis = axes.end - 1; axis >= axes.first; --axis) {
    const std::int64_t extent = region.size[axis];
    // Even blocks leave no sliver at the end.
    size[axis] = divide_up(extent, divide_up(extent, room));
    if (size[axis] < extent && room >= kVectorPoints) {
      size[axis] = std::min(room, round_up(size[axis], kVectorPoints));
    }
    room = size[axis] == extent ? room / extent : 1;
  }
  return size;
}

}  // namespace

Nest::Nest(const compiler::Group& group, std::initializer_list<int> order) {
  for (const int group_axis : order) {
    group_axes_[whole_.rank] = group_axis;
    units_[whole_.rank] = 1;
    whole_.size[whole_.rank++] = group.extent(group_axis);
  }
}

void Nest::split_axes(const compiler::Group& group) {
  for (const compiler::Store& store : group.stores) split_for(store.index);
  for (const compiler::Store& store : group.element_stores) split_for(store.index);
  for (const compiler::Expression& expression : group.expressions) {
    split_for(expression.index);
    for (const compiler::Bound& bound : expression.mask) split_for(bound.index);
  }
  for (const compiler::Expression& expression : group.expressions) {
    for (const compiler::Bound& bound : expression.mask) split_for(in_whole_blocks(bound).index);
  }
}

void Nest::split_for(const Index& index) {
  if (is_linear(index)) return;
  while (whole_.rank < kMostAxes && !as_affine(index) &&
         (split_affine(index) || split_once(rewrite(index)))) {
  }
}

// The usual case, which needs no rewriting: a division of something affine.
bool Nest::split_affine(const Index& index) {
  for (const Term& term : index.terms()) {
    const Atom& division = *term.atom;
    if (division.kind == Atom::Kind::Axis || as_affine(division)) continue;
    const std::optional<Affine> numerator = as_affine(division.numerator);
    for (int axis = 0; numerator && axis < whole_.rank; ++axis) {
      if (split_at_period(axis, numerator->strides[axis], division.amount)) return true;
    }
    if (!numerator && split_affine(division.numerator)) return true;
  }
  return false;
}

bool Nest::split_at_period(int axis, std::int64_t stride, std::int64_t divisor) {
  const std::int64_t extent = whole_.size[axis];
  const std::int64_t period = divisor / std::gcd(divisor, stride);
  // Where the period does not divide the axis, a common factor still leaves short even runs.
  const std::int64_t inner_extent = std::gcd(period, extent);
  if (inner_extent == 1 || period >= extent) return false;
  split(axis, inner_extent);
  return true;
}

bool Nest::split_once(const Index& index) {
  for (const Term& term : index.terms()) {
    const Atom& division = *term.atom;
    if (division.kind == Atom::Kind::Axis) continue;
    for (const Term& part : division.numerator.terms()) {
      if (part.atom->kind == Atom::Kind::Axis &&
          split_at_period(part.atom->axis_id, part.coefficient, division.amount)) {
        return true;
      }
    }
    if (split_once(division.numerator)) return true;
  }
  return false;
}

void Nest::split(int axis, std::int64_t inner_extent) {
  for (int later = whole_.rank++; later > axis; --later) {
    whole_.size[later] = whole_.size[later - 1];
    group_axes_[later] = group_axes_[later - 1];
    units_[later] = units_[later - 1];
  }
  whole_.size[axis] /= inner_extent;
  whole_.size[axis + 1] = inner_extent;
  units_[axis] *= inner_extent;
}

PerAxis Nest::distances(const Index& index) const {
  std::array<std::int64_t, compiler::kAxisCount> point{};
  const std::int64_t origin = index.evaluate(point.data());
  PerAxis steps;
  for (int axis = 0; axis < whole_.rank; ++axis) {
    if (whole_.size[axis] == 1) continue;
    point = {};
    point.at(group_axes_[axis]) = units_[axis];
    steps[axis] = std::abs(index.evaluate(point.data()) - origin);
  }
  return steps;
}

void Nest::follow_memory(AxisRange range, const Index& index) {
  if (range.end - range.first < 2) return;
  const PerAxis steps = distances(index);
  std::vector<int> order(range.end - range.first);
  std::iota(order.begin(), order.end(), range.first);
  // An axis along which the index stands still goes first.
  std::stable_sort(order.begin(), order.end(), [&](int a, int b) {
    return steps[b] != 0 && (steps[a] == 0 || steps[a] > steps[b]);
  });
  const Nest before = *this;
  for (int axis = range.first; axis < range.end; ++axis) {
    const int from = order[axis - range.first];
    whole_.size[axis] = before.whole_.size[from];
    group_axes_[axis] = before.group_axes_[from];
    units_[axis] = before.units_[from];
  }
}

Index Nest::rewrite(const Index& index) const {
  return index.substitute([this](int group_axis, std::int64_t /*extent*/) {
    Index flat;
    for (int axis = 0; axis < whole_.rank; ++axis) {
      if (group_axes_[axis] == group_axis)
        flat = flat + Index::axis(axis, whole_.size[axis]) * units_[axis];
    }
    return flat;
  });
}

std::optional<Affine> Nest::as_affine(const Index& index) const {
  Affine sum{index.constant()};
  for (const Term& term : index.terms()) {
    const std::optional<Affine> atom = as_affine(*term.atom);
    if (!atom) return std::nullopt;
    sum.add(*atom, term.coefficient);
  }
  return sum;
}

// A division is affine if the strides that the divisor does not divide never add up to a carry.
std::optional<Affine> Nest::as_affine(const Atom& atom) const {
  Affine whole;
  if (atom.kind == Atom::Kind::Axis) {
    for (int axis = 0; axis < whole_.rank; ++axis) {
      if (group_axes_[axis] == atom.axis_id && whole_.size[axis] > 1)
        whole.strides[axis] = units_[axis];
    }
    return whole;
  }
  std::optional<Affine> rest = as_affine(atom.numerator);
  if (!rest) return std::nullopt;
  const std::int64_t divisor = atom.amount;
  std::int64_t lowest = rest->constant;
  std::int64_t highest = rest->constant;
  for (int axis = 0; axis < whole_.rank; ++axis) {
    std::int64_t& stride = rest->strides[axis];
    if (stride % divisor == 0) whole.strides[axis] = std::exchange(stride, 0) / divisor;
    (stride < 0 ? lowest : highest) += stride * (whole_.size[axis] - 1);
  }
  whole.constant = divide_down(lowest, divisor);
  if (highest >= (whole.constant + 1) * divisor) return std::nullopt;
  rest->constant -= whole.constant * divisor;
  return atom.kind == Atom::Kind::Quotient ? whole : *rest;
}

compiler::Bound Nest::coarsened(const compiler::Bound& bound) const {
  const compiler::Bound coarse = in_whole_blocks(bound);
  return as_affine(coarse.index) || is_linear(rewrite(coarse.index)) ? coarse : bound;
}

AxisRange Nest::pieces(int group_axis) const {
  const auto end = group_axes_.begin() + whole_.rank;
  const auto first = std::find(group_axes_.begin(), end, group_axis);
  const auto first_axis = static_cast<int>(first - group_axes_.begin());
  return {first_axis, first_axis + static_cast<int>(std::count(first, end, group_axis))};
}

std::int64_t Nest::position(const Box& box, int group_axis) const {
  const AxisRange range = pieces(group_axis);
  std::int64_t flat = 0;
  for (int axis = range.first; axis < range.end; ++axis) {
    flat = flat * whole_.size[axis] + box.start[axis];
  }
  return flat;
}

Index Nest::position(int group_axis) const {
  const AxisRange range = pieces(group_axis);
  Index flat;
  for (int axis = range.first; axis < range.end; ++axis) {
    flat = flat * whole_.size[axis] + Index::axis(axis, whole_.size[axis]);
  }
  return flat;
}

Tiling::Tiling(const Box& region, AxisRange axes, std::int64_t point_limit)
    : Tiling(region, axes, consecutive_block_size(region, axes, point_limit)) {}

Tiling::Tiling(const Box& region, AxisRange axes, const PerAxis& block_size)
    : region_(region), axes_(axes), block_size_(block_size) {
  for (int axis = axes.first; axis < axes.end; ++axis) {
    counts_[axis] = divide_up(region.size[axis], block_size[axis]);
    block_count_ *= counts_[axis];
  }
}

std::int64_t Tiling::largest_block_points() const {
  return Box{.rank = region_.rank, .start = {}, .size = block_size_}.point_count(axes_);
}

void Tiling::place(std::int64_t block, Box& box) const {
  for (int axis = axes_.end - 1; axis >= axes_.first; --axis) {
    std::int64_t along = 0;
    if (block < counts_[axis]) {
      along = block;
      block = 0;
    } else if (counts_[axis] > 1) {
      along = block % counts_[axis];
      block /= counts_[axis];
    }
    const std::int64_t skipped = along * block_size_[axis];
    box.start[axis] = region_.start[axis] + skipped;
    box.size[axis] = std::min(block_size_[axis], region_.size[axis] - skipped);
  }
}

}  // namespace winesap::cpu
