/// The SiLU, or swish, activation.
#pragma once

#include "winesap/tensor.hpp"

namespace winesap {

/// `x / (1 + exp(-x))`, for a float of at least 32 bits.
Tensor sigmoid_weighted(const Tensor& x);

}  // namespace winesap
