/// The arithmetic of formulas. Their bounds and guards are in formula_guards.cpp.
#include "graph/formulas.hpp"

#include <numeric>
#include <utility>

#include "support/arithmetic.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"

namespace winesap {
namespace {

/// A size's handle has room for this many.
constexpr int kMostFormulas = 1 << 24;

std::int64_t constant_term(const Polynomial& polynomial) {
  const auto term = polynomial.find({});
  return term == polynomial.end() ? 0 : term->second;
}

}  // namespace

Formulas::Id Formulas::intern(Polynomial polynomial) {
  if (std::ssize(formulas_) == kMostFormulas) {
    throw UsageError("compile: the function does too much arithmetic on sizes that vary");
  }
  const auto [entry, is_new] = ids_.try_emplace(std::move(polynomial), std::ssize(formulas_));
  if (is_new) formulas_.push_back({&entry->first});
  return entry->second;
}

Formulas::Id Formulas::constant(std::int64_t value) {
  const auto known = constants_.find(value);
  if (known != constants_.end()) return known->second;
  return constants_[value] = intern(value == 0 ? Polynomial() : Polynomial{{{}, value}});
}

Formulas::Id Formulas::add_symbol(std::int64_t value, Range range) {
  atoms_.push_back({.range = range,
                    .values = {value, value, range.highest},
                    .hash = mix_hash(0, symbols_.size())});
  return variable(symbols_.emplace_back(static_cast<int>(atoms_.size()) - 1));
}

std::vector<Formulas::Id> Formulas::symbols() {
  std::vector<Id> all;
  for (const int symbol : symbols_) all.push_back(variable(symbol));
  return all;
}

Formulas::Id Formulas::add_atom(Atom::Kind kind, Id left, Id right) {
  if (const auto known = atom_numbers_.find({kind, left, right}); known != atom_numbers_.end()) {
    return simplest(variable(known->second));
  }
  Atom atom{kind, left, right};
  atom.range = range_of(atom);
  if (atom.range.lowest == atom.range.highest) return constant(atom.range.lowest);
  for (const Valuation which : {kFirst, kCurrent, kEstimate})
    atom.values[which] = apply(atom, which);
  atom.hash = mix_hash(mix_hash(hash(left), hash(right)), static_cast<std::uint64_t>(kind));
  atoms_.push_back(atom);
  return variable(atom_numbers_[{kind, left, right}] = static_cast<int>(atoms_.size()) - 1);
}

Formulas::Id Formulas::remembered(Operator kind, Id a, Id b, Compute compute) {
  const std::uint64_t key = static_cast<std::uint64_t>(kind) << 48U |
                            static_cast<std::uint64_t>(a) << 24U | static_cast<std::uint64_t>(b);
  if (const auto known = results_.find(key); known != results_.end()) return known->second;
  const Id result = (this->*compute)(simplest(a), simplest(b));
  return results_[key] = result;
}

Formulas::Id Formulas::sum(Id a, Id b) {
  return remembered(Operator::Sum, a, b, &Formulas::compute_sum);
}

Formulas::Id Formulas::product(Id a, Id b) {
  return remembered(Operator::Product, a, b, &Formulas::compute_product);
}

Formulas::Id Formulas::quotient(Id a, Id divisor) {
  return remembered(Operator::Quotient, a, divisor, &Formulas::compute_quotient);
}

Formulas::Id Formulas::maximum(Id a, Id b) {
  return remembered(Operator::Maximum, a, b, &Formulas::compute_maximum);
}

Formulas::Id Formulas::common_factor(Id a, Id b) {
  return remembered(Operator::CommonFactor, a, b, &Formulas::compute_common_factor);
}

Formulas::Id Formulas::compute_sum(Id a, Id b) {
  Polynomial total = polynomial(a);
  for (const auto& [monomial, coefficient] : polynomial(b)) add_term(total, monomial, coefficient);
  return intern(std::move(total));
}

Formulas::Id Formulas::compute_product(Id a, Id b) {
  Polynomial total;
  add_product(total, polynomial(a), polynomial(b));
  return intern(std::move(total));
}

Formulas::Id Formulas::compute_quotient(Id a, Id divisor) {
  if (const auto number = as_constant(divisor)) return quotient_by_constant(a, *number);
  Division division = divide(polynomial(a), polynomial(divisor));
  const Id whole = intern(std::move(division.quotient));
  const Id rest = intern(std::move(division.remainder));
  // The rest often holds the divisor equally often throughout the range.
  const Id times = constant(divide_down(value(rest, kCurrent), value(divisor, kCurrent)));
  const Id left = difference(rest, product(times, divisor));
  const bool is_settled = is_known_not_negative(left) &&
                          is_known_not_negative(difference(divisor, sum(left, constant(1))));
  return sum(whole, is_settled ? times : add_atom(Atom::Kind::Quotient, rest, divisor));
}

// The atom gets coefficients below the divisor and in lowest terms, so that equal ones look alike.
Formulas::Id Formulas::quotient_by_constant(Id a, std::int64_t divisor) {
  Polynomial whole;
  Polynomial rest;
  std::int64_t factor = divisor;
  for (const auto& [monomial, coefficient] : polynomial(a)) {
    const std::int64_t times = divide_down(coefficient, divisor);
    add_term(whole, monomial, times);
    add_term(rest, monomial, coefficient - times * divisor);
    if (!monomial.empty()) factor = std::gcd(factor, coefficient);
  }
  const Id known = intern(std::move(whole));
  if (factor == divisor) return known;
  Polynomial reduced;
  for (const auto& [monomial, coefficient] : rest)
    add_term(reduced, monomial, coefficient / factor);
  const Id below = constant(divisor / factor);

  const std::int64_t offset = constant_term(reduced);
  const auto& [lead, lead_coefficient] = *reduced.begin();
  if (reduced.size() == (offset == 0 ? 1 : 2) && lead.size() == 1 && lead_coefficient == 1) {
    const Atom inner = atoms_[lead[0]];
    if (inner.kind == Atom::Kind::Quotient) {
      return sum(known, quotient(sum(inner.left, product(constant(offset), inner.right)),
                                 product(inner.right, below)));
    }
  }
  return sum(known, add_atom(Atom::Kind::Quotient, intern(std::move(reduced)), below));
}

Formulas::Id Formulas::compute_maximum(Id a, Id b) {
  if (range(a).lowest >= range(b).highest) return a;
  if (range(b).lowest >= range(a).highest) return b;
  if (is_known_not_negative(difference(a, b))) return a;
  if (is_known_not_negative(difference(b, a))) return b;
  if (hash(b) < hash(a)) std::swap(a, b);
  return add_atom(Atom::Kind::Maximum, a, b);
}

bool Formulas::is_known_multiple(Id a, Id factor) {
  const Polynomial& divisor = polynomial(simplest(factor));
  if (divisor.empty()) return false;
  if (divide(polynomial(simplest(a)), divisor).remainder.empty()) return true;
  const auto is_equality = [](const Guard& guard) { return guard.relation == Relation::Zero; };
  return std::ranges::any_of(guards_, is_equality) && range(factor).lowest > 0 &&
         is_known_zero(difference(a, product(quotient(a, factor), factor)));
}

// Beside a shared term, this finds only the case that the rest of one divides the rest of the
// other.
Formulas::Id Formulas::compute_common_factor(Id a, Id b) {
  if (polynomial(a).empty() || polynomial(b).empty()) return constant(1);
  const Polynomial term_a = common_term(polynomial(a));
  const Polynomial term_b = common_term(polynomial(b));
  Polynomial terms = term_a;
  const auto& [monomial, coefficient] = *term_b.begin();
  terms[monomial] = std::gcd(terms[monomial], coefficient);
  Id factor = intern(common_term(terms));
  if (range(factor).lowest <= 0) factor = constant(common_term(terms).begin()->second);

  Id rest_a = intern(divide(polynomial(a), term_a).quotient);
  Id rest_b = intern(divide(polynomial(b), term_b).quotient);
  if (!is_known_multiple(rest_b, rest_a)) std::swap(rest_a, rest_b);
  if (!is_known_multiple(rest_b, rest_a)) return factor;
  if (range(rest_a).highest < 0) rest_a = product(rest_a, constant(-1));
  return range(rest_a).lowest > 0 ? product(factor, rest_a) : factor;
}

Formulas::Id Formulas::simplest(Id id) {
  if (!has_replacements_) return id;
  if (const std::optional<Id> known = formulas_[id].simplest) return *known;
  Polynomial total;
  for (const auto& [monomial, coefficient] : polynomial(id)) {
    Polynomial term{{{}, coefficient}};
    for (const int atom : monomial) {
      const Polynomial so_far = std::exchange(term, {});
      add_product(term, so_far, polynomial(simplest_atom(atom)));
    }
    for (const auto& [part, amount] : term) add_term(total, part, amount);
  }
  const Id result = intern(std::move(total));
  formulas_[id].simplest = formulas_[result].simplest = result;
  return result;
}

Formulas::Id Formulas::simplest_atom(int number) {
  const Atom atom = atoms_[number];
  if (atom.replacement) return simplest(*atom.replacement);
  if (atom.range.lowest == atom.range.highest) return constant(atom.range.lowest);
  if (atom.kind == Atom::Kind::Symbol ||
      (simplest(atom.left) == atom.left && simplest(atom.right) == atom.right)) {
    return variable(number);
  }
  return atom.kind == Atom::Kind::Quotient ? quotient(atom.left, atom.right)
                                           : maximum(atom.left, atom.right);
}

std::optional<std::int64_t> Formulas::as_constant(Id id) const {
  const Polynomial& terms = polynomial(id);
  if (terms.empty()) return 0;
  return terms.begin()->first.empty() ? std::optional(terms.begin()->second) : std::nullopt;
}

std::int64_t Formulas::value(Id id, Valuation valuation) const {
  std::uint64_t total = 0;  // It wraps, as values that a guard will refuse may overflow.
  for (const auto& [monomial, coefficient] : polynomial(id)) {
    auto term = static_cast<std::uint64_t>(coefficient);
    for (const int atom : monomial)
      term *= static_cast<std::uint64_t>(atoms_[atom].values[valuation]);
    total += term;
  }
  return static_cast<std::int64_t>(total);
}

std::int64_t Formulas::apply(const Atom& atom, Valuation valuation) const {
  const std::int64_t left = value(atom.left, valuation);
  const std::int64_t right = value(atom.right, valuation);
  if (atom.kind == Atom::Kind::Maximum) return std::max(left, right);
  return divide_down(left, std::max<std::int64_t>(right, 1));
}

// A sum, as the order of the terms follows that in which their atoms were made.
std::uint64_t Formulas::hash(Id id) const {
  std::uint64_t total = 0;
  for (const auto& [monomial, coefficient] : polynomial(id)) {
    std::uint64_t atoms = 0;
    for (const int atom : monomial) atoms += atoms_[atom].hash;
    total += mix_hash(mix_hash(1, atoms), static_cast<std::uint64_t>(coefficient));
  }
  return total;
}

std::string Formulas::describe_atom(int number) const {
  const Atom& atom = atoms_[number];
  if (atom.kind == Atom::Kind::Symbol) {
    return text("s{}", std::ranges::find(symbols_, number) - symbols_.begin());
  }
  if (atom.kind == Atom::Kind::Maximum) {
    return text("max({}, {})", describe(atom.left), describe(atom.right));
  }
  const auto bracketed = [&](Id id) {
    return polynomial(id).size() > 1 ? "(" + describe(id) + ")" : describe(id);
  };
  return text("({} / {})", bracketed(atom.left), bracketed(atom.right));
}

std::string Formulas::describe(Id id) const {
  std::string formula;
  for (const auto& [monomial, coefficient] : polynomial(id)) {
    if (!formula.empty()) formula += coefficient < 0 ? " - " : " + ";
    std::string factor = std::to_string(coefficient);
    if (!formula.empty() && coefficient < 0) factor.erase(0, 1);
    if (!monomial.empty()) factor = factor == "1" ? "" : factor + "*";
    formula += factor + join(monomial, "*", [&](int atom) { return describe_atom(atom); });
  }
  return formula.empty() ? "0" : formula;
}

}  // namespace winesap
