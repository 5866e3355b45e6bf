#include "models/deep_models.hpp"

#include "support/text.hpp"
#include "winesap/error.hpp"
#include "winesap/nn.hpp"
#include "winesap/ops.hpp"

namespace winesap::nn {
namespace {

Sequential normalized_convolution(std::int64_t inputs, std::int64_t outputs, std::int64_t size,
                                  std::int64_t stride) {
  return Sequential{
      Conv2d(inputs, outputs, size, {.stride = stride, .padding = size / 2, .bias = false}),
      BatchNorm(outputs)};
}

/// A block that doubles the channels also halves the height and the width.
class ResidualBlock : public Layer {
 public:
  ResidualBlock(std::int64_t inputs, std::int64_t outputs)
      : first_(
            register_module("first", normalized_convolution(inputs, outputs, 3, outputs / inputs))),
        second_(register_module("second", normalized_convolution(outputs, outputs, 3, 1))),
        shortcut_(register_module(
            "shortcut",
            inputs == outputs ? Sequential() : normalized_convolution(inputs, outputs, 1, 2))) {}

  Tensor forward(const Tensor& images) const override {
    return functional::relu(second_(functional::relu(first_(images))) + shortcut_(images));
  }

 private:
  Sequential first_;
  Sequential second_;
  Sequential shortcut_;
};

class ChannelMeans : public Layer {
 public:
  Tensor forward(const Tensor& images) const override {
    return mean(moveaxis(images, 1, -1), {1, 2});
  }
};

class TokensAndPositions : public Layer {
 public:
  TokensAndPositions(std::int64_t symbols, std::int64_t context, std::int64_t width)
      : tokens_(register_module("tokens", Embedding(symbols, width))),
        positions_(register_parameter("positions", Variable(zeros({context, width})))) {}

  Tensor forward(const Tensor& symbols) const override {
    const std::int64_t context = positions_.shape().front();
    if (symbols.ndim() != 2 || symbols.length(1) > context) {
      throw ShapeError(text("gpt: the input is {}, but must be [batch, up to {} symbols]",
                            to_string(symbols.shape()), context));
    }
    return tokens_(symbols) + slice(positions_.value(), 0, 0, symbols.length(1));
  }

 private:
  Embedding tokens_;
  Variable positions_;
};

/// Causal self-attention and a feed-forward network, each behind its own norm.
class DecoderBlock : public Layer {
 public:
  DecoderBlock(std::int64_t width, std::int64_t heads)
      : heads_(heads),
        project_in_(register_module("project_in",
                                    Sequential{LayerNorm({width}), Linear(width, 3 * width)})),
        project_out_(register_module("project_out", Linear(width, width))),
        feed_forward_(
            register_module("feed_forward", Sequential{LayerNorm({width}), Linear(width, 4 * width),
                                                       GELU(), Linear(4 * width, width)})) {}

  Tensor forward(const Tensor& states) const override {
    const std::int64_t width = states.dim(2);
    const Tensor projected = project_in_(states);
    const auto part = [&](int which) {
      const Tensor features = slice(projected, 2, which * width, (which + 1) * width);
      return moveaxis(
          reshape(features, {states.length(0), states.length(1), heads_, width / heads_}), 2, 1);
    };
    const Tensor attended =
        functional::scaled_dot_product_attention(part(0), part(1), part(2), {.is_causal = true});
    const Tensor mixed = states + project_out_(flatten(moveaxis(attended, 1, 2), 2));
    return mixed + feed_forward_(mixed);
  }

 private:
  std::int64_t heads_;
  Sequential project_in_;
  Linear project_out_;
  Sequential feed_forward_;
};

}  // namespace

Sequential build_resnet18(const Architecture& architecture) {
  if (architecture.input_shape.size() != 3) {
    throw ShapeError(text("resnet18 needs images, and the samples have shape {}; use mlp",
                          to_string(architecture.input_shape)));
  }
  if (!architecture.hidden.empty()) throw UsageError("resnet18 has no hidden dense layers to size");
  std::int64_t channels = 64;
  Sequential model{normalized_convolution(architecture.input_shape[0], channels, 3, 1), ReLU()};
  for (const std::int64_t outputs : {64, 64, 128, 128, 256, 256, 512, 512}) {
    model.append(ResidualBlock(std::exchange(channels, outputs), outputs));
  }
  return model.append(ChannelMeans()).append(Linear(channels, architecture.outputs));
}

Sequential build_gpt(const Architecture& architecture) {
  const Shape sizes = architecture.hidden.empty() ? Shape{384, 6, 6} : Shape(architecture.hidden);
  if (architecture.input_shape.size() != 1 || sizes.size() != 3 || sizes[1] < 1 ||
      sizes[0] % sizes[1] != 0) {
    throw ShapeError(
        text("gpt takes a width, a count of heads that divides it and a count of "
             "layers, and not {}",
             to_string(sizes)));
  }
  const std::int64_t width = sizes[0];
  Sequential model;
  model.append(TokensAndPositions(architecture.outputs, architecture.input_shape[0], width));
  for (std::int64_t layer = 0; layer < sizes[2]; ++layer)
    model.append(DecoderBlock(width, sizes[1]));
  return model.append(LayerNorm({width})).append(Linear(width, architecture.outputs));
}

}  // namespace winesap::nn
