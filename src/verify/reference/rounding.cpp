#include "verify/reference/rounding.hpp"

#include <algorithm>
#include <limits>

#include "graph/scalar.hpp"

namespace winesap::verify {
namespace {

/// Every whole number up to here is a float32.
constexpr double kLargestExactWhole = 0x1p24;

/// The most that rounding to `dtype` changes a number of this magnitude. A GPU may round float32
/// either way, and flush its subnormal numbers to zero.
double rounding_error(double magnitude, DType dtype) {
  constexpr double kSmallestFloat = std::numeric_limits<float>::min();
  const double computed = magnitude * compute_epsilon(dtype);
  switch (dtype) {
    case DType::Float16: return computed + magnitude * 0x1p-11 + 0x1p-25;
    case DType::BFloat16: return computed + magnitude * 0x1p-8 + kSmallestFloat;
    case DType::Float32: return computed + kSmallestFloat;
    default: return computed + std::numeric_limits<double>::min();
  }
}

double rounded(double value, DType dtype) { return convert_scalar(value, dtype).as<double>(); }

bool is_integer_less(Scalar first, Scalar second) {
  if (first.dtype() == DType::Int64) return first.as<std::int64_t>() < second.as<std::int64_t>();
  return first.as<std::uint64_t>() < second.as<std::uint64_t>();
}

}  // namespace

double compute_epsilon(DType dtype) { return dtype == DType::Float64 ? 0x1p-52 : 0x1p-23; }

Element settle(double value, double slack, DType dtype) {
  if (!std::isfinite(slack)) return {value, kAnything};
  if (!std::isfinite(value)) return {value};
  // A float64 result has been rounded already, so only one with bits to spare is surely exact.
  const DType proof_of_exactness = dtype == DType::Float64 ? DType::Float32 : dtype;
  const bool may_be_flushed = value != 0 && std::abs(value) < std::numeric_limits<float>::min();
  if (slack == 0 && !may_be_flushed && rounded(value, proof_of_exactness) == value) return {value};

  const double magnitude = std::abs(value);
  if (std::isinf(rounded(magnitude + slack, dtype))) {
    const bool surely_overflows = rounded(magnitude - slack, dtype) == kAnything;
    return surely_overflows ? Element{rounded(value, dtype)} : Element{value, kAnything};
  }
  return {value, slack + rounding_error(magnitude + slack, dtype)};
}

Element extreme(const Element& first, const Element& second, bool larger) {
  const double widest = std::max(first.slack, second.slack);
  if (first.value.dtype() != DType::Float64) {
    return {is_integer_less(first.value, second.value) == larger ? second.value : first.value,
            widest};
  }
  const bool second_wins = !std::isnan(first.real()) &&
                           (std::isnan(second.real()) || (first.real() < second.real()) == larger);
  const Element& winner = second_wins ? second : first;
  // Even an undecided extreme must be one of the elements, or argmax finds no position.
  if (widest == kAnything) return {winner.value, kAnything};
  if (std::isnan(winner.real())) return winner;
  const Element& loser = second_wins ? first : second;
  // A clear winner is passed on unchanged, so that a later comparison knows it again.
  const double lead = distance(winner.real(), loser.real());
  return {winner.value, std::max(winner.slack, loser.slack - lead)};
}

Element Sum::result(DType dtype) const {
  if (!is_floating(dtype)) return {convert_scalar(wrapped_, dtype), slack_ == 0 ? 0 : kAnything};
  const bool exact =
      slack_ == 0 && (terms_ <= 1 || (all_whole_ && magnitude_ <= kLargestExactWhole));
  if (exact || !std::isfinite(total_)) return settle(total_, slack_, dtype);
  // Roundings add up like a random walk. The worst case, one for each term, would be so wide that
  // a long sum could lose a term unnoticed.
  const double roundings = 2 + std::sqrt(static_cast<double>(terms_)) / 2;
  return settle(total_, slack_ + roundings * compute_epsilon(dtype) * (magnitude_ + slack_), dtype);
}

void store_sums(const std::vector<Sum>& sums, Array& array) {
  for (std::size_t i = 0; i < sums.size(); ++i) array.elements[i] = sums[i].result(array.dtype);
}

}  // namespace winesap::verify
