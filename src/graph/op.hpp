/// The primitives, and what each one means. Every other op is composed from these.
#pragma once

#include <cstdint>
#include <string_view>

namespace winesap {

enum class Op : std::uint8_t {
  // Sources.
  Data,         ///< Elements that are already in a buffer.
  Placeholder,  ///< An input of a function that is being traced.
  Constant,     ///< One Scalar, at every position of any shape.
  Iota,         ///< 0, 1, 2, ... along its only axis.

  // Elementwise. All inputs have the node's shape and, unless noted, its dtype. Integers wrap.
  Identity,
  StopGradient,
  Cast,  ///< From any dtype, as `convert_scalar` does it.
  Negate,
  Abs,
  Not,  ///< Logical on bool, bitwise on integers. So are And, Or and Xor.
  Exp,  ///< From here to Round: floats only.
  Expm1,
  Log,
  Log1p,
  Sqrt,
  Sin,
  Cos,
  Tanh,
  Erf,
  Floor,
  Round,  ///< Halves go to even.
  Add,
  Subtract,
  Multiply,
  Divide,  ///< Integers round down, and give 0 for a divisor of 0.
  /// Floats only. A GPU may be off by 2.5 units in the last place, and give 0 for a divisor above
  /// 2^126.
  QuickDivide,
  Remainder,  ///< Floats: C's fmod. Integers take the divisor's sign, or 0 for a divisor of 0.
  Power,      ///< Floats only, as C's pow.
  Maximum,    ///< A NaN on either side gives NaN.
  Minimum,
  Equal,  ///< Equal, Less and LessEqual give bool from two inputs of one dtype.
  Less,
  LessEqual,
  And,
  Or,
  Xor,
  ShiftLeft,  ///< A count that is negative, or the width or more, shifts every bit out.
  ShiftRight,
  Where,  ///< (bool condition, if true, if false)
  /// (index, bound), on int32 or int64. Gives the index if 0 <= index < bound, and otherwise 0.
  SafeIndex,
  /// (seed, stream, position), all uint64, to uint32: word `position % 4` of Philox 4x32-10 with
  /// the key (seed low, seed high) and the counter (block low, block high, stream low,
  /// stream high), where block = position / 4.
  RandomBits,

  // Views.
  Reshape,
  Broadcast,  ///< Stretches axes of length 1. The rank stays.
  Permute,    ///< Axes: axis i of the result is axis axes[i] of the input.
  Flip,       ///< Axes.
  Slice,      ///< Strided: result[i] = input[start + i * step] along every axis.
  /// Strided: result[start + i * step] = input[i] along every axis, and zero elsewhere. Elements
  /// that fall outside the result are dropped, so a start may be negative.
  Pad,
  /// Window: the axis becomes two, and result[o, k] = input[o * stride + k * dilation].
  Windows,
  /// Window: the terms of Fold, along a new axis after the window's. Only the compiler makes it.
  Spread,
  /// Its first input, as another value: work on it is never shared with equal work on the input,
  /// and starts after that of any further inputs. Only the compiler makes it.
  Barrier,

  // Anchors.
  Materialize,  ///< Its input, stored row-major. Only the compiler makes it.
  Fold,         ///< Window: the transpose of Windows, which sums where windows overlap.
  ReduceSum,    ///< Axes, sorted. The reduced axes are dropped.
  ReduceProduct,
  ReduceMax,
  ReduceMin,
  ReduceFirstMax,  ///< ReduceMax, with the whole gradient going to the first of equal elements.
  Matmul,          ///< [batch, rows, inner] x [batch, inner, columns]
  /// Convolution: (input [batch, space..., channels], weight [space..., channels / groups, out]).
  Conv,
  ConvInputGradient,   ///< Convolution: (gradient of the result, weight).
  ConvWeightGradient,  ///< Convolution: (input, gradient of the result).
  /// One axis: (source, indices). The result has the shape of the indices, which equals the
  /// source's off the axis. The indices are int32 or int64, and known to be in range.
  Gather,
  /// One axis: (base, indices, updates), with indices as for Gather and updates of their shape.
  /// Updates land in order along the axis.
  ScatterSet,
  ScatterAdd,
  /// KernelResult: one result of a native kernel. Only lowering makes it. See
  /// graph/kernel_call.hpp.
  Kernel,

  // Nodes with several outputs. See graph/outputs.hpp. None of these reaches fusion.
  Composite,  ///< Composite. See graph/composite.hpp.
  /// CustomVjp: (results..., inputs...). The outputs are the results, and the rule sends their
  /// gradients to the inputs.
  CustomVjp,
  Cond,    ///< Cond: an input for each parameter of the branches. See graph/regions.hpp.
  Loop,    ///< Loop: an input for each parameter of the body.
  Output,  ///< OutputIndex: (one of the four above).

  Exchange,  ///< Exchange: the inputs of all ranks, combined. The runtime runs it between programs.

  // Checks, which are lowered before the compiler sees a graph. See graph/checks.hpp.
  Check,    ///< Complaint: (evidence), of any shape. A uint32 scalar, which is 0 if all of that is.
  Depend,   ///< (value, checks...): the value, which is lost if a check fails.
  Failed,   ///< FailureQuery: (values...), as `has_failed`.
  Recover,  ///< (fresh, old, bool scalar failed), as `unless_failed`.
};

std::string_view to_string(Op op);

}  // namespace winesap
