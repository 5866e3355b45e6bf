/// Matrix products, convolution and pooling. Images and weights have PyTorch's layouts.
#pragma once

#include <optional>

#include "winesap/tensor.hpp"

namespace winesap {

/// NumPy's matmul: vectors are allowed, and leading axes broadcast.
Tensor matmul(const Tensor& a, const Tensor& b);

/// A height and a width. One number stands for both.
struct Size2d {
  constexpr Size2d(std::convertible_to<Size> auto both) : height(both), width(both) {}
  constexpr Size2d(Size rows, Size columns) : height(rows), width(columns) {}
  Size height;
  Size width;
};

struct Conv2dOptions {
  Size2d stride = 1;
  Size2d padding = 0;
  Size2d dilation = 1;
  std::int64_t groups = 1;
};

/// Cross-correlates `input` [batch, channels, height, width] with `weight`
/// [out channels, channels / groups, height, width]. `bias` [out channels] may be left undefined.
Tensor conv2d(const Tensor& input, const Tensor& weight, const Tensor& bias = {},
              const Conv2dOptions& options = {});

struct Pool2dOptions {
  std::optional<Size2d> stride = std::nullopt;  ///< The kernel size, if not given.
  Size2d padding = 0;
};

/// The gradient goes to the first largest element of each window.
Tensor max_pool2d(const Tensor& input, Size2d kernel_size, const Pool2dOptions& options = {});
/// Padding counts as zeros in the average.
Tensor avg_pool2d(const Tensor& input, Size2d kernel_size, const Pool2dOptions& options = {});

}  // namespace winesap
