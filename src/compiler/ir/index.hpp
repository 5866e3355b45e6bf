/// Integer expressions over loop axes. Every view becomes one of these.
///
/// An Index is a constant plus a sum of terms. A term is a multiple of an axis, or of the quotient
/// or remainder of another Index by a constant. Each operation simplifies with the ranges of the
/// axes, so a reshape and its inverse cancel, and contiguous access shows as a coefficient of 1.
///
/// Each constant is a Size. Only what holds for every value of the symbols is used to simplify, and
/// equality means equal forms, so the algebra pins nothing.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "graph/sizes.hpp"

namespace winesap::compiler {

struct Atom;

struct Term {
  std::shared_ptr<const Atom> atom;
  Size coefficient = 1;
};

class Index {
 public:
  Index(std::int64_t constant = 0) : constant_(constant) {}
  Index(Size constant) : constant_(constant) {}
  /// The axis `id`, from 0 to 63, which takes the values 0 to `extent` - 1.
  static Index axis(int id, Size extent);

  Size constant() const { return constant_; }
  /// No two terms have the same atom.
  const std::vector<Term>& terms() const { return terms_; }
  bool is_constant() const { return terms_.empty(); }

  /// Bounds on the value, both included.
  Size lowest() const;
  Size highest() const;

  /// A bit for each axis that the value depends on.
  std::uint64_t axis_bits() const;
  bool depends_on(int axis_id) const { return ((axis_bits() >> axis_id) & 1U) != 0; }
  /// Whether the constant and every coefficient are multiples of `factor`.
  bool is_multiple_of(Size factor) const;

  /// Replaces each axis by `replacement(id, extent)`, and simplifies.
  Index substitute(const std::function<Index(int, Size)>& replacement) const;
  /// The value with axis `i` set to `axis_values[i]`. It pins the sizes.
  std::int64_t evaluate(const std::int64_t* axis_values) const;

  /// How far the value moves when one axis goes from 0 to 1. A step of 1 hints at contiguity. Sizes
  /// count as their estimates.
  std::int64_t first_step(int axis_id) const;

  /// The same in every process.
  std::uint64_t hash() const;
  bool operator==(const Index& other) const;

  friend Index operator+(const Index& a, const Index& b);
  friend Index operator*(const Index& a, Size factor);
  friend Index operator-(const Index& a, const Index& b) { return a + b * -1; }
  /// Division rounds down, and a remainder is never negative. The divisor must be positive.
  friend Index operator/(const Index& a, Size divisor);
  friend Index operator%(const Index& a, Size divisor);

 private:
  friend struct IndexAlgebra;
  template <class Read>
  std::int64_t evaluate(const std::int64_t* axis_values, const Read& read) const;

  Size constant_;
  std::vector<Term> terms_;
};

struct Atom {
  enum class Kind : std::uint8_t { Axis, Quotient, Remainder };
  Kind kind = Kind::Axis;
  int axis_id = 0;
  /// The extent of an axis, or the divisor.
  Size amount = 1;
  /// What is divided. It is never negative, so unsigned division will do.
  Index numerator;
  Size lowest = 0;
  Size highest = 0;
  std::uint64_t axis_bits = 0;
  std::uint64_t hash = 0;

  bool operator==(const Atom& other) const;
};

/// Holds where 0 <= index < extent.
struct Bound {
  Index index;
  Size extent = 0;
  bool operator==(const Bound& other) const {
    return is_same(extent, other.extent) && index == other.index;
  }
};

/// Holds where all its bounds do, so an empty mask always holds.
using Mask = std::vector<Bound>;

/// Adds a bound to `mask`, unless it always holds or is there already.
void restrict_mask(Mask& mask, const Index& index, Size extent);

/// A position in a tensor, with an Index for each axis.
using Coordinates = std::vector<Index>;

/// Row-major conversion between coordinates and a flat position.
Index flatten_index(const Coordinates& coordinates, const Shape& shape);
Coordinates unflatten_index(const Index& position, const Shape& shape);

/// The same element's coordinates after a reshape. The shapes must not be empty of elements.
Coordinates reshape_coordinates(const Coordinates& coordinates, const Shape& from, const Shape& to);

std::string to_string(const Index& index);
std::string to_string(const Mask& mask);

}  // namespace winesap::compiler
