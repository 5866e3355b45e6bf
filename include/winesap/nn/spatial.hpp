/// The ops of ops/spatial.hpp as layers. They take [batch, channels, space...].
#pragma once

#include <optional>

#include "winesap/nn/module.hpp"
#include "winesap/ops/spatial.hpp"

namespace winesap::nn {

/// An option with one entry holds for every axis.
struct ConvLayerOptions {
  Shape stride = {1};
  Shape padding = {0};
  /// For a transposed convolution only.
  Shape output_padding = {0};
  Shape dilation = {1};
  std::int64_t groups = 1;
  bool bias = true;
};

/// What convolutions of any rank, and their transposes, share.
class ConvLayer : public Layer {
 public:
  Tensor forward(const Tensor& input) const override;

  const Variable& weight() const { return weight_; }
  const std::optional<Variable>& bias() const { return bias_; }

 protected:
  ConvLayer(int axes, bool transposed, std::int64_t in_channels, std::int64_t out_channels,
            const Shape& kernel_size, const ConvLayerOptions& options);

 private:
  bool transposed_;
  ConvLayerOptions options_;
  Variable weight_;
  std::optional<Variable> bias_;
};

template <int kAxes, bool kTransposed>
struct ConvLayerOf : ConvLayer {
  ConvLayerOf(std::int64_t in_channels, std::int64_t out_channels, const Shape& kernel_size,
              const ConvLayerOptions& options = {})
      : ConvLayer(kAxes, kTransposed, in_channels, out_channels, kernel_size, options) {}
};

///     nn::ConvTranspose2d(64, 32, {4}, {.stride = {2}, .padding = {1}});
using Conv1d = ConvLayerOf<1, false>;
using Conv3d = ConvLayerOf<3, false>;
using ConvTranspose1d = ConvLayerOf<1, true>;
using ConvTranspose2d = ConvLayerOf<2, true>;
using ConvTranspose3d = ConvLayerOf<3, true>;

/// These take the rank from their input.
struct MaxPool : Lambda {
  explicit MaxPool(const Shape& kernel_size, const PoolOptions& options = {});
};
struct AvgPool : Lambda {
  explicit AvgPool(const Shape& kernel_size, const PoolOptions& options = {});
};
struct AdaptiveMaxPool : Lambda {
  explicit AdaptiveMaxPool(const Shape& output_size);
};
struct AdaptiveAvgPool : Lambda {
  explicit AdaptiveAvgPool(const Shape& output_size);
};
struct Upsample : Lambda {
  explicit Upsample(double scale_factor, Interpolation mode = Interpolation::Nearest,
                    bool align_corners = false);
};

namespace functional {

/// Where `max_pool` finds each of its results: int64 row-major positions within a channel.
Tensor max_pool_indices(const Tensor& input, const Shape& kernel_size,
                        const PoolOptions& options = {});
/// Zeros whose spatial axes have the lengths `size`, with `input` written at `indices`.
Tensor max_unpool(const Tensor& input, const Tensor& indices, const Shape& size);
/// The root of the sum of the powers in each window.
Tensor lp_pool(const Tensor& input, double norm_type, const Shape& kernel_size,
               const PoolOptions& options = {});

/// Zeroes whole channels of [batch, channels, ...]: PyTorch's `dropout1d` to `dropout3d`.
Tensor channel_dropout(const Tensor& input, double p = 0.5, bool training = true);

/// From [..., channels * factor * factor, height, width] to
/// [..., channels, height * factor, width * factor], and back.
Tensor pixel_shuffle(const Tensor& input, std::int64_t factor);
Tensor pixel_unshuffle(const Tensor& input, std::int64_t factor);

}  // namespace functional
}  // namespace winesap::nn
