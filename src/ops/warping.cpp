#include "ops/warping.hpp"

#include <algorithm>

#include "graph/shape.hpp"
#include "ops/common.hpp"
#include "ops/spatial_axes.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"
#include "winesap/ops.hpp"
#include "winesap/ops/vision.hpp"

namespace winesap {
namespace {

/// PyTorch folds a place into the image before it finds the neighbours. That differs from folding
/// the neighbours only in the gradient, which is 0 at the outermost elements themselves.
Tensor fold_grid_place(Tensor place, Size length, const GridSampleOptions& options) {
  if (options.padding_mode == GridPadding::Zeros) return place;
  if (options.padding_mode == GridPadding::Reflection && length != 1) {
    const Size span = options.align_corners ? length - 1 : length;
    const double margin = options.align_corners ? 0 : 0.5;
    const Tensor phase = abs(place + margin) % (2 * span);
    place = where(less(phase, span), phase, 2 * span - phase) - margin;
  }
  return where(place > 0, where(less(place, length - 1), place, length - 1), 0);
}

/// From a coordinate of -1 to 1 to a place among the elements.
Tensor grid_place(const Tensor& coordinate, Size length, const GridSampleOptions& options) {
  Tensor place = options.align_corners ? (coordinate + 1) * (length - 1) * 0.5
                                       : ((coordinate + 1) * length - 1) * 0.5;
  if (options.mode == Interpolation::Cubic) return place;
  place = fold_grid_place(place, length, options);
  return options.mode == Interpolation::Linear ? place : round(place);
}

Boundary grid_boundary(const GridSampleOptions& options) {
  if (options.mode != Interpolation::Cubic || options.padding_mode == GridPadding::Zeros) {
    return Boundary::Constant;
  }
  if (options.padding_mode == GridPadding::Border) return Boundary::Replicate;
  return options.align_corners ? Boundary::Reflect : Boundary::Symmetric;
}

Tensor component(const Tensor& x, int axis, Size index) {
  return squeeze(slice(x, axis, index, index + 1), axis);
}

/// The coordinates of the elements along `axis` of `model`, from -1 to 1.
Tensor grid_line(const Tensor& model, int axis, bool align_corners) {
  const Size length = model.length(axis);
  const Tensor steps = positions_along(model, axis, model.dtype()) * 2 - (length - 1);
  return steps / (align_corners ? larger(length - 1, 1) : length);
}

/// Along one spatial axis, [taps, outputs]: where an ordinary convolution would read.
Tensor undeformed_places(int axis, const Tensor& input, const Tensor& weight,
                         const ConvOptions& options) {
  const auto entry = [&](std::string_view what, const Shape& given, std::int64_t least) {
    return for_spatial_axes("deform_conv2d", what, given, input, least)[axis - 2];
  };
  const Size stride = entry("stride", options.stride, 1);
  const Size padding = entry("padding", options.padding, 0);
  const Size dilation = entry("dilation", options.dilation, 1);
  const Size padded = input.length(axis) + 2 * padding;
  if (padded <= (weight.length(axis) - 1) * dilation) {
    throw ShapeError(text("deform_conv2d: the weight {} does not fit into the input {}",
                          to_string(weight.shape()), to_string(input.shape())));
  }
  const Size outputs = window_count(padded, weight.length(axis), stride, dilation);
  return expand_dims(arange(weight.length(axis)) * dilation, 1) +
         (arange(outputs) * stride - padding);
}

/// The shape [batch * groups of offsets, taps down, taps across, height, width] of the samples.
Shape deformed_shape(const Tensor& input, const Tensor& offset, const Tensor& mask,
                     const Tensor& down, const Tensor& across) {
  const Size taps = down.length(0) * across.length(0);
  const Size groups = offset.length(1) / larger(2 * taps, 1);
  const Shape wanted{input.length(0), groups * taps * 2, down.length(1), across.length(1)};
  if (groups == 0 || input.length(1) % groups != 0 || offset.shape() != wanted ||
      (mask.defined() && mask.shape() != with_length(wanted, 1, groups * taps))) {
    throw ShapeError(
        text("deform_conv2d: for the input {}, the offset {} must be [{}, groups * {}, {}, {}], "
             "with groups that divide the channels, and a mask must have half its channels",
             to_string(input.shape()), to_string(offset.shape()), wanted[0], 2 * taps, wanted[2],
             wanted[3]));
  }
  return {wanted[0] * groups, down.length(0), across.length(0), wanted[2], wanted[3]};
}

}  // namespace

Tensor map_coordinates(const Tensor& images, const Tensors& places, Interpolation mode,
                       Boundary boundary, const Tensor& fill) {
  const auto is_empty = [](Size length) { return length == 0; };
  if (places.empty() || images.ndim() != std::ssize(places) + 2 ||
      std::any_of(images.shape().begin() + 1, images.shape().end() - 1, is_empty)) {
    throw ShapeError(text("cannot interpolate in {} along {} axes, each of which needs an element",
                          to_string(images.shape()), places.size()));
  }
  Taps taps = interpolation_taps(places[0], images.length(1), mode, boundary);
  for (int axis = 1; axis < std::ssize(places); ++axis) {
    taps = flatten_taps(taps,
                        interpolation_taps(places[axis], images.length(axis + 1), mode, boundary));
  }
  const Tensor table = reshape(images, {images.length(0), taps.length, images.length(-1)});
  const Shape shape = with_length(taps.positions.shape(), 0, images.length(0));
  taps.positions = broadcast_to(taps.positions, shape);
  const Tensor is_outside = taps.positions < 0;
  if (mode != Interpolation::Linear && mode != Interpolation::Cubic) {
    const Tensor picked = squeeze(gather_rows(table, taps.positions), 2);
    return astype(fill.defined() ? where(is_outside, astype(fill, table.dtype()), picked) : picked,
                  table.dtype());
  }
  const DType dtype = promote_types(as_wide_floating(table).dtype(), taps.weights.dtype());
  taps.weights = broadcast_to(astype(taps.weights, dtype), shape);
  Tensor blended = blend_rows(astype(table, dtype), taps);
  if (!fill.defined()) return blended;
  return blended + sum(where(is_outside, taps.weights * astype(fill, dtype), 0), {2}, true);
}

Tensor grid_sample(const Tensor& input, const Tensor& grid, const GridSampleOptions& options) {
  const int axes = input.ndim() - 2;
  if (axes < 1 || grid.ndim() < 2 || grid.length(0) != input.length(0) || grid.length(-1) != axes) {
    throw ShapeError(
        text("grid_sample: the input {} and the grid {} must be [batch, channels, space...] and "
             "[batch, points..., a coordinate for each spatial axis]",
             to_string(input.shape()), to_string(grid.shape())));
  }
  const Shape points(grid.shape().begin() + 1, grid.shape().end() - 1);
  const Tensor coordinates =
      reshape(as_wide_floating(grid), {grid.length(0), element_count(points), axes});
  Tensors places;
  for (int axis = 0; axis < axes; ++axis) {
    places.push_back(
        grid_place(component(coordinates, 2, axes - 1 - axis), input.length(axis + 2), options));
  }
  const Tensor sampled =
      map_coordinates(moveaxis(input, 1, -1), places, options.mode, grid_boundary(options));
  return reshape(matrix_transpose(astype(sampled, floating_dtype(input))),
                 joined(Shape{input.length(0), input.length(1)}, points));
}

Tensor affine_grid(const Tensor& theta, const Shape& size, bool align_corners) {
  const int axes = static_cast<int>(size.size()) - 2;
  if (axes < 1 || theta.shape() != Shape{size[0], axes, axes + 1}) {
    throw ShapeError(
        text("affine_grid: theta {} and the size {} must be [batch, n, n + 1] and [batch, "
             "channels, n lengths]",
             to_string(theta.shape()), to_string(size)));
  }
  const DeviceScope scope(theta.device());
  const Shape lengths(size.begin() + 2, size.end());
  const Tensor matrices = reshape(as_wide_floating(theta),
                                  joined(joined(Shape{size[0]}, Shape(axes, 1)), {axes, axes + 1}));
  const Tensor model = zeros(joined(joined(Shape{1}, lengths), {1}), matrices.dtype());
  Tensor grid = component(matrices, -1, axes);
  for (int column = 0; column < axes; ++column) {
    grid = grid + component(matrices, -1, column) * grid_line(model, axes - column, align_corners);
  }
  return astype(grid, floating_dtype(theta));
}

// The samples become the channels of a pointwise convolution.
Tensor deform_conv2d(const Tensor& input, const Tensor& offset, const Tensor& weight,
                     const Tensor& bias, const Tensor& mask, const ConvOptions& options) {
  if (input.ndim() != 4 || offset.ndim() != 4 || weight.ndim() != 4) {
    throw ShapeError(text("deform_conv2d: the input {}, offset {} and weight {} need 4 axes each",
                          to_string(input.shape()), to_string(offset.shape()),
                          to_string(weight.shape())));
  }
  const DeviceScope scope(input.device());
  const Tensor down = undeformed_places(2, input, weight, options);
  const Tensor across = undeformed_places(3, input, weight, options);
  const Shape shape = deformed_shape(input, offset, mask, down, across);
  const Size taps = shape[1] * shape[2];
  const Size groups = offset.length(1) / (2 * taps);
  const Size channels = input.length(1) / groups;
  const Shape points{shape[0], taps * shape[3] * shape[4]};

  const Tensor moves =
      reshape(as_wide_floating(offset), {shape[0], shape[1], shape[2], 2, shape[3], shape[4]});
  const Tensor y = component(moves, 3, 0) + reshape(down, {shape[1], 1, shape[3], 1});
  const Tensor x = component(moves, 3, 1) + reshape(across, {shape[2], 1, shape[4]});
  const Tensor images = reshape(input, {shape[0], channels, input.length(2), input.length(3)});
  Tensor sampled =
      map_coordinates(moveaxis(images, 1, -1), {reshape(y, points), reshape(x, points)},
                      Interpolation::Linear, Boundary::Constant);
  if (mask.defined()) sampled = sampled * reshape(mask, joined(points, {1}));

  const Tensor columns = reshape(matrix_transpose(astype(sampled, floating_dtype(input))),
                                 {input.length(0), input.length(1) * taps, shape[3], shape[4]});
  return conv(columns, reshape(weight, {weight.length(0), weight.length(1) * taps, 1, 1}), bias,
              {.groups = options.groups});
}

}  // namespace winesap
