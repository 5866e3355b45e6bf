/// Polynomials over numbered variables: the normal form of a size's formula.
#pragma once

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <map>
#include <vector>

namespace winesap {

/// The variables that are multiplied, in falling order, each as often as its power.
using Monomial = std::vector<int>;

/// Higher degrees come first, which is an order in which long division ends.
struct GradedOrder {
  bool operator()(const Monomial& a, const Monomial& b) const {
    return a.size() != b.size() ? a.size() > b.size() : a > b;
  }
};

/// The coefficient of each monomial. None is zero.
template <class Number>
using PolynomialOf = std::map<Monomial, Number, GradedOrder>;
using Polynomial = PolynomialOf<std::int64_t>;

template <class Number>
void add_term(PolynomialOf<Number>& sum, const Monomial& monomial, Number coefficient) {
  Number& total = sum[monomial];
  total += coefficient;
  if (total == 0) sum.erase(monomial);
}

/// Adds `a` times `b`.
template <class Number>
void add_product(PolynomialOf<Number>& sum, const PolynomialOf<Number>& a,
                 const PolynomialOf<Number>& b) {
  for (const auto& [left, left_coefficient] : a) {
    for (const auto& [right, right_coefficient] : b) {
      Monomial both;
      std::ranges::merge(left, right, std::back_inserter(both), std::greater());
      add_term(sum, both, left_coefficient * right_coefficient);
    }
  }
}

/// `quotient * divisor + remainder`.
struct Division {
  Polynomial quotient;
  Polynomial remainder;
};

/// Long division in whole numbers. The remainder keeps the terms that the divisor's leading term
/// does not divide.
Division divide(Polynomial dividend, const Polynomial& divisor);

/// The largest single term that divides every term. Its coefficient is positive.
Polynomial common_term(const Polynomial& polynomial);

}  // namespace winesap
