#include "graph/polynomial.hpp"

#include <numeric>

namespace winesap {

Division divide(Polynomial dividend, const Polynomial& divisor) {
  const auto& [lead, lead_coefficient] = *divisor.begin();
  Division division;
  while (!dividend.empty()) {
    const auto [monomial, coefficient] = *dividend.begin();
    if (coefficient % lead_coefficient != 0 ||
        !std::ranges::includes(monomial, lead, std::greater())) {
      division.remainder.insert(dividend.extract(dividend.begin()));
      continue;
    }
    Monomial rest;
    std::ranges::set_difference(monomial, lead, std::back_inserter(rest), std::greater());
    add_term(division.quotient, rest, coefficient / lead_coefficient);
    add_product(dividend, {{rest, -coefficient / lead_coefficient}}, divisor);
  }
  return division;
}

Polynomial common_term(const Polynomial& polynomial) {
  Monomial shared = polynomial.begin()->first;
  std::int64_t factor = 0;
  for (const auto& [monomial, coefficient] : polynomial) {
    Monomial both;
    std::ranges::set_intersection(shared, monomial, std::back_inserter(both), std::greater());
    shared = std::move(both);
    factor = std::gcd(factor, coefficient);
  }
  return {{shared, factor}};
}

}  // namespace winesap
