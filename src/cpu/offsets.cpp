#include "cpu/offsets.hpp"

#include <algorithm>
#include <bit>

namespace winesap::cpu {
namespace {

using compiler::Atom;
using compiler::Index;
using compiler::Term;

constexpr std::int64_t kLongestTable = std::int64_t{1} << 21;

Index index_of(const Term& term) {
  const Atom& atom = *term.atom;
  const bool quotient = atom.kind == Atom::Kind::Quotient;
  return (quotient ? atom.numerator / atom.amount : atom.numerator % atom.amount) *
         term.coefficient;
}

}  // namespace

Offsets::Offsets(const Index& index, const Box& whole)
    : constant_(index.constant()), axis_bits_(index.axis_bits()) {
  std::vector<Index> parts;
  for (const Term& term : index.terms()) {
    const Atom& atom = *term.atom;
    if (atom.kind == Atom::Kind::Axis) {
      strides_[atom.axis_id] = term.coefficient;
      continue;
    }
    uneven_bits_ |= atom.axis_bits;
    parts.resize(kMostAxes);
    const int axis = std::countr_zero(atom.axis_bits);
    const bool fits_table =
        std::has_single_bit(atom.axis_bits) && whole.size[axis] <= kLongestTable;
    Index& part = fits_table ? parts[static_cast<std::size_t>(axis)] : mixed_;
    part = part + index_of(term);
  }
  for (int axis = 0; axis < whole.rank && !parts.empty(); ++axis) {
    const Index& part = parts[static_cast<std::size_t>(axis)];
    if (part != Index()) tabulate(axis, part, whole.size[axis]);
  }
  if (mixed_.is_constant()) constant_ += mixed_.constant();
}

void Offsets::tabulate(int axis, const Index& part, std::int64_t extent) {
  tables_.resize(kMostAxes);
  std::vector<std::int64_t>& table = tables_[static_cast<std::size_t>(axis)];
  table.reserve(static_cast<std::size_t>(extent));
  for (PerAxis point; point[axis] < extent; ++point[axis]) {
    table.push_back(part.evaluate(point.values.data()) + point[axis] * strides_[axis]);
  }
}

void Offsets::list_along(int axis, std::int64_t first, std::int64_t count,
                         std::int64_t* parts) const {
  if (const std::int64_t* table = table_of(axis)) {
    std::copy_n(table + first, count, parts);
    return;
  }
  const std::int64_t step = strides_[axis];
  for (std::int64_t i = 0, part = first * step; i < count; ++i, part += step) parts[i] = part;
}

Runs Offsets::find_runs(const Box& box, std::uint64_t broken_axes, int& run_axis) const {
  broken_axes |= uneven_bits_;
  Runs runs;
  int axis = box.rank - 1;
  for (; axis >= 0; --axis) {
    if (box.size[axis] == 1) continue;
    if (((broken_axes >> axis) & 1U) != 0) break;
    if (runs.width == 1) runs.stride = strides_[axis];
    if (strides_[axis] != runs.stride * runs.width) break;
    runs.width *= box.size[axis];
  }
  run_axis = axis + 1;
  runs.count = box.point_count({0, run_axis});
  return runs;
}

void Offsets::list_starts(const Box& box, int run_axis, std::int64_t* starts) const {
  std::int64_t first = constant_;
  for (int axis = 0; axis < box.rank; ++axis) first += along(axis, box.start[axis]);
  starts[0] = first;
  std::int64_t count = 1;
  for (int axis = run_axis - 1; axis >= 0; --axis) {
    const std::int64_t size = box.size[axis];
    if (size == 1) continue;
    const std::int64_t origin = along(axis, box.start[axis]);
    if (count == 1) {
      list_along(axis, box.start[axis], size, starts);
      for (std::int64_t i = 0; i < size; ++i) starts[i] += first - origin;
    } else {
      for (std::int64_t step = 1; step < size; ++step) {
        const std::int64_t shift = along(axis, box.start[axis] + step) - origin;
        for (std::int64_t i = 0; i < count; ++i) starts[step * count + i] = starts[i] + shift;
      }
    }
    count *= size;
  }
  if (!mixed_.is_constant()) add_mixed(box, run_axis, count, starts);
}

void Offsets::add_mixed(const Box& box, int run_axis, std::int64_t count,
                        std::int64_t* starts) const {
  PerAxis point = box.start;
  for (std::int64_t run = 0; run < count; ++run) {
    starts[run] += mixed_.evaluate(point.values.data());
    for (int axis = run_axis - 1; axis >= 0; --axis) {
      if (++point[axis] < box.start[axis] + box.size[axis]) break;
      point[axis] = box.start[axis];
    }
  }
}

bool Offsets::stays_below(const Box& box, std::int64_t extent) const {
  if (!is_separable()) return false;
  std::int64_t lowest = constant_;
  std::int64_t highest = constant_;
  for (int axis = 0; axis < box.rank; ++axis) {
    if (box.size[axis] > 1 && !is_linear_in(axis)) return false;
    const std::int64_t first = along(axis, box.start[axis]);
    const std::int64_t last = along(axis, box.start[axis] + box.size[axis] - 1);
    lowest += std::min(first, last);
    highest += std::max(first, last);
  }
  return lowest >= 0 && highest < extent;
}

}  // namespace winesap::cpu
