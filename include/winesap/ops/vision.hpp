/// Warping, antialiased resizing and the ops of object detection, with the meanings of PyTorch and
/// torchvision. Inputs are [batch, channels, space...]. 16-bit floats are computed in float32.
#pragma once

#include "winesap/ops/spatial.hpp"

namespace winesap {

enum class ResizeFilter : std::uint8_t { Triangle, CatmullRom, Lanczos3, Lanczos5 };

/// As `interpolate`, but the filter widens along an axis that shrinks, as in Pillow. PyTorch's
/// bilinear and bicubic modes with `antialias` are Triangle and CatmullRom.
Tensor resize_antialiased(const Tensor& input, const Shape& size, ResizeFilter filter,
                          bool align_corners = false, const std::vector<double>& scales = {});

enum class GridPadding : std::uint8_t { Zeros, Border, Reflection };

struct GridSampleOptions {
  Interpolation mode = Interpolation::Linear;
  GridPadding padding_mode = GridPadding::Zeros;
  /// Whether -1 and 1 are the centres of the outermost elements, and not their outer edges.
  bool align_corners = false;
};

/// Reads `input` at each point of `grid` [batch, points..., coordinates]. A point has a coordinate
/// from -1 to 1 for each spatial axis, the last axis first. Gives [batch, channels, points...].
Tensor grid_sample(const Tensor& input, const Tensor& grid, const GridSampleOptions& options = {});
/// The grid with which `grid_sample` applies the matrices `theta` [batch, n, n + 1], for a result
/// of `size` [batch, channels, n lengths].
Tensor affine_grid(const Tensor& theta, const Shape& size, bool align_corners = false);

/// A 2-D convolution whose taps are moved by `offset` [batch, groups of offsets * taps * 2, height,
/// width], in pairs of y and x, and scaled by `mask`, which has one number for each pair. `bias`
/// and `mask` may be left undefined.
Tensor deform_conv2d(const Tensor& input, const Tensor& offset, const Tensor& weight,
                     const Tensor& bias = {}, const Tensor& mask = {},
                     const ConvOptions& options = {});

/// Non-maximum suppression: the int64 positions of those `boxes` [count, (x1, y1, x2, y2)] that no
/// better box that is kept overlaps by more than `iou_threshold`, best first. Of equal scores, the
/// earlier is the better. It waits for its inputs, and throws UsageError inside `compile`.
Tensor nms(const Tensor& boxes, const Tensor& scores, double iou_threshold);

struct RoiAlignOptions {
  /// From the regions' coordinates to the input's.
  double spatial_scale = 1;
  /// The samples along each side of a bin. With 0 or less, there is one for each element.
  std::int64_t sampling_ratio = -1;
  /// Whether the centres of the elements lie at halves, and not at whole numbers.
  bool aligned = false;
};

/// These cut each of `rois` [count, (image, x1, y1, x2, y2)] into `size` bins, and give [count,
/// channels, size...]. No gradient flows to `rois`. An image out of range makes every read of the
/// result throw IndexError. First, the mean of bilinear samples in each bin.
Tensor roi_align(const Tensor& input, const Tensor& rois, const Shape& size,
                 const RoiAlignOptions& options = {});
/// The largest number in each bin, or 0 for a bin outside the input.
Tensor roi_pool(const Tensor& input, const Tensor& rois, const Shape& size,
                double spatial_scale = 1);

}  // namespace winesap
