/// Interpolation as a weighted sum of gathered rows, which warping and pooling of regions share.
#pragma once

#include "winesap/ops/spatial.hpp"

namespace winesap {

/// The parameter of Keys' cubic that PyTorch and OpenCV use.
constexpr double kCubicSlope = -0.75;

/// What lies beyond an axis "abcd". The first three are those of `Border`.
enum class Boundary : std::uint8_t {
  Reflect,    ///< dcb|abcd|cba
  Replicate,  ///< aaa|abcd|ddd
  Circular,   ///< bcd|abcd|abc
  Symmetric,  ///< cba|abcd|dcb
  Constant,   ///< No element.
};

/// The element that stands for each of the integer `positions`, or -1 for none.
Tensor fold_positions(const Tensor& positions, Size length, Boundary boundary);

/// For each point, along the last axis, the elements that it reads and their weights.
struct Taps {
  /// -1 reads a zero.
  Tensor positions;
  Tensor weights;
  /// Of the axis that is read.
  Size length;
};

/// For floating `places` along an axis whose elements lie at whole numbers. The nearest element to
/// a half is the one away from zero.
Taps interpolation_taps(const Tensor& places, Size length, Interpolation mode, Boundary boundary);
/// The taps into two axes that are flattened into one. Their points broadcast.
Taps flatten_taps(const Taps& outer, const Taps& inner);

/// From `table` [batch, rows, channels] and `positions` [batch, points, taps] to [batch, points,
/// taps, channels].
Tensor gather_rows(const Tensor& table, const Tensor& positions);
/// The weighted sums of those, [batch, points, channels]. The gathered rows are never stored.
Tensor blend_rows(const Tensor& table, const Taps& taps);
/// `table`, plus the transpose of `blend_rows` applied to `values`.
Tensor scatter_rows(const Tensor& table, const Taps& taps, const Tensor& values);

}  // namespace winesap
