/// What the families of ops share.
#pragma once

#include <string_view>

#include "graph/node.hpp"
#include "winesap/ops/elementwise.hpp"

namespace winesap {

/// `x`, or `x` as float32 if it is not floating.
Tensor as_floating(const Tensor& x);
/// `x` as a float of at least 32 bits, for steps that 16 bits would spoil.
Tensor as_wide_floating(const Tensor& x);
/// The dtype of `as_floating(x)`.
DType floating_dtype(const Tensor& x);

/// A tensor, a number or a size, converted and stretched.
Tensor operand_as_tensor(const Operand& operand, const Shape& shape, DType dtype, Device device);

/// `a / b` for floats, where an exact quotient need not come out exactly: see Op::QuickDivide. In
/// an optimizer's update, correcting the division takes a GPU several percent of a step.
Tensor quick_divide(const Tensor& a, const Tensor& b);

/// The activations that ops below the layers need: max(x, 0), and 1 / (1 + exp(-x)).
Tensor rectified(const Tensor& x);
Tensor logistic(const Tensor& x);

/// The narrower of int32 and int64 that always holds `largest`.
inline DType counter_dtype(Size largest) {
  return largest.upper_bound() > INT32_MAX ? DType::Int64 : DType::Int32;
}

/// `a / b`, rounded once to the dtype of `model`, whether or not the sizes vary.
Operand size_ratio(Size a, Size b, const Tensor& model);

/// 0, 1, 2, ... along `axis` of `x`, with length 1 along its other axes.
Tensor positions_along(const Tensor& x, int axis, DType dtype);

/// `broadcast_shapes`, with `op` named in the error.
Shape broadcast_for(std::string_view op, const Shape& first, const Shape& second);

/// Sliding windows along one axis; see Op::Windows.
Tensor windows(const Tensor& x, const Window& window);

/// Part `number` of the last axis, cut into `count`. The parts get an axis of their own first. The
/// gradient then masks whole runs of elements, and a CPU computes it seven times as fast.
Tensor equal_part(const Tensor& x, int count, int number);

}  // namespace winesap
