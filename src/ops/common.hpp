/// What the families of ops share.
#pragma once

#include <string_view>

#include "graph/node.hpp"

namespace winesap {

/// `x`, or `x` as float32 if it is not floating.
Tensor as_floating(const Tensor& x);
/// `x` as a float of at least 32 bits, for steps that 16 bits would spoil.
Tensor as_wide_floating(const Tensor& x);
/// The dtype of `as_floating(x)`.
DType floating_dtype(const Tensor& x);

/// `a / b` for floats, where an exact quotient need not come out exactly: see Op::QuickDivide. In
/// an optimizer's update, correcting the division takes a GPU several percent of a step.
Tensor quick_divide(const Tensor& a, const Tensor& b);

/// 0, 1, 2, ... along `axis` of `x`, with length 1 along its other axes.
Tensor positions_along(const Tensor& x, int axis, DType dtype);

/// `broadcast_shapes`, with `op` named in the error.
Shape broadcast_for(std::string_view op, const Shape& first, const Shape& second);

/// Sliding windows along one axis; see Op::Windows.
Tensor windows(const Tensor& x, const Window& window);

}  // namespace winesap
