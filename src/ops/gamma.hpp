/// The gamma function's relatives beyond those of winesap/ops/special.hpp. Integers are computed as
/// float32.
#pragma once

#include "winesap/tensor.hpp"

namespace winesap {

/// For positive floats of at least 32 bits, two differences that would cancel if they were taken:
/// log(x) - digamma(x), and digamma(x + step) - digamma(x).
Tensor log_minus_digamma(const Tensor& x);
Tensor digamma_increase(const Tensor& x, const Tensor& step);

/// The regularized lower incomplete gamma function of shape `a`. Above a shape of 100 it is within
/// 5e-5.
Tensor gammainc(const Tensor& a, const Tensor& x);

}  // namespace winesap
