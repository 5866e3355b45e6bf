#include "ops/composites/taps.hpp"

#include "graph/composite.hpp"
#include "graph/shape.hpp"
#include "ops/common.hpp"
#include "ops/indexing.hpp"
#include "ops/numpy_math.hpp"
#include "winesap/ops.hpp"

namespace winesap {
namespace {

/// Leaves room for the offsets of the taps. A NaN lies outside, as an infinity does.
Tensor as_tap_position(const Tensor& whole) {
  constexpr double kFarthest = 0x1p30;
  return astype(where(whole > -kFarthest, minimum(whole, kFarthest), -kFarthest), DType::Int32);
}

Tensor merge_last_axes(const Tensor& x) {
  Shape shape(x.shape().begin(), x.shape().end() - 1);
  shape.back() *= x.length(-1);
  return reshape(x, shape);
}

/// (table, positions, weights). The derivative of its decomposition would keep the gathered rows
/// for the weights' gradient, and those are 4 to 64 times as large as the result.
class BlendRows final : public Composite {
 public:
  std::string_view name() const override { return "blend_rows"; }
  TensorTypes output_types(const Tensors& inputs) const override {
    return {{with_length(inputs[0].shape(), 1, inputs[1].length(1)), inputs[0].dtype()}};
  }
  bool is_batched_along(int axis, const Tensors& /*inputs*/) const override { return axis == 0; }

  Tensors decompose(const Tensors& inputs) const override {
    return {sum(gather_rows(inputs[0], inputs[1]) * expand_dims(inputs[2], -1), {2})};
  }

  Tensors vjp(const VjpArguments& call) const override {
    const Tensor& table = call.inputs[0];
    const Taps taps{call.inputs[1], call.inputs[2], table.length(1)};
    const Tensor& gradient = call.cotangents[0];
    Tensors gradients(3);
    if (!gradient.defined()) return gradients;
    if (call.wanted[0]) gradients[0] = scatter_rows(zeros_like(table), taps, gradient);
    if (call.wanted[2]) {
      // With the taps before the points, this gather is not shared with the forward one.
      const Tensor rows = gather_rows(table, matrix_transpose(taps.positions));
      gradients[2] = matrix_transpose(sum(rows * expand_dims(gradient, 1), {3}));
    }
    return gradients;
  }
};

}  // namespace

Tensor fold_positions(const Tensor& positions, Size length, Boundary boundary) {
  if (boundary == Boundary::Constant) {
    return where((positions >= 0) & less(positions, length), positions, -1);
  }
  if (boundary == Boundary::Replicate || length == 1) {
    return minimum(maximum(positions, 0), length - 1);
  }
  if (boundary == Boundary::Circular) return positions % length;
  const Size period = boundary == Boundary::Reflect ? 2 * length - 2 : 2 * length;
  const Tensor phase = positions % period;
  return minimum(phase, (boundary == Boundary::Reflect ? period : period - 1) - phase);
}

Taps interpolation_taps(const Tensor& places, Size length, Interpolation mode, Boundary boundary) {
  const DeviceScope scope(places.device());
  const Tensor place = expand_dims(places, -1);
  if (mode != Interpolation::Linear && mode != Interpolation::Cubic) {
    const Tensor nearest = copysign(floor(abs(place) + 0.5), place);
    return {fold_positions(as_tap_position(nearest), length, boundary), ones_like(place), length};
  }
  const int reach = mode == Interpolation::Cubic ? 2 : 1;
  const Tensor offsets = arange(2 * reach) - (reach - 1);
  const Tensor below = floor(place);
  const Tensor beyond = place - below;
  const Tensor weights = mode == Interpolation::Cubic
                             ? keys_cubic(abs(beyond - astype(offsets, place.dtype())), kCubicSlope)
                             : where(equal(offsets, 0), 1 - beyond, beyond);
  return {fold_positions(as_tap_position(below) + offsets, length, boundary), weights, length};
}

Taps flatten_taps(const Taps& outer, const Taps& inner) {
  const Size length = outer.length * inner.length;
  const Tensor first = expand_dims(astype(outer.positions, counter_dtype(length)), -1);
  const Tensor second = expand_dims(astype(inner.positions, counter_dtype(length)), -2);
  return {merge_last_axes(where(minimum(first, second) < 0, -1, first * inner.length + second)),
          merge_last_axes(expand_dims(outer.weights, -1) * expand_dims(inner.weights, -2)), length};
}

Tensor gather_rows(const Tensor& table, const Tensor& positions) {
  const Tensor rows = expand_dims(merge_last_axes(maximum(positions, 0)), -1);
  const Tensor gathered = reshape(take_along_axis_unchecked(table, rows, 1),
                                  joined(positions.shape(), {table.length(2)}));
  return where(expand_dims(positions, -1) < 0, 0, gathered);
}

Tensor blend_rows(const Tensor& table, const Taps& taps) {
  return apply_composite(BlendRows(), {table, taps.positions, taps.weights})[0];
}

Tensor scatter_rows(const Tensor& table, const Taps& taps, const Tensor& values) {
  const Tensor rows = expand_dims(merge_last_axes(maximum(taps.positions, 0)), -1);
  const Shape shape = with_length(table.shape(), 1, rows.length(1));
  const Tensor shares = where(expand_dims(taps.positions, -1) < 0, 0,
                              expand_dims(values, 2) * expand_dims(taps.weights, -1));
  return make_tensor(
      {Op::ScatterAdd, {table, broadcast_to(rows, shape), reshape(shares, shape)}, Axes{1}});
}

}  // namespace winesap
