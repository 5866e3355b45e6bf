/// Reductions over the given axes, or over all of them. 16-bit floats accumulate in float32.
#pragma once

#include "winesap/tensor.hpp"

namespace winesap {

/// Bools and integers narrower than 32 bits are summed and multiplied as 32-bit integers.
Tensor sum(const Tensor& x, const Axes& axes, bool keepdims = false);
Tensor sum(const Tensor& x);
Tensor prod(const Tensor& x, const Axes& axes, bool keepdims = false);
Tensor prod(const Tensor& x);

/// A NaN gives NaN. Ties share the gradient. An empty axis throws ShapeError.
Tensor max(const Tensor& x, const Axes& axes, bool keepdims = false);
Tensor max(const Tensor& x);
Tensor min(const Tensor& x, const Axes& axes, bool keepdims = false);
Tensor min(const Tensor& x);

/// An empty axis gives NaN.
Tensor mean(const Tensor& x, const Axes& axes, bool keepdims = false);
Tensor mean(const Tensor& x);
/// Divides by the count less `correction`.
Tensor var(const Tensor& x, const Axes& axes, bool keepdims = false, double correction = 0);

Tensor any(const Tensor& x, const Axes& axes, bool keepdims = false);
Tensor any(const Tensor& x);
Tensor all(const Tensor& x, const Axes& axes, bool keepdims = false);
Tensor all(const Tensor& x);

/// The first position of the extreme value, or of a NaN, as int64.
Tensor argmax(const Tensor& x, int axis, bool keepdims = false);
Tensor argmin(const Tensor& x, int axis, bool keepdims = false);

Tensor logsumexp(const Tensor& x, const Axes& axes, bool keepdims = false);
Tensor softmax(const Tensor& x, int axis = -1);
Tensor log_softmax(const Tensor& x, int axis = -1);

}  // namespace winesap
