/// The gradients of a convolution with narrow groups, as sums whose indices are linear in each of
/// their axes. A back end can then see which loads neighbouring sums share.
#include <algorithm>

#include "compiler/lower/convolutions.hpp"
#include "graph/shape.hpp"
#include "ops/common.hpp"
#include "support/arithmetic.hpp"
#include "winesap/ops.hpp"

namespace winesap::compiler {
namespace {

/// Along one axis, the place `stride * q + phase` of the input gets its gradient from the places
/// `q + first` to `q + first + count - 1` of the output, whatever its phase.
struct Reach {
  std::int64_t stride = 1;
  std::int64_t first = 0;
  std::int64_t count = 0;
  /// Where the kernel starts among the `count * stride` taps of all phases.
  std::int64_t first_tap = 0;
};

Reach reach_along(const ConvolutionParts& parts, int axis) {
  const std::int64_t kernel = parts.operation.inputs[1].dim(axis);
  const std::int64_t stride = parts.convolution.strides[axis];
  const std::int64_t padding = parts.convolution.padding[axis];
  const std::int64_t first = divide_down(padding - kernel + stride, stride);
  const std::int64_t last = divide_up(padding, stride);
  return {stride, first, last - first + 1, last * stride - padding};
}

/// From [taps..., rest...] to [1, (1, count, stride)..., rest...], with zeros for the taps that a
/// phase lacks.
Tensor taps_by_phase(const Tensor& taps, const std::vector<Reach>& reaches) {
  Strided placement = unmoved(taps);
  Shape padded = taps.shape();
  Shape shape{1};
  Axes mirrored;
  for (std::size_t axis = 0; axis < reaches.size(); ++axis) {
    const Reach& reach = reaches[axis];
    placement.starts[axis] = reach.first_tap;
    padded[axis] = reach.count * reach.stride;
    mirrored.push_back(static_cast<int>(shape.size()) + 1);
    shape = joined(shape, {1, reach.count, reach.stride});
  }
  shape.insert(shape.end(), padded.begin() + std::ssize(reaches), padded.end());
  return flip(reshape(placed(taps, placement, padded), shape), mirrored);
}

/// [images, (strides, count, 1)..., groups, 1, output channels of a group]
Tensor gradient_windows(const ConvolutionParts& parts, const std::vector<Reach>& reaches) {
  Tensor grad = as_wide_floating(parts.operation.inputs[0]);
  Strided placement = unmoved(grad);
  Shape padded = grad.shape();
  Shape shape{grad.length(0)};
  for (int axis = 0; axis < parts.dimensions; ++axis) {
    const Reach& reach = reaches[axis];
    const Size strides = divide_up(parts.operation.shape[axis + 1], Size(reach.stride));
    placement.starts[axis + 1] = -reach.first;
    padded[axis + 1] = strides + reach.count - 1;
    shape = joined(shape, {strides, reach.count, 1});
  }
  grad = placed(grad, placement, padded);
  for (int axis = 0; axis < parts.dimensions; ++axis)
    grad = windows(grad, {2 * axis + 1, reaches[axis].count, 1, 1});
  const std::int64_t groups = parts.convolution.groups;
  return reshape(grad, joined(shape, {groups, 1, padded.back() / groups}));
}

/// The places in one part of a weight gradient's sum: whole lines of one image, or whole images,
/// and as near to `wanted` as that allows.
Size places_in_part(const Shape& output, std::int64_t wanted) {
  const Size line = element_count(Shape(output.begin() + 2, output.end() - 1));
  const auto misfit = [&](Size places) {
    const double ratio = static_cast<double>(places.estimate()) / static_cast<double>(wanted);
    return std::max(ratio, 1 / ratio);
  };
  Size best = line * output[1];
  for (const auto& [unit, count] : {std::pair(line, output[1]), std::pair(best, output[0])}) {
    for (std::int64_t units = 1; (units - 1) * unit.estimate() <= 4 * wanted; ++units) {
      if (is_known_multiple(count, units) && misfit(unit * units) < misfit(best))
        best = unit * units;
    }
  }
  return best;
}

}  // namespace

// As in a sub-pixel convolution, all phases slide one window, and each has weights of its own.
Tensor strided_depthwise_gradient(const ConvolutionParts& parts) {
  const Operation& operation = parts.operation;
  const Tensor weight = as_wide_floating(parts.weight());
  const Shape kernel(weight.shape().begin(), weight.shape().end() - 2);
  std::vector<Reach> reaches;
  Axes summed;
  Shape covered = operation.shape;
  for (int axis = 0; axis < parts.dimensions; ++axis) {
    reaches.push_back(reach_along(parts, axis));
    summed.push_back(3 * axis + 2);
    covered[axis + 1] = round_up(covered[axis + 1], Size(reaches.back().stride));
  }
  const Shape by_group = joined(kernel, {weight.length(-2), parts.convolution.groups, -1});
  const Tensor taps = taps_by_phase(moveaxis(reshape(weight, by_group), -2, -3), reaches);
  // A zero in place of a missing tap would turn an infinite gradient into NaN.
  const Tensor has_tap = taps_by_phase(
      make_constant(true, joined(kernel, {1, 1, 1}), DType::Bool, weight.device()), reaches);
  const Tensor terms = where(has_tap, gradient_windows(parts, reaches) * taps, 0);
  summed.push_back(terms.ndim() - 1);
  const Tensor sums = reshape(astype(sum(terms, summed), operation.dtype), covered);
  return placed(sums, unmoved(sums), operation.shape);
}

// It is split as `split_reductions` would split it, but no part ends within a line of the image.
Tensor depthwise_weight_gradient(const ConvolutionParts& parts, const Tensor& patches,
                                 const Tensor& gradient) {
  // A part is summed in order, and a much longer one would lose precision.
  constexpr std::int64_t kLongestPart = 1024;
  const Operation& operation = parts.operation;
  const Size places = gradient.length(1);
  const std::int64_t wanted_parts =
      divide_up(parts.target.filling_stencil_sums, element_count(operation.shape).estimate());
  // The parts' sums must stay well below the size of the images.
  const std::int64_t shortest = 2 * patches.length(2).estimate();
  const Size length =
      places_in_part(operation.inputs[1].shape(),
                     std::max(shortest, std::min(places.estimate() / wanted_parts, kLongestPart)));
  const Tensor terms = expand_dims(permute_dims(as_wide_floating(patches), {1, 2, 0}), 3) *
                       expand_dims(permute_dims(as_wide_floating(gradient), {1, 0, 2}), 1);
  const Tensor in_parts = reshape(terms, {places / length, length, element_count(operation.shape)});
  return astype(sum(sum(in_parts, {1}), {0}), operation.dtype);
}

}  // namespace winesap::compiler
