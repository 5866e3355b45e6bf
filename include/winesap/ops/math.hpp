/// Elementwise functions that are composed from those of elementwise.hpp. Integers are computed as
/// float32. Infinities and signed zeros follow the Python array API standard.
#pragma once

#include "winesap/ops/elementwise.hpp"

namespace winesap {

Tensor tan(const Tensor& x);
Tensor asin(const Tensor& x);
Tensor acos(const Tensor& x);
Tensor atan(const Tensor& x);
/// The angle of the point (x, y), from -pi to pi.
Tensor atan2(const Operand& y, const Operand& x);
Tensor hypot(const Operand& a, const Operand& b);

Tensor sinh(const Tensor& x);
Tensor cosh(const Tensor& x);
Tensor asinh(const Tensor& x);
Tensor acosh(const Tensor& x);
Tensor atanh(const Tensor& x);

Tensor log2(const Tensor& x);
Tensor log10(const Tensor& x);
/// log(exp(a) + exp(b)), without overflow.
Tensor logaddexp(const Operand& a, const Operand& b);

Tensor reciprocal(const Tensor& x);
/// Rounds towards zero. Integers stay as they are.
Tensor trunc(const Tensor& x);
/// True for negative numbers and for -0. A NaN counts as positive.
Tensor signbit(const Tensor& x);
Tensor copysign(const Operand& magnitude, const Operand& sign);
/// The float next to `from` in the direction of `towards`. No gradient flows through it.
Tensor nextafter(const Operand& from, const Operand& towards);

}  // namespace winesap
