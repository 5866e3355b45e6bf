/// The arithmetic of indices, with the rewrites that keep them in a simple form.
#include <algorithm>
#include <optional>

#include "compiler/ir/index.hpp"
#include "support/arithmetic.hpp"
#include "support/hash.hpp"

namespace winesap::compiler {

struct IndexAlgebra {
  /// `factor * whole + rest`.
  struct Parts {
    Index whole;
    Index rest;
  };

  static Index from_atom(Atom atom) {
    atom.hash = mix_hash(mix_hash(atom.numerator.hash(), stable_hash(atom.amount)),
                         static_cast<std::uint64_t>(atom.kind) * 64 + atom.axis_id);
    return from_term({std::make_shared<const Atom>(std::move(atom)), 1});
  }

  static Index from_term(Term term) {
    Index index;
    index.terms_.push_back(std::move(term));
    return index;
  }

  static Index divided(Atom::Kind kind, const Index& numerator, Size divisor) {
    const bool quotient = kind == Atom::Kind::Quotient;
    return from_atom(
        {.kind = kind,
         .amount = divisor,
         .numerator = numerator,
         .lowest = quotient ? floor_divide(numerator.lowest(), divisor) : Size(0),
         .highest = quotient ? floor_divide(numerator.highest(), divisor) : divisor - 1,
         .axis_bits = numerator.axis_bits()});
  }

  /// The atom of an index that is one atom plus a constant.
  static const Atom* only_atom(const Index& index) {
    const bool single = index.terms_.size() == 1 && is_same(index.terms_[0].coefficient, 1);
    return single ? index.terms_[0].atom.get() : nullptr;
  }

  /// Terms are sorted by hash, so that equal sums are equal lists.
  static Index plain_sum(Index sum, const Index& other) {
    sum.constant_ += other.constant_;
    for (const Term& term : other.terms_) {
      auto place = std::partition_point(sum.terms_.begin(), sum.terms_.end(), [&](const Term& t) {
        return t.atom->hash < term.atom->hash;
      });
      if (place == sum.terms_.end() || !(*place->atom == *term.atom)) {
        sum.terms_.insert(place, term);
      } else {
        place->coefficient += term.coefficient;
        if (is_same(place->coefficient, 0)) sum.terms_.erase(place);
      }
    }
    return sum;
  }

  /// `low + divisor * high` as one piece, where `low` is a remainder and `high` the digit above it.
  static std::optional<Index> join_digits(const Atom& low, const Term& high) {
    const Index quotient = low.numerator / low.amount;
    const Atom* above = only_atom(quotient);
    if (above != nullptr && *above == *high.atom) {
      return low.numerator - quotient.constant_ * low.amount;
    }
    if (high.atom->kind == Atom::Kind::Remainder &&
        quotient % high.atom->amount == from_term({high.atom, 1})) {
      return low.numerator % (low.amount * high.atom->amount);
    }
    return std::nullopt;
  }

  /// Undoes the splitting of an index into digits, which every reshape does.
  static Index recombine(Index sum) {
    for (const Term& low : sum.terms_) {
      if (low.atom->kind != Atom::Kind::Remainder) continue;
      for (const Term& high : sum.terms_) {
        if (!is_same(high.coefficient, low.coefficient * low.atom->amount)) continue;
        if (const auto joined = join_digits(*low.atom, high)) {
          const Index others = plain_sum(plain_sum(sum, from_term(low) * -1), from_term(high) * -1);
          return others + *joined * low.coefficient;
        }
      }
    }
    return sum;
  }

  /// Takes out what `factor` divides. The lowest value of the rest is in [0, factor).
  static Parts separate(const Index& index, Size factor) {
    Parts parts{0, index.constant_};
    for (const Term& term : index.terms_) {
      if (is_known_multiple(term.coefficient, factor)) {
        parts.whole.terms_.push_back({term.atom, floor_divide(term.coefficient, factor)});
      } else {
        parts.rest.terms_.push_back(term);
      }
    }
    parts.whole.constant_ = floor_divide(parts.rest.lowest(), factor);
    parts.rest.constant_ -= parts.whole.constant_ * factor;
    return parts;
  }

  /// The largest factor of `divisor` below which the rest of `index` never carries, or 1.
  static Size carry_free_factor(const Index& index, Size divisor) {
    Size best = 1;
    for (const Term& term : index.terms_) {
      const Size factor = common_factor(term.coefficient, divisor);
      if (factor.estimate() > best.estimate() &&
          is_known_below(separate(index, factor).rest.highest(), factor))
        best = factor;
    }
    return best;
  }

  static Index quotient(const Index& rest, Size divisor) {
    if (is_known_below(rest.highest(), divisor)) return 0;
    if (const Size factor = carry_free_factor(rest, divisor); !is_same(factor, 1)) {
      return separate(rest, factor).whole / (divisor / factor);
    }
    const Atom* atom = only_atom(rest);
    if (atom != nullptr && atom->kind == Atom::Kind::Quotient) {
      return (atom->numerator + rest.constant_ * atom->amount) / (atom->amount * divisor);
    }
    if (atom != nullptr && atom->kind == Atom::Kind::Remainder && is_same(rest.constant_, 0) &&
        is_known_multiple(atom->amount, divisor)) {
      return (atom->numerator / divisor) % (atom->amount / divisor);
    }
    return divided(Atom::Kind::Quotient, rest, divisor);
  }

  static Index remainder(const Index& rest, Size divisor) {
    if (is_known_below(rest.highest(), divisor)) return rest;
    if (const Size factor = carry_free_factor(rest, divisor); !is_same(factor, 1)) {
      const Parts parts = separate(rest, factor);
      return plain_sum((parts.whole % (divisor / factor)) * factor, parts.rest);
    }
    const Atom* atom = only_atom(rest);
    if (atom != nullptr && atom->kind == Atom::Kind::Remainder &&
        is_known_multiple(atom->amount, divisor)) {
      return (atom->numerator + rest.constant_) % divisor;
    }
    return divided(Atom::Kind::Remainder, rest, divisor);
  }
};

Index Index::axis(int id, Size extent) {
  if (is_known_at_most(extent, 1)) return 0;
  return IndexAlgebra::from_atom({.kind = Atom::Kind::Axis,
                                  .axis_id = id,
                                  .amount = extent,
                                  .numerator = 0,
                                  .highest = extent - 1,
                                  .axis_bits = std::uint64_t{1} << id});
}

Index operator+(const Index& a, const Index& b) {
  if (a.is_constant()) return IndexAlgebra::plain_sum(b, a);
  if (b.is_constant()) return IndexAlgebra::plain_sum(a, b);
  return IndexAlgebra::recombine(IndexAlgebra::plain_sum(a, b));
}

Index operator*(const Index& a, Size factor) {
  if (is_same(factor, 0)) return 0;
  if (is_same(factor, 1)) return a;
  Index product = a;
  product.constant_ *= factor;
  for (Term& term : product.terms_) term.coefficient *= factor;
  return product;
}

Index operator/(const Index& a, Size divisor) {
  if (is_same(divisor, 1)) return a;
  const IndexAlgebra::Parts parts = IndexAlgebra::separate(a, divisor);
  return parts.whole + IndexAlgebra::quotient(parts.rest, divisor);
}

Index operator%(const Index& a, Size divisor) {
  if (is_same(divisor, 1)) return 0;
  return IndexAlgebra::remainder(IndexAlgebra::separate(a, divisor).rest, divisor);
}

}  // namespace winesap::compiler
