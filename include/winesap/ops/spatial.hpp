/// Convolution, pooling, resizing and padding over any number of spatial axes, with PyTorch's
/// meanings. Inputs are [batch, channels, space...]. An option with one entry holds for every axis.
#pragma once

#include "winesap/ops/views.hpp"

namespace winesap {

struct ConvOptions {
  Shape stride = {1};
  Shape padding = {0};
  Shape dilation = {1};
  std::int64_t groups = 1;
};

/// `weight` is [out channels, channels / groups, space...]. `bias` may be left undefined.
Tensor conv(const Tensor& input, const Tensor& weight, const Tensor& bias = {},
            const ConvOptions& options = {});
/// The transpose of `conv`. `weight` is [channels, out channels / groups, space...].
Tensor conv_transpose(const Tensor& input, const Tensor& weight, const Tensor& bias = {},
                      const ConvOptions& options = {}, const Shape& output_padding = {0});

struct PoolOptions {
  Shape stride = {};  ///< The kernel size, if empty.
  Shape padding = {0};
  Shape dilation = {1};
  /// Keeps a last window that reaches past the end.
  bool ceil_mode = false;
  /// Whether an average divides by the padding's elements too.
  bool count_include_pad = true;
};

Tensor max_pool(const Tensor& input, const Shape& kernel_size, const PoolOptions& options = {});
Tensor avg_pool(const Tensor& input, const Shape& kernel_size, const PoolOptions& options = {});
/// These choose their windows so that the spatial axes get the lengths `size`.
Tensor adaptive_max_pool(const Tensor& input, const Shape& size);
Tensor adaptive_avg_pool(const Tensor& input, const Shape& size);

enum class Interpolation : std::uint8_t { Nearest, NearestExact, Linear, Cubic };

/// Resizes the spatial axes. Samples lie `input length / size` apart, or `1 / scales` if given.
Tensor interpolate(const Tensor& input, const Shape& size, Interpolation mode,
                   bool align_corners = false, const std::vector<double>& scales = {});

/// `floor(length * scale)`, the length that a scale factor gives. It pins `length` unless `scale`
/// is a multiple of 1/1024.
Size scaled_length(Size length, double scale);

enum class Border : std::uint8_t { Reflect, Replicate, Circular };

/// As `pad`, for a tensor of any layout, but fills with its own elements.
Tensor pad_border(const Tensor& x, const Padding& widths, Border border);

}  // namespace winesap
