#include "gpu/kernels/frame.hpp"

#include <algorithm>
#include <bit>
#include <tuple>
#include <utility>

#include "winesap/error.hpp"

namespace winesap::gpu::kernels {
namespace {

using compiler::Atom;
using compiler::Index;
using compiler::Term;

/// Writes the arithmetic of an Index. Each number is named by its address, so that in the generic
/// tier it becomes one parameter, whatever its value.
class IndexWriter {
 public:
  IndexWriter(Writer& writer, std::span<const Value> axes) : writer_(writer), axes_(axes) {}

  Value write(const Index& index) const {
    Value sum = writer_.literal(0);
    Value level_sum = sum;
    int level = 0;
    for (const Term* term : in_order(index)) {
      if (level_of(*term) != level) {
        sum = sum + std::exchange(level_sum, writer_.literal(0));
        level = level_of(*term);
      }
      const Value atom = write(*term->atom);
      const bool is_bare = is_same(term->coefficient, 1);
      level_sum = level_sum + (is_bare ? atom : atom * number(term->coefficient, term));
    }
    return writer_.plus(sum + level_sum, index.constant(), &index);
  }

 private:
  static int level_of(const Term& term) {
    return static_cast<int>(std::bit_width(term.atom->axis_bits));
  }

  /// An Index keeps its terms by hash, an order that changes with every size.
  static std::vector<const Term*> in_order(const Index& index) {
    std::vector<const Term*> terms;
    for (const Term& term : index.terms()) terms.push_back(&term);
    const auto rank = [](const Term* term) {
      return std::tuple(level_of(*term), term->atom->kind, !term->coefficient.is_symbolic(),
                        -term->coefficient.estimate());
    };
    std::stable_sort(terms.begin(), terms.end(),
                     [&](const Term* a, const Term* b) { return rank(a) < rank(b); });
    return terms;
  }

  Value write(const Atom& atom) const {
    if (atom.kind == Atom::Kind::Axis) return axes_[atom.axis_id];
    const Value numerator = write(atom.numerator);
    if (atom.kind == Atom::Kind::Remainder && writer_.is_specialized() &&
        !atom.amount.is_symbolic()) {
      const auto divisor = static_cast<std::uint64_t>(atom.amount.current());
      if (std::has_single_bit(divisor)) return numerator % divisor;
    }
    const Value quotient =
        writer_.quotient(numerator, atom.numerator.highest(), atom.amount, &atom.amount);
    if (atom.kind == Atom::Kind::Quotient) return quotient;
    return numerator - quotient * number(atom.amount, &atom.amount);
  }

  Value number(Size value, const void* origin) const {
    return writer_.size(writer_.index_type(), value, origin);
  }

  Writer& writer_;
  std::span<const Value> axes_;
};

std::array<Value, compiler::kAxisCount> axis_values(const Point& point) {
  return {point[0].value, point[1].value, point[2].value, point[3].value};
}

Value write_mask(Writer& writer, std::span<const Value> axes, const compiler::Mask& mask) {
  Value holds = writer.code().constant(ir::kBool, true);
  for (const compiler::Bound& bound : mask) {
    const Value extent = writer.size(writer.index_type(), bound.extent, &bound.extent);
    holds = holds & (IndexWriter(writer, axes).write(bound.index) < extent);
  }
  return holds;
}

}  // namespace

Coordinate operator+(const Coordinate& a, const Coordinate& b) {
  return {a.index + b.index, a.value + b.value, a.is_real & b.is_real};
}

Coordinate operator+(const Coordinate& a, std::int64_t offset) {
  return {a.index + offset, a.value + offset, a.is_real};
}

Coordinate operator*(const Coordinate& a, std::int64_t factor) {
  return {a.index * factor, a.value * factor, a.is_real};
}

Coordinate operator/(const Coordinate& a, std::int64_t divisor) {
  return {a.index / divisor, a.value / divisor, a.is_real};
}

Value is_real(const Point& point) {
  return point[0].is_real & point[1].is_real & point[2].is_real & point[3].is_real;
}

Points spread(const Points& points, int axis_id, const std::vector<Coordinate>& places) {
  Points copies;
  for (const Point& point : points) {
    for (const Coordinate& place : places) copies.emplace_back(point)[axis_id] = place;
  }
  return copies;
}

Coordinate Frame::constant(Size place) const {
  const Value value = place.is_symbolic() ? writer_->extent(place).value : writer_->literal(place);
  return {place, value, writer_->code().constant(ir::kBool, true)};
}

Points Frame::origin() const { return {{constant(0), constant(0), constant(0), constant(0)}}; }

Coordinate Frame::declare(Value value, Size count) {
  constexpr std::size_t kMaxVariables = 64;
  if (writer_->is_specialized() && is_known_at_most(count, 1)) return constant(0);
  if (variables_.size() == kMaxVariables) throw InternalError("a kernel has too many variables");
  variables_.push_back(writer_->as_index(value));
  // A generic kernel also serves longer axes, so no variable may vanish from its indices.
  const Size extent = larger(count, count.is_symbolic() ? 1 : 2);
  const Index axis = Index::axis(static_cast<int>(variables_.size()) - 1, extent);
  return {axis, variables_.back(), constant(0).is_real};
}

Coordinate Frame::clamp(const Coordinate& place, const Extent& extent) {
  if (writer_->is_specialized() && is_known_below(place.index.highest(), extent.count))
    return place;
  Coordinate held = declare(minimum(place.value, extent.value - 1), extent.count);
  held.is_real = place.is_real & (place.value < extent.value);
  return held;
}

std::vector<Coordinate> Frame::piece(const Coordinate& piece, const Extent& pieces, int width) {
  const Coordinate first = clamp(piece, pieces) * width;
  std::vector<Coordinate> places;
  for (int lane = 0; lane < width; ++lane) places.push_back(first + lane);
  return places;
}

Index Frame::at(const Index& index, const Point& point) {
  return index.substitute([&](int axis_id, Size) { return point[axis_id].index; });
}

compiler::Mask Frame::at(const compiler::Mask& mask, const Point& point) {
  compiler::Mask placed;
  for (const compiler::Bound& bound : mask) {
    restrict_mask(placed, at(bound.index, point), bound.extent);
  }
  return placed;
}

// Simplifying depends on the sizes, so the generic tier computes the group's own index instead.
Value Frame::value_of(const Index& index, const Point& point) const {
  if (writer_->is_specialized()) return IndexWriter(*writer_, variables_).write(at(index, point));
  return IndexWriter(*writer_, axis_values(point)).write(index);
}

Value Frame::value_of(const compiler::Mask& mask, const Point& point) const {
  if (writer_->is_specialized()) return write_mask(*writer_, variables_, at(mask, point));
  return write_mask(*writer_, axis_values(point), mask);
}

}  // namespace winesap::gpu::kernels
