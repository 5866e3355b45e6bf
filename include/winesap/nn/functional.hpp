/// Layers, activations and losses as plain functions, as in `torch.nn.functional`.
#pragma once

#include <cstdint>
#include <optional>

#include "winesap/ops/elementwise.hpp"
#include "winesap/ops/products.hpp"
#include "winesap/ops/reductions.hpp"

namespace winesap::nn {

enum class GeluApproximation : std::uint8_t { None, Tanh };

/// How the losses of single elements become the result.
enum class Reduction : std::uint8_t { None, Mean, Sum };

struct NLLLossOptions {
  /// A weight for each class. The mean then divides by the sum of the targets' weights.
  Tensor weight = {};
  /// Targets with this label count for nothing. Unlike in PyTorch, none is ignored by default.
  std::optional<std::int64_t> ignore_index = std::nullopt;
  Reduction reduction = Reduction::Mean;
};

struct CrossEntropyOptions {
  /// The first three are as in NLLLossOptions.
  Tensor weight = {};
  std::optional<std::int64_t> ignore_index = std::nullopt;
  Reduction reduction = Reduction::Mean;
  /// The share of each target's probability that is spread evenly over all the classes.
  double label_smoothing = 0;
};

struct BCEWithLogitsOptions {
  /// Scales each element's loss. It broadcasts, as does `pos_weight`.
  Tensor weight = {};
  Reduction reduction = Reduction::Mean;
  /// Scales the part of the loss that comes from positive targets.
  Tensor pos_weight = {};
};

namespace functional {

using winesap::avg_pool2d;
using winesap::conv2d;
using winesap::log_softmax;
using winesap::max_pool2d;
using winesap::softmax;
using winesap::tanh;

/// `input` [..., in] times the transpose of `weight` [out, in], plus `bias` [out] if it is defined.
Tensor linear(const Tensor& input, const Tensor& weight, const Tensor& bias = {});

/// Zeroes each element with probability `p` and scales up the rest. Draws from the default
/// generator of the input's device.
Tensor dropout(const Tensor& input, double p = 0.5, bool training = true);

/// Every activation keeps a NaN. None overflows on the way to a finite value or gradient.
Tensor relu(const Tensor& input);
Tensor leaky_relu(const Tensor& input, double negative_slope = 0.01);
Tensor elu(const Tensor& input, double alpha = 1);
Tensor gelu(const Tensor& input, GeluApproximation approximate = GeluApproximation::None);
Tensor sigmoid(const Tensor& input);
Tensor silu(const Tensor& input);
Tensor softplus(const Tensor& input, double beta = 1, double threshold = 20);
Tensor celu(const Tensor& input, double alpha = 1);
Tensor selu(const Tensor& input);
Tensor mish(const Tensor& input);
Tensor logsigmoid(const Tensor& input);
Tensor softsign(const Tensor& input);
Tensor hardtanh(const Tensor& input, double min_val = -1, double max_val = 1);
Tensor relu6(const Tensor& input);
Tensor hardsigmoid(const Tensor& input);
Tensor hardswish(const Tensor& input);
Tensor hardshrink(const Tensor& input, double lambd = 0.5);
Tensor softshrink(const Tensor& input, double lambd = 0.5);
Tensor tanhshrink(const Tensor& input);
/// `value` wherever the input is at most `limit`.
Tensor threshold(const Tensor& input, double limit, double value);
/// `weight` holds one slope, or one for each channel along the second axis.
Tensor prelu(const Tensor& input, const Tensor& weight);
/// The first half along `dim`, times the sigmoid of the second.
Tensor glu(const Tensor& input, int dim = -1);

/// `input` holds logits: [classes], [batch, classes] or [batch, classes, ...]. `target` holds
/// integer labels, without the class axis, or probabilities in the shape of `input`.
/// A label out of range makes every read of the result throw IndexError.
Tensor cross_entropy(const Tensor& input, const Tensor& target,
                     const CrossEntropyOptions& options = {});
/// As `cross_entropy`, for log-probabilities and integer labels.
Tensor nll_loss(const Tensor& input, const Tensor& target, const NLLLossOptions& options = {});

/// These throw ShapeError unless the two shapes are equal: broadcasting [n, 1] against [n] would
/// train on the wrong loss in silence.
Tensor mse_loss(const Tensor& input, const Tensor& target, Reduction reduction = Reduction::Mean);
Tensor l1_loss(const Tensor& input, const Tensor& target, Reduction reduction = Reduction::Mean);
Tensor huber_loss(const Tensor& input, const Tensor& target, Reduction reduction = Reduction::Mean,
                  double delta = 1);
Tensor smooth_l1_loss(const Tensor& input, const Tensor& target,
                      Reduction reduction = Reduction::Mean, double beta = 1);
Tensor binary_cross_entropy_with_logits(const Tensor& input, const Tensor& target,
                                        const BCEWithLogitsOptions& options = {});

}  // namespace functional
}  // namespace winesap::nn
