#include "cpu/offsets.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "support/arithmetic.hpp"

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

thread_local std::uint64_t table_bytes = 0;

/// An index over one axis is linear between the points at which one of its quotients changes.
struct Segment {
  std::int64_t start = 0;
  std::int64_t slope = 0;
  std::int64_t length = INT64_MAX;
};

Segment segment_from(const std::vector<Term>& terms, std::int64_t position);

Segment segment_from(const Atom& atom, std::int64_t position) {
  if (atom.kind == Atom::Kind::Axis) return {position, 1};
  Segment numerator = segment_from(atom.numerator.terms(), position);
  numerator.start += atom.numerator.constant().current();
  const std::int64_t divisor = atom.amount;
  const std::int64_t rest = numerator.start % divisor;
  std::int64_t length = numerator.length;
  if (numerator.slope > 0) length = std::min(length, (divisor - 1 - rest) / numerator.slope + 1);
  if (numerator.slope < 0) length = std::min(length, rest / -numerator.slope + 1);
  if (atom.kind == Atom::Kind::Quotient) return {numerator.start / divisor, 0, length};
  return {rest, numerator.slope, length};
}

Segment segment_from(const std::vector<Term>& terms, std::int64_t position) {
  Segment sum;
  for (const Term& term : terms) {
    const Segment own = segment_from(*term.atom, position);
    const std::int64_t coefficient = term.coefficient;
    sum = {sum.start + own.start * coefficient, sum.slope + own.slope * coefficient,
           std::min(sum.length, own.length)};
  }
  return sum;
}

/// A sum of terms over one axis grows by `shift` in any `length` steps.
struct Period {
  std::int64_t length = 1;
  std::int64_t shift = 0;
};

Period period_of(const std::vector<Term>& terms, std::int64_t extent);

Period period_of(const Atom& atom, std::int64_t extent) {
  if (atom.kind == Atom::Kind::Axis) return {1, 1};
  const Period numerator = period_of(atom.numerator.terms(), extent);
  const std::int64_t divisor = atom.amount;
  const std::int64_t common = std::gcd(numerator.shift, divisor);
  if (divisor / common >= divide_up(extent, numerator.length)) return {extent};
  return {numerator.length * (divisor / common),
          atom.kind == Atom::Kind::Quotient ? numerator.shift / common : 0};
}

/// The length is `extent` if the axis ends before a second period begins.
Period period_of(const std::vector<Term>& terms, std::int64_t extent) {
  Period sum;
  for (const Term& term : terms) {
    const Period own = period_of(*term.atom, extent);
    const std::int64_t length = std::lcm(sum.length, own.length);
    if (length >= extent) return {extent};
    sum = {length, sum.shift * (length / sum.length) +
                       own.shift * term.coefficient.current() * (length / own.length)};
  }
  return sum;
}

}  // namespace

std::uint64_t tabulated_bytes() { return table_bytes; }

Offsets::Offsets(const Index& index, const Box& whole)
    : constant_(index.constant()), axis_bits_(index.axis_bits()) {
  std::array<std::vector<Term>, kMostAxes> parts;
  for (const Term& term : index.terms()) {
    const Atom& atom = *term.atom;
    if (atom.kind == Atom::Kind::Axis) {
      strides_[atom.axis_id] = term.coefficient;
      continue;
    }
    uneven_bits_ |= atom.axis_bits;
    const int axis = std::countr_zero(atom.axis_bits);
    const bool fits_table =
        std::has_single_bit(atom.axis_bits) && whole.size[axis] <= kLongestTable;
    if (fits_table) {
      parts[static_cast<std::size_t>(axis)].push_back(term);
    } else {
      mixed_ = mixed_ + index_of(term);
    }
  }
  for (int axis = 0; axis < whole.rank; ++axis) {
    const std::vector<Term>& terms = parts[static_cast<std::size_t>(axis)];
    if (!terms.empty()) tabulate(axis, terms, whole.size[axis]);
  }
  if (mixed_.is_constant()) constant_ += mixed_.constant();
}

Offsets::Offsets(const Index& index, const Nest& nest) {
  const Box& whole = nest.whole();
  Affine sum{index.constant()};
  std::array<std::vector<Term>, kMostAxes> parts;
  for (const Term& term : index.terms()) {
    if (const std::optional<Affine> atom = nest.as_affine(*term.atom)) {
      sum.add(*atom, term.coefficient);
      continue;
    }
    const auto [axis, end] = nest.pieces(std::countr_zero(term.atom->axis_bits));
    if (!std::has_single_bit(term.atom->axis_bits) || end != axis + 1 ||
        whole.size[axis] > kLongestTable) {
      *this = Offsets(nest.rewrite(index), whole);
      return;
    }
    parts[static_cast<std::size_t>(axis)].push_back(term);
    uneven_bits_ |= std::uint64_t{1} << axis;
  }
  constant_ = sum.constant;
  strides_ = sum.strides;
  axis_bits_ = uneven_bits_;
  for (int axis = 0; axis < whole.rank; ++axis) {
    if (strides_[axis] != 0) axis_bits_ |= std::uint64_t{1} << axis;
    if (!is_linear_in(axis))
      tabulate(axis, parts[static_cast<std::size_t>(axis)], whole.size[axis]);
  }
}

void Offsets::tabulate(int axis, const std::vector<Term>& terms, std::int64_t extent) {
  // A shorter table costs too little to be worth a division at each look-up.
  constexpr std::int64_t kShortestPeriod = 1024;
  const Period least = period_of(terms, extent);
  const std::int64_t periods = divide_up(kShortestPeriod, least.length);
  if (!tables_) tables_ = std::make_shared<Tables>();
  Table& table = (*tables_)[static_cast<std::size_t>(axis)];
  table.period = std::min(least.length * periods, extent);
  table.shift = least.shift * periods + table.period * strides_[axis];
  table.values.reset(new std::int64_t[static_cast<std::size_t>(table.period)]);
  table_bytes += static_cast<std::uint64_t>(table.period) * sizeof(std::int64_t);
  for (std::int64_t first = 0; first < table.period;) {
    const Segment segment = segment_from(terms, first);
    const std::int64_t end = first + std::min(segment.length, table.period - first);
    const std::int64_t slope = segment.slope + strides_[axis];
    for (std::int64_t value = segment.start + first * strides_[axis]; first < end; value += slope)
      table.values[first++] = value;
  }
}

void Offsets::list_along(int axis, std::int64_t first, std::int64_t count,
                         std::int64_t* parts) const {
  if (const Table* table = table_of(axis)) {
    const std::int64_t periods = first < table->period ? 0 : first / table->period;
    first -= periods * table->period;
    for (std::int64_t shift = periods * table->shift; count > 0; shift += table->shift, first = 0) {
      const std::int64_t* const values = &table->values[first];
      const std::int64_t length = std::min(count, table->period - first);
      for (std::int64_t i = 0; i < length; ++i) parts[i] = values[i] + shift;
      parts += length;
      count -= length;
    }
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
