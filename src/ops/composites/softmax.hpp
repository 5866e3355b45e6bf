/// The parts of `softmax` and `log_softmax` that other ops and front ends share.
#pragma once

#include "winesap/tensor.hpp"

namespace winesap {

struct SoftmaxOptions {
  /// Counted from the front.
  int axis = 0;
  /// That of the result, which is all that the gradient keeps.
  DType dtype = DType::Float32;
  /// Whether a row that is all -infinity gives zeros, and not NaN.
  bool zeros_if_masked = false;
};

/// `scores` are floats of at least 32 bits.
Tensor softmax_of_scores(const Tensor& scores, const SoftmaxOptions& options);

/// The gradient of the input, in at least 32 bits, from that of the result `y`.
Tensor softmax_backward(const Tensor& gradient, const Tensor& y, int axis);
Tensor log_softmax_backward(const Tensor& gradient, const Tensor& y, int axis);

}  // namespace winesap
