/// Indexing for callers inside the library.
#pragma once

#include "winesap/tensor.hpp"

namespace winesap {

/// `take`, for indices that are known to be in range and an axis that is not negative.
Tensor take_unchecked(const Tensor& x, const Tensor& indices, int axis);

}  // namespace winesap
