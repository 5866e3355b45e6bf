/// Convolution and pooling. Both work channels-last inside; the transposes between layers cancel.
#include <algorithm>

#include "graph/scalar.hpp"
#include "graph/shape.hpp"
#include "ops/autocast.hpp"
#include "ops/common.hpp"
#include "platform/text.hpp"
#include "winesap/error.hpp"
#include "winesap/ops.hpp"

namespace winesap {
namespace {

Shape as_shape(Size2d size) { return {size.height, size.width}; }

void require_at_least(std::string_view op, std::string_view what, Size2d size, int least) {
  if (std::min(size.height, size.width) < least || std::max(size.height, size.width) > INT32_MAX) {
    throw ShapeError(text("{}: the {} is {}; it must be from {} to {}", op, what,
                          to_string(as_shape(size)), least, INT32_MAX));
  }
}

/// Checks that `input` is a batch of images in which the kernel fits at least once.
void check_images(std::string_view op, const Tensor& input, Size2d kernel,
                  const Conv2dOptions& options) {
  if (input.ndim() != 4) {
    throw ShapeError(text("{}: the input is {}, but must be [batch, channels, height, width]", op,
                          to_string(input.shape())));
  }
  require_at_least(op, "kernel size", kernel, 1);
  require_at_least(op, "stride", options.stride, 1);
  require_at_least(op, "padding", options.padding, 0);
  require_at_least(op, "dilation", options.dilation, 1);
  for (int axis = 0; axis < 2; ++axis) {
    const std::int64_t length = input.dim(axis + 2) + 2 * as_shape(options.padding)[axis];
    if (window_count(length, as_shape(kernel)[axis], 1, as_shape(options.dilation)[axis]) == 0) {
      throw ShapeError(
          text("{}: a kernel of {} does not fit into the input {}; pad it or use a "
               "smaller kernel",
               op, to_string(as_shape(kernel)), to_string(input.shape())));
    }
  }
}

void check_convolution(const Tensor& input, const Tensor& weight, const Tensor& bias,
                       const Conv2dOptions& options) {
  if (weight.ndim() != 4) {
    throw ShapeError(
        text("conv2d: the weight is {}, but must be [out channels, channels / groups, "
             "height, width]",
             to_string(weight.shape())));
  }
  check_images("conv2d", input, {weight.dim(2), weight.dim(3)}, options);
  const std::int64_t groups = options.groups;
  if (groups < 1 || weight.dim(0) % groups != 0) {
    throw ShapeError(
        text("conv2d: {} groups do not divide the {} output channels", groups, weight.dim(0)));
  }
  if (input.dim(1) % groups != 0 || input.dim(1) / groups != weight.dim(1)) {
    throw ShapeError(text(
        "conv2d: the input {} has {} channels, but the weight {} in {} groups "
        "takes {} in each",
        to_string(input.shape()), input.dim(1), to_string(weight.shape()), groups, weight.dim(1)));
  }
  if (bias.defined() && bias.shape() != Shape{weight.dim(0)}) {
    throw ShapeError(
        text("conv2d: the bias is {}, but must be [{}]", to_string(bias.shape()), weight.dim(0)));
  }
}

/// [batch, out height, kernel height, out width, kernel width, channels]
Tensor pooling_windows(std::string_view op, const Tensor& input, Size2d kernel,
                       const Pool2dOptions& options, Scalar filling) {
  const Size2d stride = options.stride.value_or(kernel);
  const Size2d margin = options.padding;
  check_images(op, input, kernel, {.stride = stride, .padding = margin});
  if (margin.height * 2 > kernel.height || margin.width * 2 > kernel.width) {
    throw ShapeError(text("{}: the padding {} must be at most half the kernel size {}", op,
                          to_string(as_shape(margin)), to_string(as_shape(kernel))));
  }
  const Padding widths{
      {0, 0}, {margin.height, margin.height}, {margin.width, margin.width}, {0, 0}};
  const Tensor padded = pad(moveaxis(input, 1, -1), widths, filling);
  return windows(windows(padded, {1, kernel.height, stride.height}),
                 {3, kernel.width, stride.width});
}

}  // namespace

Tensor conv2d(const Tensor& input, const Tensor& weight, const Tensor& bias,
              const Conv2dOptions& options) {
  check_convolution(input, weight, bias, options);
  const Tensor images = autocast_narrow(input);
  const Tensor kernel = autocast_narrow(weight);
  const DType dtype = promote_types(images.dtype(), kernel.dtype());
  const Tensors operands{moveaxis(astype(images, dtype), 1, -1),
                         permute_dims(astype(kernel, dtype), {2, 3, 1, 0})};
  const Convolution convolution{as_shape(options.stride), as_shape(options.padding),
                                as_shape(options.dilation), options.groups};
  const Tensor output = make_tensor({Op::Conv, operands, convolution});
  return moveaxis(bias.defined() ? output + autocast_narrow(bias) : output, -1, 1);
}

Tensor max_pool2d(const Tensor& input, Size2d kernel_size, const Pool2dOptions& options) {
  const Tensor numbers = input.dtype() == DType::Bool ? astype(input, DType::UInt8) : input;
  const Tensor patches =
      pooling_windows("max_pool2d", numbers, kernel_size, options, lowest_value(numbers.dtype()));
  const Tensor largest = make_tensor({Op::ReduceFirstMax, {patches}, Axes{2, 4}});
  return moveaxis(astype(largest, input.dtype()), -1, 1);
}

Tensor avg_pool2d(const Tensor& input, Size2d kernel_size, const Pool2dOptions& options) {
  return moveaxis(mean(pooling_windows("avg_pool2d", input, kernel_size, options, 0), {2, 4}), -1,
                  1);
}

}  // namespace winesap
