/// Pooling over the bins of regions, whose sizes only the device knows.
#pragma once

#include "ops/composites/taps.hpp"

namespace winesap {

/// Along one axis, each region's bins. `starts` is [regions, bins], and `widths` broadcasts to it.
struct Bins {
  Tensor starts;
  Tensor widths;
  /// Of the images.
  Size length;
};

struct Regions {
  /// The integer number of each one's image, which is in range.
  Tensor images;
  Size image_count;
  Bins down;
  Bins across;
};

/// Each takes the images as a table [1, images * height * width, channels], and gives [1, regions *
/// bins down * bins across, channels]. First, the mean of bilinear samples: `samples` along each
/// side of a bin, or if that is not positive, as many as the side is long.
Tensor mean_in_bins(const Tensor& table, const Regions& regions, std::int64_t samples);
/// For bins of whole numbers within the images, the row of the first largest element. It is -1
/// where no element is above the lowest float32.
Tensor argmax_in_bins(const Tensor& table, const Regions& regions);

}  // namespace winesap
