/// Gather and scatter. A negative index counts from the end. An index out of range touches no
/// foreign memory, and makes every read of what depends on it throw IndexError.
#pragma once

#include "winesap/tensor.hpp"

namespace winesap {

/// Replaces `axis` of `x` by the axes of `indices`.
Tensor take(const Tensor& x, const Tensor& indices, int axis = 0);
/// `indices` has the rank of `x`; their other axes broadcast.
Tensor take_along_axis(const Tensor& x, const Tensor& indices, int axis = -1);

/// `x`, with `updates` written at `indices` along `axis`. `indices` has the rank of `x`, and both
/// it and `updates` broadcast to the other axes of `x`. Of repeated indices the last one wins.
Tensor scatter(const Tensor& x, const Tensor& indices, const Tensor& updates, int axis = 0);
/// As `scatter`, but adds. Repeated indices are summed in order, so results repeat bit for bit.
Tensor scatter_add(const Tensor& x, const Tensor& indices, const Tensor& updates, int axis = 0);

/// Adds a last axis of `classes` elements. A negative label is out of range.
Tensor one_hot(const Tensor& labels, Size classes, DType dtype = DType::Float32);

}  // namespace winesap
