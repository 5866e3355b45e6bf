#include "compiler/ir/index.hpp"

#include <algorithm>
#include <array>

#include "compiler/ir/coordinate_memo.hpp"
#include "support/arithmetic.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace winesap::compiler {
namespace {

bool is_ahead(Size a, Size b) {
  if (is_known_multiple(a, b)) return true;
  return !is_known_multiple(b, a) && a.estimate() > b.estimate();
}

std::string describe_size(Size size) {
  const std::string formula = to_formula(size);
  return formula.find(' ') == std::string::npos ? formula : "(" + formula + ")";
}

std::string describe_atom(const Atom& atom) {
  if (atom.kind == Atom::Kind::Axis) {
    constexpr std::array kNames{"batch", "row", "column", "inner"};
    const auto id = static_cast<std::size_t>(atom.axis_id);
    return id < kNames.size() ? kNames[id] : text("axis{}", id);
  }
  const Index& numerator = atom.numerator;
  const bool bare = numerator.terms().size() == 1 && is_same(numerator.constant(), 0);
  return text("{}{}{} {} {}", bare ? "" : "(", to_string(numerator), bare ? "" : ")",
              atom.kind == Atom::Kind::Quotient ? '/' : '%', describe_size(atom.amount));
}

using Conversion = CoordinateMemo::Conversion;

Index flattened(const Coordinates& coordinates, const Shape& shape) {
  Index position;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    position = position * shape[axis] + coordinates[axis];
  }
  return position;
}

Coordinates unflattened(const Index& position, const Shape& shape) {
  Coordinates coordinates(shape.size());
  Size stride = 1;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    const Index above = position / stride;
    // The first axis needs no remainder: a position beyond the tensor is always masked.
    coordinates[axis] = axis == 0 && !is_same(shape[0], 1) ? above : above % shape[axis];
    stride *= shape[axis];
  }
  return coordinates;
}

// Axes are regrouped run by run. Going through one flat position would be as right, but a padded
// axis, whose range exceeds its length, would then entangle its neighbours.
Coordinates regrouped(const Coordinates& coordinates, const Shape& from, const Shape& to) {
  Coordinates result;
  std::size_t next = 0;
  while (result.size() < to.size()) {
    Shape run{to[result.size()]};
    Size wanted = run[0];
    Size taken = 1;
    Index position;
    while (!is_same(taken, wanted)) {
      // Sizes that are equal only now, or only thanks to a guard, end no run but the last.
      const bool is_last = result.size() + run.size() == to.size();
      if (next == from.size() && is_last) break;
      if (next == from.size() || (!is_last && is_ahead(taken, wanted))) {
        run.push_back(to[result.size() + run.size()]);
        wanted *= run.back();
      } else {
        if (!is_same(from[next], 1)) position = position * from[next] + coordinates[next];
        taken *= from[next++];
      }
    }
    for (Index& coordinate : unflattened(position, run)) result.push_back(std::move(coordinate));
  }
  return result;
}

}  // namespace

bool Atom::operator==(const Atom& other) const {
  return this == &other ||
         (hash == other.hash && kind == other.kind && is_same(amount, other.amount) &&
          axis_id == other.axis_id && numerator == other.numerator);
}

Size Index::lowest() const {
  Size bound = constant_;
  for (const Term& term : terms_) {
    bound += term.coefficient * (term.coefficient >= 0 ? term.atom->lowest : term.atom->highest);
  }
  return bound;
}

Size Index::highest() const {
  Size bound = constant_;
  for (const Term& term : terms_) {
    bound += term.coefficient * (term.coefficient >= 0 ? term.atom->highest : term.atom->lowest);
  }
  return bound;
}

std::uint64_t Index::axis_bits() const {
  std::uint64_t bits = 0;
  for (const Term& term : terms_) bits |= term.atom->axis_bits;
  return bits;
}

bool Index::is_multiple_of(Size factor) const {
  return is_known_multiple(constant_, factor) &&
         std::all_of(terms_.begin(), terms_.end(),
                     [&](const Term& t) { return is_known_multiple(t.coefficient, factor); });
}

