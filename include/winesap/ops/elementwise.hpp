/// Elementwise maths. Operands broadcast and promote; names and meanings are NumPy's.
#pragma once

#include <optional>

#include "winesap/tensor.hpp"

namespace winesap {

/// A tensor or a plain number. A number takes the dtype of the tensor beside it, except that a
/// floating number makes an integer tensor float32. A `Size` counts as an integer, and is not
/// pinned.
class Operand {
 public:
  Operand(Tensor tensor);
  template <Number T>
  Operand(T number) : number_(number) {}
  template <std::same_as<Size> T>
  Operand(T size) : number_(size.is_symbolic() ? 0 : size.current()), size_(size) {}

  /// Not `defined()` if the operand is a number.
  const Tensor& tensor() const { return tensor_; }
  /// Set if the number is a size that varies, which `number()` would pin.
  std::optional<Size> size() const {
    return size_.is_symbolic() ? std::optional(size_) : std::nullopt;
  }
  Scalar number() const { return size_.is_symbolic() ? Scalar(size_) : number_; }

 private:
  Tensor tensor_;
  Scalar number_;
  Size size_;
};

/// Converts elements. A float becomes an integer by truncation; it saturates at 32 or 64 bits,
/// and NaN gives 0. Integers wrap.
Tensor astype(const Tensor& x, DType dtype);

Tensor negative(const Tensor& x);
Tensor abs(const Tensor& x);
Tensor sign(const Tensor& x);
Tensor square(const Tensor& x);
Tensor floor(const Tensor& x);
Tensor ceil(const Tensor& x);
/// Halves go to the even neighbour.
Tensor round(const Tensor& x);

/// These compute integers as float32.
Tensor exp(const Tensor& x);
Tensor expm1(const Tensor& x);
Tensor log(const Tensor& x);
Tensor log1p(const Tensor& x);
Tensor sqrt(const Tensor& x);
Tensor sin(const Tensor& x);
Tensor cos(const Tensor& x);
Tensor tanh(const Tensor& x);
Tensor erf(const Tensor& x);

Tensor isnan(const Tensor& x);
Tensor isinf(const Tensor& x);
Tensor isfinite(const Tensor& x);

Tensor add(const Operand& a, const Operand& b);
Tensor subtract(const Operand& a, const Operand& b);
Tensor multiply(const Operand& a, const Operand& b);
/// True division: integers give float32.
Tensor divide(const Operand& a, const Operand& b);
/// Rounds down. An integer divided by zero gives 0.
Tensor floor_divide(const Operand& a, const Operand& b);
/// Takes the sign of `b`. An integer modulo zero gives 0.
Tensor remainder(const Operand& a, const Operand& b);
Tensor pow(const Operand& base, const Operand& exponent);
/// A NaN on either side gives NaN.
Tensor maximum(const Operand& a, const Operand& b);
Tensor minimum(const Operand& a, const Operand& b);
Tensor clip(const Tensor& x, const Operand& lowest, const Operand& highest);

Tensor equal(const Operand& a, const Operand& b);
Tensor not_equal(const Operand& a, const Operand& b);
Tensor less(const Operand& a, const Operand& b);
Tensor less_equal(const Operand& a, const Operand& b);
Tensor greater(const Operand& a, const Operand& b);
Tensor greater_equal(const Operand& a, const Operand& b);

Tensor logical_not(const Tensor& x);
Tensor logical_and(const Tensor& a, const Tensor& b);
Tensor logical_or(const Tensor& a, const Tensor& b);

Tensor bitwise_invert(const Tensor& x);
Tensor bitwise_and(const Operand& a, const Operand& b);
Tensor bitwise_or(const Operand& a, const Operand& b);
Tensor bitwise_xor(const Operand& a, const Operand& b);
/// A count that is negative, or the type's width or more, shifts every bit out.
Tensor bitwise_left_shift(const Operand& a, const Operand& count);
Tensor bitwise_right_shift(const Operand& a, const Operand& count);

Tensor where(const Tensor& condition, const Operand& if_true, const Operand& if_false);

/// The value of `x`, with no gradient flowing back to it.
Tensor stop_gradient(const Tensor& x);

inline Tensor operator-(const Tensor& x) { return negative(x); }
inline Tensor operator~(const Tensor& x) { return bitwise_invert(x); }
inline Tensor operator+(const Operand& a, const Operand& b) { return add(a, b); }
inline Tensor operator-(const Operand& a, const Operand& b) { return subtract(a, b); }
inline Tensor operator*(const Operand& a, const Operand& b) { return multiply(a, b); }
inline Tensor operator/(const Operand& a, const Operand& b) { return divide(a, b); }
inline Tensor operator%(const Operand& a, const Operand& b) { return remainder(a, b); }
inline Tensor operator&(const Operand& a, const Operand& b) { return bitwise_and(a, b); }
inline Tensor operator|(const Operand& a, const Operand& b) { return bitwise_or(a, b); }
inline Tensor operator^(const Operand& a, const Operand& b) { return bitwise_xor(a, b); }
inline Tensor operator<(const Operand& a, const Operand& b) { return less(a, b); }
inline Tensor operator<=(const Operand& a, const Operand& b) { return less_equal(a, b); }
inline Tensor operator>(const Operand& a, const Operand& b) { return greater(a, b); }
inline Tensor operator>=(const Operand& a, const Operand& b) { return greater_equal(a, b); }

}  // namespace winesap
