/// Integer expressions over loop axes. Every view becomes one of these.
///
/// An Index is a constant plus a sum of terms. A term is a multiple of an axis, or of the quotient
/// or remainder of another Index by a constant. Each operation simplifies with the ranges of the
/// axes, so a reshape and its inverse cancel, and contiguous access shows as a coefficient of 1.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace winesap::compiler {

struct Atom;

struct Term {
  std::shared_ptr<const Atom> atom;
  std::int64_t coefficient = 1;
};

class Index {
 public:
  Index(std::int64_t constant = 0);
  /// The axis `id`, from 0 to 63, which takes the values 0 to `extent` - 1.
  static Index axis(int id, std::int64_t extent);

  std::int64_t constant() const { return constant_; }
  /// No two terms have the same atom.
  const std::vector<Term>& terms() const { return terms_; }
  bool is_constant() const { return terms_.empty(); }

  /// Bounds on the value, both included.
  std::int64_t lowest() const;
  std::int64_t highest() const;

  /// A bit for each axis that the value depends on.
  std::uint64_t axis_bits() const;
  bool depends_on(int axis_id) const { return ((axis_bits() >> axis_id) & 1U) != 0; }
  /// Whether the constant and every coefficient are multiples of `factor`.
  bool is_multiple_of(std::int64_t factor) const;

  /// Replaces each axis by `replacement(id, extent)`, and simplifies.
  Index substitute(const std::function<Index(int, std::int64_t)>& replacement) const;
  /// The value with axis `i` set to `axis_values[i]`.
  std::int64_t evaluate(const std::int64_t* axis_values) const;

  /// How far the value moves when one axis goes from 0 to 1. A step of 1 hints at contiguity.
  std::int64_t first_step(int axis_id) const;

  /// The same in every process.
  std::uint64_t hash() const;
  bool operator==(const Index& other) const;

  friend Index operator+(const Index& a, const Index& b);
  friend Index operator*(const Index& a, std::int64_t factor);
  friend Index operator-(const Index& a, const Index& b) { return a + b * -1; }
  /// Division rounds down, and a remainder is never negative. The divisor must be positive.
  friend Index operator/(const Index& a, std::int64_t divisor);
  friend Index operator%(const Index& a, std::int64_t divisor);

 private:
  friend struct IndexAlgebra;
  std::int64_t constant_;
  std::vector<Term> terms_;
};

struct Atom {
  enum class Kind : std::uint8_t { Axis, Quotient, Remainder };
  Kind kind = Kind::Axis;
  int axis_id = 0;
  /// The extent of an axis, or the divisor.
  std::int64_t amount = 1;
  /// What is divided. It is never negative, so unsigned division will do.
  Index numerator;
  std::int64_t lowest = 0;
  std::int64_t highest = 0;
  std::uint64_t axis_bits = 0;
  std::uint64_t hash = 0;

  bool operator==(const Atom& other) const;
};

/// Holds where 0 <= index < extent.
struct Bound {
  Index index;
  std::int64_t extent = 0;
  bool operator==(const Bound&) const = default;
};

/// Holds where all its bounds do, so an empty mask always holds.
using Mask = std::vector<Bound>;

/// Adds a bound to `mask`, unless it always holds or is there already.
void restrict_mask(Mask& mask, const Index& index, std::int64_t extent);

/// A position in a tensor, with an Index for each axis.
using Coordinates = std::vector<Index>;

/// Row-major conversion between coordinates and a flat position.
Index flatten_index(const Coordinates& coordinates, const std::vector<std::int64_t>& shape);
Coordinates unflatten_index(const Index& position, const std::vector<std::int64_t>& shape);

/// The same element's coordinates after a reshape. The shapes must not be empty of elements.
Coordinates reshape_coordinates(const Coordinates& coordinates,
                                const std::vector<std::int64_t>& from,
                                const std::vector<std::int64_t>& to);

std::string to_string(const Index& index);
std::string to_string(const Mask& mask);

}  // namespace winesap::compiler
