/// Special functions, and work on the parts of a number. Integers are computed as float32.
#pragma once

#include "winesap/ops/elementwise.hpp"

namespace winesap {

/// 1 - erf(x), accurate where erf(x) is close to 1.
Tensor erfc(const Tensor& x);
/// The inverse of erf: infinite at -1 and 1, and NaN beyond them.
Tensor erfinv(const Tensor& x);
/// The modified Bessel function of the first kind and of order 0.
Tensor i0(const Tensor& x);
/// log(abs(gamma(x))), and its derivative.
Tensor lgamma(const Tensor& x);
Tensor digamma(const Tensor& x);
/// The derivative of `digamma` of order `n`.
Tensor polygamma(int n, const Tensor& x);

/// The exact remainder with the sign of `a`, as in C. Integers stay integers, and give 0 for a
/// divisor of 0.
Tensor fmod(const Operand& a, const Operand& b);
/// Exactly `x` times 2 to the power of the integers `exponent`.
Tensor ldexp(const Tensor& x, const Tensor& exponent);
/// The little-endian bytes of `x`, read as `dtype`. If the sizes of the two dtypes differ, so does
/// the length of the last axis. A NaN loses its payload, and a GPU may zero a subnormal float.
Tensor bitcast(const Tensor& x, DType dtype);

}  // namespace winesap
