#include "winesap/nn/spatial.hpp"

#include <algorithm>

#include "graph/shape.hpp"
#include "nn/options.hpp"
#include "nn/state.hpp"
#include "ops/common.hpp"
#include "ops/spatial_axes.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"
#include "winesap/nn/functional.hpp"
#include "winesap/ops.hpp"

namespace winesap::nn {
namespace {

Shape kernel_weight_shape(int axes, bool transposed, std::int64_t in_channels,
                          std::int64_t out_channels, const Shape& kernel_size,
                          std::int64_t groups) {
  const std::string name = text("Conv{}{}d", transposed ? "Transpose" : "", axes);
  const Shape kernel = kernel_size.size() == 1 ? Shape(axes, kernel_size[0]) : kernel_size;
  if (std::ssize(kernel) != axes || std::ranges::min(kernel) < 1) {
    throw ShapeError(text("{}: the kernel size is {}; give {} positive numbers, or one", name,
                          to_string(kernel_size), axes));
  }
  if (groups < 1 || in_channels % groups != 0 || out_channels % groups != 0) {
    throw ShapeError(text("{}: {} groups do not divide {} input and {} output channels", name,
                          groups, in_channels, out_channels));
  }
  return joined(transposed ? Shape{in_channels, out_channels / groups}
                           : Shape{out_channels, in_channels / groups},
                kernel);
}

/// Splits the last three axes into five, reorders those, and merges them into three again.
Tensor regroup_pixels(const Tensor& input, const Shape& split, const Axes& order,
                      const Shape& merged) {
  const Shape leading(input.shape().begin(), input.shape().end() - 3);
  const Tensor parts = reshape(input, joined({element_count(leading)}, split));
  return reshape(permute_dims(parts, order), joined(leading, merged));
}

}  // namespace

ConvLayer::ConvLayer(int axes, bool transposed, std::int64_t in_channels, std::int64_t out_channels,
                     const Shape& kernel_size, const ConvLayerOptions& options)
    : transposed_(transposed),
      options_(options),
      weight_(register_parameter(
          "weight", draw_weight(kernel_weight_shape(axes, transposed, in_channels, out_channels,
                                                    kernel_size, options.groups)))) {
  if (!transposed && options.output_padding != Shape{0}) {
    throw UsageError("Conv: output_padding is for transposed convolutions");
  }
  if (options.bias) {
    bias_ = register_parameter("bias", draw_parameter({out_channels}, weight_.shape()));
  }
}

Tensor ConvLayer::forward(const Tensor& input) const {
  const ConvOptions options{options_.stride, options_.padding, options_.dilation, options_.groups};
  const Tensor offsets = value_or_nothing(bias_);
  return transposed_
             ? conv_transpose(input, weight_.value(), offsets, options, options_.output_padding)
             : conv(input, weight_.value(), offsets, options);
}

MaxPool::MaxPool(const Shape& kernel_size, const PoolOptions& options)
    : Lambda([=](const Tensor& x) { return max_pool(x, kernel_size, options); }) {}

AvgPool::AvgPool(const Shape& kernel_size, const PoolOptions& options)
    : Lambda([=](const Tensor& x) { return avg_pool(x, kernel_size, options); }) {}

AdaptiveMaxPool::AdaptiveMaxPool(const Shape& output_size)
    : Lambda([=](const Tensor& x) { return adaptive_max_pool(x, output_size); }) {}

AdaptiveAvgPool::AdaptiveAvgPool(const Shape& output_size)
    : Lambda([=](const Tensor& x) { return adaptive_avg_pool(x, output_size); }) {}

Upsample::Upsample(double scale_factor, Interpolation mode, bool align_corners)
    : Lambda([=](const Tensor& x) {
        Shape size;
        for (int axis = 2; axis < x.ndim(); ++axis) {
          size.push_back(scaled_length(x.length(axis), scale_factor));
        }
        return interpolate(x, size, mode, align_corners, std::vector(size.size(), scale_factor));
      }) {
  positive("Upsample", "scale_factor", scale_factor);
}

Tensor functional::max_pool_indices(const Tensor& input, const Shape& kernel_size,
                                    const PoolOptions& options) {
  return places_of_maxima(input, kernel_size, options);
}

Tensor functional::max_unpool(const Tensor& input, const Tensor& indices, const Shape& size) {
  const Shape lengths = for_spatial_axes("max_unpool", "output size", size, input, 1);
  if (indices.shape() != input.shape()) {
    throw ShapeError(text("max_unpool: the indices {} and the input {} differ in shape",
                          to_string(indices.shape()), to_string(input.shape())));
  }
  const Shape shape = joined({input.length(0), input.length(1)}, lengths);
  const Tensor blank = flatten(make_constant(0, shape, input.dtype(), input.device()), 2);
  return reshape(scatter(blank, flatten(indices, 2), flatten(input, 2), 2), shape);
}

// A window of zeros gets a gradient of zero, where the root's own slope is infinite.
Tensor functional::lp_pool(const Tensor& input, double norm_type, const Shape& kernel_size,
                           const PoolOptions& options) {
  positive("lp_pool", "norm_type", norm_type);
  const Tensor totals =
      avg_pool(pow(as_wide_floating(input), norm_type), kernel_size, options) *
      element_count(for_spatial_axes("lp_pool", "kernel size", kernel_size, input, 1));
  const Tensor is_zero = equal(totals, 0);
  return astype(where(is_zero, 0, pow(where(is_zero, 1, totals), 1 / norm_type)),
                floating_dtype(input));
}

Tensor functional::channel_dropout(const Tensor& input, double p, bool training) {
  if (input.ndim() < 2) {
    throw ShapeError(text("dropout: the input is {}, but must be [batch, channels, ...]",
                          to_string(input.shape())));
  }
  if (fraction("dropout", "p", p) == 0 || !training) return input;
  const DeviceScope scope(input.device());
  const Shape channels = collapsed(input.shape(), other_axes({0, 1}, input.ndim()));
  return input * dropout(ones(channels, input.dtype()), p);
}

Tensor functional::pixel_shuffle(const Tensor& input, std::int64_t factor) {
  if (input.ndim() < 3 || factor < 1 || input.length(-3) % factor != 0 ||
      input.length(-3) / factor % factor != 0) {
    throw ShapeError(text("pixel_shuffle: the square of {} does not divide the channels of {}",
                          factor, to_string(input.shape())));
  }
  const Size channels = input.length(-3) / factor / factor;
  return regroup_pixels(input, {channels, factor, factor, input.length(-2), input.length(-1)},
                        {0, 1, 4, 2, 5, 3},
                        {channels, input.length(-2) * factor, input.length(-1) * factor});
}

Tensor functional::pixel_unshuffle(const Tensor& input, std::int64_t factor) {
  if (input.ndim() < 3 || factor < 1 || input.length(-2) % factor != 0 ||
      input.length(-1) % factor != 0) {
    throw ShapeError(text("pixel_unshuffle: {} does not divide the height and the width of {}",
                          factor, to_string(input.shape())));
  }
  const Size height = input.length(-2) / factor;
  const Size width = input.length(-1) / factor;
  return regroup_pixels(input, {input.length(-3), height, factor, width, factor},
                        {0, 1, 3, 5, 2, 4}, {input.length(-3) * factor * factor, height, width});
}

}  // namespace winesap::nn
