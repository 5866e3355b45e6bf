/// The error that float arithmetic is allowed. The reference computes in float64 and carries this
/// bound along with each element, so no test needs a tolerance of its own.
#pragma once

#include <cmath>
#include <cstdint>

#include "verify/array.hpp"

namespace winesap::verify {

/// The gap between 1 and the next number of the type that kernels compute `dtype` in.
double compute_epsilon(DType dtype);

/// The result of a float op: `value`, within `slack`, and then rounded to `dtype`.
/// It stays exact if it had no slack and needs no rounding.
Element settle(double value, double slack, DType dtype);

/// The larger, or the smaller, of two elements. A NaN on either side gives NaN.
Element extreme(const Element& first, const Element& second, bool larger);

/// A sum whose terms a device may add in any order.
class Sum {
 public:
  void add(const Element& term) {
    if (term.value.dtype() == DType::Float64) {
      add_real(term.real());
    } else {
      wrapped_ += term.value.as<std::uint64_t>();
    }
    slack_ += term.slack;
  }

  void add_product(const Element& first, const Element& second) {
    if (first.value.dtype() == DType::Float64) {
      add_real(first.real() * second.real());
    } else {
      wrapped_ += first.value.as<std::uint64_t>() * second.value.as<std::uint64_t>();
    }
    if (first.slack != 0) slack_ += first.slack * (std::abs(second.real()) + second.slack);
    if (second.slack != 0) slack_ += second.slack * std::abs(first.real());
  }

  Element result(DType dtype) const;

 private:
  void add_real(double term) {
    if (term == 0) return;
    total_ += term;
    magnitude_ += std::abs(term);
    all_whole_ = all_whole_ && term == std::trunc(term);
    ++terms_;
  }

  std::uint64_t wrapped_ = 0;
  double total_ = 0;
  double magnitude_ = 0;
  double slack_ = 0;
  std::int64_t terms_ = 0;
  bool all_whole_ = true;
};

/// Fills `array` with the result of each sum.
void store_sums(const std::vector<Sum>& sums, Array& array);

}  // namespace winesap::verify
