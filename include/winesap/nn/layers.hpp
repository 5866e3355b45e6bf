/// Dense, convolution, pooling and dropout layers. Parameters go on the default device and are
/// drawn as PyTorch draws them, from its default generator: uniform within 1 / sqrt(fan in).
#pragma once

#include <optional>

#include "winesap/nn/module.hpp"
#include "winesap/ops/products.hpp"

namespace winesap::nn {

class Linear : public Layer {
 public:
  Linear(std::int64_t in_features, std::int64_t out_features, bool bias = true);
  Tensor forward(const Tensor& input) const override;

  /// [out features, in features]
  const Variable& weight() const { return weight_; }
  const std::optional<Variable>& bias() const { return bias_; }

 private:
  Variable weight_;
  std::optional<Variable> bias_;
};

struct Conv2dLayerOptions {
  Size2d stride = 1;
  Size2d padding = 0;
  Size2d dilation = 1;
  std::int64_t groups = 1;
  bool bias = true;
};

/// Takes [batch, channels, height, width].
///
///     nn::Conv2d(3, 32, 3, {.stride = 2, .padding = 1});
class Conv2d : public Layer {
 public:
  Conv2d(std::int64_t in_channels, std::int64_t out_channels, Size2d kernel_size,
         const Conv2dLayerOptions& options = {});
  Tensor forward(const Tensor& input) const override;

  /// [out channels, in channels / groups, height, width]
  const Variable& weight() const { return weight_; }
  const std::optional<Variable>& bias() const { return bias_; }

 private:
  Conv2dOptions options_;
  Variable weight_;
  std::optional<Variable> bias_;
};

class MaxPool2d : public Layer {
 public:
  explicit MaxPool2d(Size2d kernel_size, const Pool2dOptions& options = {})
      : kernel_size_(kernel_size), options_(options) {}
  Tensor forward(const Tensor& input) const override;

 private:
  Size2d kernel_size_;
  Pool2dOptions options_;
};

class AvgPool2d : public Layer {
 public:
  explicit AvgPool2d(Size2d kernel_size, const Pool2dOptions& options = {})
      : kernel_size_(kernel_size), options_(options) {}
  Tensor forward(const Tensor& input) const override;

 private:
  Size2d kernel_size_;
  Pool2dOptions options_;
};

/// Merges the axes from `start_dim` to `end_dim`, both included.
class Flatten : public Layer {
 public:
  explicit Flatten(int start_dim = 1, int end_dim = -1)
      : start_dim_(start_dim), end_dim_(end_dim) {}
  Tensor forward(const Tensor& input) const override;

 private:
  int start_dim_;
  int end_dim_;
};

/// Zeroes each element with probability `p` in training mode, and does nothing otherwise.
class Dropout : public Layer {
 public:
  explicit Dropout(double p = 0.5);
  Tensor forward(const Tensor& input) const override;

 private:
  double probability_;
};

class Identity : public Layer {
 public:
  Tensor forward(const Tensor& input) const override { return input; }
};

}  // namespace winesap::nn
