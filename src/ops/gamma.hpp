/// The gamma function's relatives. Integers are computed as float32.
#pragma once

#include "winesap/tensor.hpp"

namespace winesap {

/// log(abs(gamma(x))).
Tensor lgamma(const Tensor& x);
/// The regularized lower incomplete gamma function of shape `a`. Above a shape of 100 it is within
/// 5e-5.
Tensor gammainc(const Tensor& a, const Tensor& x);

}  // namespace winesap
