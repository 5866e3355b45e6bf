/// Batch, layer, group and RMS normalization, with PyTorch's meanings. Statistics are computed in
/// at least 32 bits, and the result has the input's dtype. A weight or a bias may be undefined.
#pragma once

#include <optional>

#include "winesap/nn/module.hpp"

namespace winesap::nn {

/// What batch normalization remembers for evaluation: a value for each channel.
struct RunningStatistics {
  Variable mean;
  Variable variance;
};

struct BatchNormOptions {
  double eps = 1e-5;
  /// The share of each batch in the running statistics.
  double momentum = 0.1;
};

namespace functional {

/// Normalizes each channel of [batch, channels, ...]. In training it uses the batch's own
/// statistics and updates `running`, if given. Otherwise it uses `running`.
Tensor batch_norm(const Tensor& input, const std::optional<RunningStatistics>& running,
                  const Tensor& weight, const Tensor& bias, bool training,
                  const BatchNormOptions& options = {});

/// These two normalize over the last axes, which must have the lengths `normalized_shape`.
Tensor layer_norm(const Tensor& input, const Shape& normalized_shape, const Tensor& weight = {},
                  const Tensor& bias = {}, double eps = 1e-5);
/// With no `eps`, it takes the machine epsilon of the dtype that it computes in.
Tensor rms_norm(const Tensor& input, const Shape& normalized_shape, const Tensor& weight = {},
                std::optional<double> eps = std::nullopt);

/// Normalizes each sample of [batch, channels, ...] over each group of channels.
Tensor group_norm(const Tensor& input, std::int64_t num_groups, const Tensor& weight = {},
                  const Tensor& bias = {}, double eps = 1e-5);

}  // namespace functional

/// PyTorch's BatchNorm1d, 2d and 3d, with the same state.
class BatchNorm : public Layer {
 public:
  explicit BatchNorm(std::int64_t num_features, const BatchNormOptions& options = {});
  Tensor forward(const Tensor& input) const override;

 private:
  BatchNormOptions options_;
  Variable weight_;
  Variable bias_;
  RunningStatistics running_;
  Variable batches_;
};

class LayerNorm : public Layer {
 public:
  explicit LayerNorm(const Shape& normalized_shape, double eps = 1e-5);
  Tensor forward(const Tensor& input) const override;

 private:
  double eps_;
  Variable weight_;
  Variable bias_;
};

class RMSNorm : public Layer {
 public:
  explicit RMSNorm(const Shape& normalized_shape, std::optional<double> eps = std::nullopt);
  Tensor forward(const Tensor& input) const override;

 private:
  std::optional<double> eps_;
  Variable weight_;
};

class GroupNorm : public Layer {
 public:
  GroupNorm(std::int64_t num_groups, std::int64_t num_channels, double eps = 1e-5);
  Tensor forward(const Tensor& input) const override;

 private:
  std::int64_t groups_;
  double eps_;
  Variable weight_;
  Variable bias_;
};

}  // namespace winesap::nn
