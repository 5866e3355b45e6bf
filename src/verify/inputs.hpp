/// Seeded test data that is the same on every machine.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "verify/array.hpp"

namespace winesap::verify {

/// SplitMix64. The standard library's distributions differ between its implementations.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : state_(seed) {}

  std::uint64_t bits();
  /// From `low` up to, and not including, `high`.
  std::int64_t integer(std::int64_t low, std::int64_t high);
  double real(double low, double high);

 private:
  std::uint64_t state_;
};

/// A recipe for an array.
struct Input {
  Shape shape;
  DType dtype = DType::Float32;
  std::function<Scalar(std::size_t index, Dice& dice)> element;

  Array make(Dice& dice) const;
};

/// Floats between -1 and 1.
Input reals(const Shape& shape, DType dtype = DType::Float32);
Input reals_between(const Shape& shape, double low, double high, DType dtype = DType::Float32);
/// Whole numbers from `low` up to, and not including, `high`.
Input wholes(const Shape& shape, std::int64_t low, std::int64_t high, DType dtype = DType::Int32);
/// Small whole floats. Their sums are exact in any order, so a single lost term shows.
Input exact_reals(const Shape& shape, DType dtype = DType::Float32);
/// 0, 1, 2, ...
Input counting(const Shape& shape, DType dtype = DType::Float32);
Input listed(const std::vector<Scalar>& values, DType dtype = DType::Float32);
/// The values are repeated until they fill the shape.
Input listed(const Shape& shape, const std::vector<Scalar>& values, DType dtype = DType::Float32);

}  // namespace winesap::verify
