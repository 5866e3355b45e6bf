/// The core of the RMS norm.
#pragma once

#include "winesap/tensor.hpp"

namespace winesap {

/// `x / sqrt(mean(x * x) + eps)` over `axes`. `x` must be floating.
Tensor rms_normalize(const Tensor& x, const Axes& axes, double eps);

}  // namespace winesap
