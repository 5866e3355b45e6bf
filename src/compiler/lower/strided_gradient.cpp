/// The input gradient of a strided convolution. Spreading the gradient out would multiply mostly
/// zeros. Instead, the places of the input are sorted by their phase, which is their remainder by
/// the stride. Phases that meet equally many taps share a small convolution, and the results
/// interleave.
#include <algorithm>

#include "compiler/lower/convolutions.hpp"
#include "graph/shape.hpp"
#include "ops/common.hpp"
#include "support/arithmetic.hpp"
#include "winesap/ops.hpp"

namespace winesap::compiler {
namespace {

/// Along one axis, a run of phases that meet equally many taps.
struct Phases {
  std::int64_t first = 0;
  std::int64_t count = 0;
  std::int64_t taps = 0;
  /// The strides of the padded input in which one of these phases is not padding.
  std::int64_t first_stride = 0;
  Size strides = 0;
};

/// One for each axis.
using PhaseBlock = std::vector<Phases>;

/// At most two runs, less those that have no taps or no places.
std::vector<Phases> phases_along(const ConvolutionParts& parts, int axis) {
  const std::int64_t kernel = parts.operation.inputs[1].dim(axis);
  const std::int64_t stride = parts.convolution.strides[axis];
  const std::int64_t padding = parts.convolution.padding[axis];
  const Size end = parts.operation.shape[axis + 1] + padding;
  const auto strides_before = [&](Size place) { return divide_up(larger(place, 0), stride); };
  const std::int64_t longer = kernel % stride;
  std::vector<Phases> runs{{0, longer, kernel / stride + 1},
                           {longer, stride - longer, kernel / stride}};
  for (Phases& run : runs) {
    run.first_stride = strides_before(padding - (run.first + run.count - 1));
    run.strides = strides_before(end - run.first) - run.first_stride;
  }
  std::erase_if(
      runs, [](const Phases& run) { return run.count <= 0 || run.taps <= 0 || run.strides <= 0; });
  return runs;
}

std::vector<PhaseBlock> phase_blocks(const ConvolutionParts& parts) {
  std::vector<PhaseBlock> blocks(1);
  for (int axis = 0; axis < parts.dimensions; ++axis) {
    std::vector<PhaseBlock> longer;
    for (const PhaseBlock& block : blocks) {
      for (const Phases& run : phases_along(parts, axis)) longer.emplace_back(block).push_back(run);
    }
    blocks = std::move(longer);
  }
  return blocks;
}

Tensor phase_patches(const ConvolutionParts& parts, const PhaseBlock& block) {
  const Tensor& grad = parts.operation.inputs[0];
  Strided placement = unmoved(grad);
  Shape shape = grad.shape();
  Shape taps;
  for (int axis = 0; axis < parts.dimensions; ++axis) {
    taps.push_back(block[axis].taps);
    placement.starts[axis + 1] = taps.back() - 1 - block[axis].first_stride;
    shape[axis + 1] = block[axis].strides + taps.back() - 1;
  }
  return parts.patches(parts.padded(grad, placement, shape), taps, Shape(parts.dimensions, 1));
}

/// [groups, taps * output channels of a group, phases * input channels of a group]
Tensor phase_weights(const ConvolutionParts& parts, const PhaseBlock& block) {
  Tensor weight = parts.weight();
  Axes tap_axes;
  Axes phase_axes;
  for (int axis = 0; axis < parts.dimensions; ++axis) {
    const Phases& run = block[axis];
    const std::int64_t stride = parts.convolution.strides[axis];
    tap_axes.push_back(2 * axis);
    phase_axes.push_back(2 * axis + 1);
    Strided from = unmoved(weight);
    from.starts[tap_axes.back()] = run.first;
    const Shape met =
        with_length(weight.shape(), tap_axes.back(), (run.taps - 1) * stride + run.count);
    weight = windows(make_tensor({Op::Slice, {weight}, from, met}),
                     {tap_axes.back(), run.count, stride});
  }
  const int channel_axis = 2 * parts.dimensions;
  const std::int64_t groups = parts.convolution.groups;
  const Shape shape =
      joined(with_length(weight.shape(), channel_axis + 1, groups), {weight.dim(-1) / groups});
  const Axes inner = joined(tap_axes, {channel_axis + 2});
  const Axes order = joined(joined({channel_axis + 1}, inner), joined(phase_axes, {channel_axis}));
  return reshape(permute_dims(reshape(flip(weight, tap_axes), shape), order),
                 {groups, element_count(pick(shape, inner)), -1});
}

/// From [images, strides..., groups, phases..., channels] to [images, (strides, phases)..., groups,
/// channels].
Tensor phases_beside_strides(const ConvolutionParts& parts, const PhaseBlock& block,
                             const Tensor& matmul) {
  const int group_axis = parts.dimensions + 1;
  Shape shape(2 * parts.dimensions + 3, parts.operation.shape[0]);
  shape[group_axis] = parts.convolution.groups;
  shape.back() = parts.operation.shape.back() / parts.convolution.groups;
  Axes order{0};
  for (int axis = 0; axis < parts.dimensions; ++axis) {
    order = joined(order, {axis + 1, group_axis + axis + 1});
    shape[axis + 1] = block[axis].strides;
    shape[group_axis + axis + 1] = block[axis].count;
  }
  return permute_dims(reshape(matmul, shape), joined(order, {group_axis, 2 * group_axis}));
}

/// Puts the gradient of a block in its places in the input, with zeros in the others.
Tensor interleaved(const ConvolutionParts& parts, const PhaseBlock& block, const Tensor& sorted) {
  Strided among_phases = unmoved(sorted);
  Shape all_phases = sorted.shape();
  Strided in_input = unmoved(parts.operation.inputs[0]);
  Shape images = parts.operation.shape;
  for (int axis = 0; axis < parts.dimensions; ++axis) {
    const std::int64_t stride = parts.convolution.strides[axis];
    among_phases.starts[2 * axis + 2] = block[axis].first;
    all_phases[2 * axis + 2] = stride;
    in_input.starts[axis + 1] = block[axis].first_stride * stride - parts.convolution.padding[axis];
    images[axis + 1] = block[axis].strides * stride;
  }
  return placed(reshape(placed(sorted, among_phases, all_phases), images), in_input,
                parts.operation.shape);
}

}  // namespace

Tensor strided_input_gradient(const ConvolutionParts& parts) {
  const Operation& operation = parts.operation;
  Tensor total;
  for (const PhaseBlock& block : phase_blocks(parts)) {
    const Tensor matmul =
        parts.grouped_matmul(phase_patches(parts, block), phase_weights(parts, block));
    const Tensor part = interleaved(parts, block, phases_beside_strides(parts, block, matmul));
    total = total.defined() ? total + part : part;
  }
  return total.defined()
             ? total
             : make_constant(0, operation.shape, operation.dtype, operation.inputs[0].device());
}

}  // namespace winesap::compiler
