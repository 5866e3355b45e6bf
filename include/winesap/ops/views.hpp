/// Rearrangements. They copy nothing: each becomes index arithmetic in the kernel that reads it.
#pragma once

#include <utility>

#include "winesap/tensor.hpp"

namespace winesap {

/// One length may be -1, and is then worked out.
Tensor reshape(const Tensor& x, Shape shape);
/// Merges the axes from `first_axis` on into one.
Tensor flatten(const Tensor& x, int first_axis = 0);
Tensor expand_dims(const Tensor& x, int axis);
Tensor squeeze(const Tensor& x, int axis);

/// Axis `i` of the result is axis `order[i]` of `x`.
Tensor permute_dims(const Tensor& x, const Axes& order);
Tensor moveaxis(const Tensor& x, int source, int destination);
/// Swaps the last two axes.
Tensor matrix_transpose(const Tensor& x);

Tensor broadcast_to(const Tensor& x, const Shape& shape);
Shape broadcast_shapes(const Shape& first, const Shape& second);

/// Python's `x[start:stop:step]` along one axis, for a positive step. Negative bounds count from
/// the end, and bounds beyond the axis are clamped.
Tensor slice(const Tensor& x, int axis, Size start, Size stop, Size step = 1);
Tensor flip(const Tensor& x, const Axes& axes);

/// The elements to add before and after each axis.
using Padding = std::vector<std::pair<Size, Size>>;
Tensor pad(const Tensor& x, const Padding& widths, Scalar value = 0);

Tensor concat(const Tensors& parts, int axis = 0);
Tensor stack(const Tensors& parts, int axis = 0);

}  // namespace winesap
