#include "verify/inputs.hpp"

#include "graph/scalar.hpp"

namespace winesap::verify {

std::uint64_t Dice::bits() {
  state_ += 0x9E3779B97F4A7C15ULL;
  std::uint64_t mixed = (state_ ^ (state_ >> 30U)) * 0xBF58476D1CE4E5B9ULL;
  mixed = (mixed ^ (mixed >> 27U)) * 0x94D049BB133111EBULL;
  return mixed ^ (mixed >> 31U);
}

std::int64_t Dice::integer(std::int64_t low, std::int64_t high) {
  return low + static_cast<std::int64_t>(bits() % static_cast<std::uint64_t>(high - low));
}

double Dice::real(double low, double high) {
  return low + (high - low) * static_cast<double>(bits() >> 11U) * 0x1p-53;
}

Array Input::make(Dice& dice) const {
  Array array = Array::make(shape, dtype);
  for (std::size_t i = 0; i < array.elements.size(); ++i) {
    array.elements[i].value = convert_scalar(element(i, dice), dtype);
  }
  return array;
}

Input reals(const Shape& shape, DType dtype) { return reals_between(shape, -1, 1, dtype); }

Input reals_between(const Shape& shape, double low, double high, DType dtype) {
  return {shape, dtype, [=](std::size_t, Dice& dice) { return dice.real(low, high); }};
}

Input wholes(const Shape& shape, std::int64_t low, std::int64_t high, DType dtype) {
  return {shape, dtype, [=](std::size_t, Dice& dice) { return dice.integer(low, high); }};
}

Input exact_reals(const Shape& shape, DType dtype) { return wholes(shape, -3, 4, dtype); }

Input counting(const Shape& shape, DType dtype) {
  return {shape, dtype, [](std::size_t index, Dice&) { return index; }};
}

Input listed(const std::vector<Scalar>& values, DType dtype) {
  return listed({std::ssize(values)}, values, dtype);
}

Input listed(const Shape& shape, const std::vector<Scalar>& values, DType dtype) {
  return {shape, dtype, [=](std::size_t index, Dice&) { return values[index % values.size()]; }};
}

}  // namespace winesap::verify
