/// What can be said of sizes with no guard. Each test is false unless it holds in every call that
/// the trace serves.
#pragma once

#include <string>

#include "support/arithmetic.hpp"
#include "winesap/size.hpp"

namespace winesap {

/// The cases in which a size is a formula. The others are inline, as compiling a fixed program asks
/// these questions millions of times.
namespace formulas {
bool is_same(Size a, Size b);
bool is_known_multiple(Size a, Size factor);
bool is_known_at_most(Size a, Size b);
Size floor_divide(Size a, Size divisor);
inline bool any(Size a, Size b) { return a.is_symbolic() || b.is_symbolic(); }
}  // namespace formulas

inline bool is_same(Size a, Size b) {
  return a.identity() == b.identity() || (formulas::any(a, b) && formulas::is_same(a, b));
}
bool is_same(const Shape& a, const Shape& b);
inline bool is_known_multiple(Size a, Size factor) {
  if (formulas::any(a, factor)) return formulas::is_known_multiple(a, factor);
  return factor.identity() != 0 && a.identity() % factor.identity() == 0;
}
inline bool is_known_at_most(Size a, Size b) {
  return formulas::any(a, b) ? formulas::is_known_at_most(a, b) : a.identity() <= b.identity();
}
inline bool is_known_below(Size a, Size b) {
  return formulas::any(a, b) ? formulas::is_known_at_most(a + 1, b) : a.identity() < b.identity();
}

/// These stay formulas where a comparison would split the range.
Size smaller(Size a, Size b);
Size larger(Size a, Size b);
/// The divisor must be positive.
inline Size floor_divide(Size a, Size divisor) {
  return formulas::any(a, divisor) ? formulas::floor_divide(a, divisor)
                                   : Size(divide_down(a.identity(), divisor.identity()));
}
inline Size floor_remainder(Size a, Size divisor) { return a - floor_divide(a, divisor) * divisor; }
inline Size divide_up(Size a, Size divisor) { return floor_divide(a + divisor - 1, divisor); }
inline Size round_up(Size a, Size multiple) { return divide_up(a, multiple) * multiple; }
/// A positive size that is known to divide both: for integers, the greatest.
Size common_factor(Size a, Size b);

/// The same size, with what the guards have fixed put in. A pinned one becomes a plain integer.
Size simplest(Size size);
/// The same in every process.
std::uint64_t stable_hash(Size size);

bool is_symbolic(const Shape& shape);
Shape current_shape(const Shape& shape);
Shape estimated_shape(const Shape& shape);

/// The formula, such as "16*s0 + 1". `text` gives the current value, which messages want.
std::string to_formula(Size size);

}  // namespace winesap
