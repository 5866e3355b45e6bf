/// Arrays on the host whose elements know how far a correct device may be from them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "winesap/tensor.hpp"

namespace winesap::verify {

/// The slack of an element that rounding could turn into anything, such as the floor of a sum that
/// is almost whole.
constexpr double kAnything = std::numeric_limits<double>::infinity();

struct Element {
  /// A float is not rounded to its dtype: the slack covers that.
  Scalar value;
  /// The largest distance from `value` that rounding explains. For integers and bools it is 0 or
  /// kAnything.
  double slack = 0;

  double real() const { return value.as<double>(); }
};

struct Array {
  Shape shape;
  DType dtype = DType::Float32;
  /// Row-major.
  std::vector<Element> elements;

  /// Zeros.
  static Array make(const Shape& shape, DType dtype);
  /// Runs the pending work of `tensor`, and copies it.
  static Array read(const Tensor& tensor);
  /// A copy on the default device.
  Tensor upload() const;

  const Element& at(const Shape& position) const { return elements[offset(position)]; }
  Element& at(const Shape& position) { return elements[offset(position)]; }
  std::size_t offset(const Shape& position) const;
  Shape position(std::size_t offset) const;
};

/// Calls `visit` with every position in `shape`, in row-major order.
template <class Visit>
void for_each_position(const Shape& shape, const Visit& visit) {
  for (const std::int64_t length : shape) {
    if (length == 0) return;
  }
  Shape position(shape.size(), 0);
  while (true) {
    visit(static_cast<const Shape&>(position));
    std::size_t axis = shape.size();
    while (axis > 0 && ++position[axis - 1] == shape[axis - 1]) position[--axis] = 0;
    if (axis == 0) return;
  }
}

/// 0 for equal numbers and for two NaNs, and kAnything for a NaN and a number.
double distance(double first, double second);

}  // namespace winesap::verify
