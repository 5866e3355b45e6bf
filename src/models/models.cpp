#include "models/models.hpp"

#include "models/deep_models.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"
#include "winesap/nn/activations.hpp"
#include "winesap/nn/layers.hpp"

namespace winesap::nn {
namespace {

/// Returns the shape of a sample after the convolutions.
Shape append_convolutions(Sequential& model, const Shape& image) {
  constexpr std::int64_t kSmallestSide = 18;
  if (image.size() != 3 || image[1] < kSmallestSide || image[2] < kSmallestSide) {
    throw ShapeError(
        text("cnn needs images of at least {0}x{0} pixels, and the samples have shape {1}; use mlp",
             kSmallestSide, to_string(image)));
  }
  model.append(Conv2d(image[0], 32, 3)).append(ReLU()).append(MaxPool2d(2));
  model.append(Conv2d(32, 64, 3)).append(ReLU()).append(MaxPool2d(2));
  model.append(Conv2d(64, 64, 3)).append(ReLU());
  const auto side = [](std::int64_t pixels) { return ((pixels - 2) / 2 - 2) / 2 - 2; };
  return {64, side(image[1]), side(image[2])};
}

}  // namespace

Sequential build_model(const Architecture& architecture) {
  if (architecture.name == "resnet18") return build_resnet18(architecture);
  if (architecture.name == "gpt") return build_gpt(architecture);
  Sequential model;
  Shape sample = architecture.input_shape;
  if (architecture.name == "cnn") {
    sample = append_convolutions(model, sample);
  } else if (architecture.name != "mlp") {
    throw UsageError(
        text("there is no model \"{}\"; there are mlp, cnn, resnet18 and gpt", architecture.name));
  }
  if (sample.size() > 1) model.append(Flatten());

  std::int64_t features = 1;
  for (const std::int64_t length : sample) features *= length;
  for (const std::int64_t width : architecture.hidden) {
    model.append(Linear(features, width)).append(ReLU());
    features = width;
  }
  return model.append(Linear(features, architecture.outputs));
}

}  // namespace winesap::nn