Index Index::substitute(const std::function<Index(int, Size)>& replacement) const {
  Index result = constant_;
  for (const Term& term : terms_) {
    const Atom& atom = *term.atom;
    Index value;
    switch (atom.kind) {
      case Atom::Kind::Axis: value = replacement(atom.axis_id, atom.amount); break;
      case Atom::Kind::Quotient:
        value = atom.numerator.substitute(replacement) / atom.amount;
        break;
      case Atom::Kind::Remainder: value = atom.numerator.substitute(replacement) % atom.amount;
    }
    result = result + value * term.coefficient;
  }
  return result;
}

template <class Read>
std::int64_t Index::evaluate(const std::int64_t* axis_values, const Read& read) const {
  std::int64_t result = read(constant_);
  for (const Term& term : terms_) {
    const Atom& atom = *term.atom;
    std::int64_t value = 0;
    if (atom.kind == Atom::Kind::Axis) {
      value = axis_values[atom.axis_id];
    } else {
      const std::int64_t numerator = atom.numerator.evaluate(axis_values, read);
      const std::int64_t divisor = std::max<std::int64_t>(read(atom.amount), 1);
      value = atom.kind == Atom::Kind::Quotient ? numerator / divisor : numerator % divisor;
    }
    result += value * read(term.coefficient);
  }
  return result;
}

std::int64_t Index::evaluate(const std::int64_t* axis_values) const {
  return evaluate(axis_values, [](Size size) -> std::int64_t { return size; });
}

std::int64_t Index::first_step(int axis_id) const {
  const auto estimate = [](Size size) { return size.estimate(); };
  std::array<std::int64_t, 64> axis_values{};
  const std::int64_t origin = evaluate(axis_values.data(), estimate);
  axis_values.at(axis_id) = 1;
  return evaluate(axis_values.data(), estimate) - origin;
}

std::uint64_t Index::hash() const {
  std::uint64_t hash = mix_hash(1, stable_hash(constant_));
  for (const Term& term : terms_) {
    hash = mix_hash(mix_hash(hash, term.atom->hash), stable_hash(term.coefficient));
  }
  return hash;
}

bool Index::operator==(const Index& other) const {
  const auto same = [](const Term& a, const Term& b) {
    return is_same(a.coefficient, b.coefficient) && *a.atom == *b.atom;
  };
  return is_same(constant_, other.constant_) &&
         std::equal(terms_.begin(), terms_.end(), other.terms_.begin(), other.terms_.end(), same);
}

void restrict_mask(Mask& mask, const Index& index, Size extent) {
  if (is_known_at_most(0, index.lowest()) && is_known_below(index.highest(), extent)) return;
  // In lowest terms, neighbouring elements have one bound, and can share a vector load.
  Size factor = extent;
  for (const Term& term : index.terms()) factor = common_factor(factor, term.coefficient);
  Bound bound{index / factor, extent / factor};
  if (std::find(mask.begin(), mask.end(), bound) == mask.end()) mask.push_back(std::move(bound));
}

Index flatten_index(const Coordinates& coordinates, const Shape& shape) {
  const auto convert = [&] { return Coordinates{flattened(coordinates, shape)}; };
  return std::move(
      CoordinateMemo::answer({Conversion::Flatten, coordinates, shape, {}}, convert)[0]);
}

Coordinates unflatten_index(const Index& position, const Shape& shape) {
  return CoordinateMemo::answer({Conversion::Unflatten, {&position, 1}, {}, shape},
                                [&] { return unflattened(position, shape); });
}

Coordinates reshape_coordinates(const Coordinates& coordinates, const Shape& from,
                                const Shape& to) {
  return CoordinateMemo::answer({Conversion::Reshape, coordinates, from, to},
                                [&] { return regrouped(coordinates, from, to); });
}

std::string to_string(const Index& index) {
  std::vector<Term> terms = index.terms();
  std::stable_sort(terms.begin(), terms.end(), [](const Term& a, const Term& b) {
    return a.coefficient.estimate() > b.coefficient.estimate();
  });
  std::string sum = join(terms, " + ", [](const Term& term) {
    const std::string atom = describe_atom(*term.atom);
    return is_same(term.coefficient, 1) ? atom
                                        : text("{} * {}", atom, describe_size(term.coefficient));
  });
  if (terms.empty()) return to_formula(index.constant());
  return is_same(index.constant(), 0) ? sum : text("{} + {}", sum, to_formula(index.constant()));
}

std::string to_string(const Mask& mask) {
  return join(mask, " and ", [](const Bound& bound) {
    return text("0 <= {} < {}", to_string(bound.index), to_formula(bound.extent));
  });
}

}  // namespace winesap::compiler
