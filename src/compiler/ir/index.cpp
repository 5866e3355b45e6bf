#include "compiler/ir/index.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "support/arithmetic.hpp"
#include "support/text.hpp"

namespace winesap::compiler {
namespace {

std::string describe_atom(const Atom& atom) {
  if (atom.kind == Atom::Kind::Axis) {
    constexpr std::array kNames{"batch", "row", "column", "inner"};
    const auto id = static_cast<std::size_t>(atom.axis_id);
    return id < kNames.size() ? kNames[id] : text("axis{}", id);
  }
  const Index& numerator = atom.numerator;
  const bool bare = numerator.terms().size() == 1 && numerator.constant() == 0;
  return text("{}{}{} {} {}", bare ? "" : "(", to_string(numerator), bare ? "" : ")",
              atom.kind == Atom::Kind::Quotient ? '/' : '%', atom.amount);
}

}  // namespace

bool Atom::operator==(const Atom& other) const {
  return this == &other || (hash == other.hash && kind == other.kind && amount == other.amount &&
                            axis_id == other.axis_id && numerator == other.numerator);
}

Index::Index(std::int64_t constant) : constant_(constant) {}

std::int64_t Index::lowest() const {
  std::int64_t bound = constant_;
  for (const Term& term : terms_) {
    bound += term.coefficient * (term.coefficient > 0 ? term.atom->lowest : term.atom->highest);
  }
  return bound;
}

std::int64_t Index::highest() const {
  std::int64_t bound = constant_;
  for (const Term& term : terms_) {
    bound += term.coefficient * (term.coefficient > 0 ? term.atom->highest : term.atom->lowest);
  }
  return bound;
}

std::uint64_t Index::axis_bits() const {
  std::uint64_t bits = 0;
  for (const Term& term : terms_) bits |= term.atom->axis_bits;
  return bits;
}

bool Index::is_multiple_of(std::int64_t factor) const {
  return constant_ % factor == 0 && std::all_of(terms_.begin(), terms_.end(), [&](const Term& t) {
           return t.coefficient % factor == 0;
         });
}

Index Index::substitute(const std::function<Index(int, std::int64_t)>& replacement) const {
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

std::int64_t Index::evaluate(const std::int64_t* axis_values) const {
  std::int64_t result = constant_;
  for (const Term& term : terms_) {
    const Atom& atom = *term.atom;
    std::int64_t value = 0;
    switch (atom.kind) {
      case Atom::Kind::Axis: value = axis_values[atom.axis_id]; break;
      case Atom::Kind::Quotient: value = atom.numerator.evaluate(axis_values) / atom.amount; break;
      case Atom::Kind::Remainder: value = atom.numerator.evaluate(axis_values) % atom.amount;
    }
    result += value * term.coefficient;
  }
  return result;
}

std::int64_t Index::first_step(int axis_id) const {
  std::array<std::int64_t, 64> axis_values{};
  const std::int64_t origin = evaluate(axis_values.data());
  axis_values.at(axis_id) = 1;
  return evaluate(axis_values.data()) - origin;
}

std::uint64_t Index::hash() const {
  std::uint64_t hash = mix_hash(1, static_cast<std::uint64_t>(constant_));
  for (const Term& term : terms_) {
    hash = mix_hash(mix_hash(hash, term.atom->hash), static_cast<std::uint64_t>(term.coefficient));
  }
  return hash;
}

bool Index::operator==(const Index& other) const {
  const auto same = [](const Term& a, const Term& b) {
    return a.coefficient == b.coefficient && *a.atom == *b.atom;
  };
  return constant_ == other.constant_ &&
         std::equal(terms_.begin(), terms_.end(), other.terms_.begin(), other.terms_.end(), same);
}

void restrict_mask(Mask& mask, const Index& index, std::int64_t extent) {
  if (index.lowest() >= 0 && index.highest() < extent) return;
  // In lowest terms, neighbouring elements have one bound, and can share a vector load.
  std::int64_t factor = extent;
  for (const Term& term : index.terms()) factor = std::gcd(factor, term.coefficient);
  Bound bound{index / factor, extent / factor};
  if (std::find(mask.begin(), mask.end(), bound) == mask.end()) mask.push_back(std::move(bound));
}

Index flatten_index(const Coordinates& coordinates, const std::vector<std::int64_t>& shape) {
  Index position;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    position = position * shape[axis] + coordinates[axis];
  }
  return position;
}

Coordinates unflatten_index(const Index& position, const std::vector<std::int64_t>& shape) {
  Coordinates coordinates(shape.size());
  std::int64_t stride = 1;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    const Index above = position / stride;
    // The first axis needs no remainder: a position beyond the tensor is always masked.
    coordinates[axis] = axis == 0 && shape[0] > 1 ? above : above % shape[axis];
    stride *= shape[axis];
  }
  return coordinates;
}

// Axes are regrouped run by run. Going through one flat position would be as right, but a padded
// axis, whose range exceeds its length, would then entangle its neighbours.
Coordinates reshape_coordinates(const Coordinates& coordinates,
                                const std::vector<std::int64_t>& from,
                                const std::vector<std::int64_t>& to) {
  Coordinates result;
  std::size_t next = 0;
  while (result.size() < to.size()) {
    std::vector<std::int64_t> run{to[result.size()]};
    std::int64_t wanted = run[0];
    std::int64_t taken = 1;
    Index position;
    while (taken != wanted) {
      if (taken > wanted) {
        run.push_back(to[result.size() + run.size()]);
        wanted *= run.back();
      } else {
        if (from[next] > 1) position = position * from[next] + coordinates[next];
        taken *= from[next++];
      }
    }
    for (Index& coordinate : unflatten_index(position, run))
      result.push_back(std::move(coordinate));
  }
  return result;
}

std::string to_string(const Index& index) {
  std::vector<Term> terms = index.terms();
  std::stable_sort(terms.begin(), terms.end(),
                   [](const Term& a, const Term& b) { return a.coefficient > b.coefficient; });
  std::string sum = join(terms, " + ", [](const Term& term) {
    const std::string atom = describe_atom(*term.atom);
    return term.coefficient == 1 ? atom : text("{} * {}", atom, term.coefficient);
  });
  if (terms.empty()) return text("{}", index.constant());
  return index.constant() == 0 ? sum : text("{} + {}", sum, index.constant());
}

std::string to_string(const Mask& mask) {
  return join(mask, " and ", [](const Bound& bound) {
    return text("0 <= {} < {}", to_string(bound.index), bound.extent);
  });
}

}  // namespace winesap::compiler
