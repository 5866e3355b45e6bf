#include "verify/array.hpp"

#include <cmath>

#include "graph/scalar.hpp"

namespace winesap::verify {

Array Array::make(const Shape& shape, DType dtype) {
  std::size_t count = 1;
  for (const std::int64_t length : shape) count *= length;
  return {shape, dtype, std::vector(count, Element{convert_scalar(0, dtype)})};
}

Array Array::read(const Tensor& tensor) {
  Array array = make(tensor.shape(), tensor.dtype());
  const std::size_t width_bytes = size_bytes(array.dtype);
  std::vector<std::byte> bytes(array.elements.size() * width_bytes);
  tensor.read_bytes(bytes);
  for (std::size_t i = 0; i < array.elements.size(); ++i) {
    array.elements[i].value = load_scalar(&bytes[i * width_bytes], array.dtype);
  }
  return array;
}

Tensor Array::upload() const {
  const std::size_t width_bytes = size_bytes(dtype);
  std::vector<std::byte> bytes(elements.size() * width_bytes);
  for (std::size_t i = 0; i < elements.size(); ++i) {
    store_scalar(&bytes[i * width_bytes], dtype, elements[i].value);
  }
  return Tensor::from_bytes(bytes, shape, dtype);
}

std::size_t Array::offset(const Shape& position) const {
  std::size_t offset = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    offset = offset * shape[axis] + position[axis];
  }
  return offset;
}

Shape Array::position(std::size_t offset) const {
  Shape position(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    position[axis] = static_cast<std::int64_t>(offset % shape[axis]);
    offset /= shape[axis];
  }
  return position;
}

double distance(double first, double second) {
  if (first == second || (std::isnan(first) && std::isnan(second))) return 0;
  const double gap = std::abs(first - second);
  return std::isnan(gap) ? kAnything : gap;
}

}  // namespace winesap::verify
