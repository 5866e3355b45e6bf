/// The reference models, which the program trains and times.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "winesap/nn/module.hpp"

namespace winesap::nn {

struct Architecture {
  /// "mlp": dense layers with ReLU between them. "cnn": three 3x3 convolutions of 32, 64 and 64
  /// channels, the first two with 2x2 max pooling, and then such dense layers. "resnet18": the
  /// form for small images, with a 3x3 stem and no pooling after it. "gpt": a causal transformer
  /// from symbols [batch, time] to the scores of the next ones [batch, time, outputs].
  std::string name;
  /// Of one sample: [features], [channels, height, width], or for gpt [longest time].
  Shape input_shape;
  /// The widths of the hidden dense layers. For gpt: the width, the heads and the layers, which
  /// are 384, 6 and 6 if it is empty.
  std::vector<std::int64_t> hidden;
  std::int64_t outputs = 0;
};

/// Throws UsageError for an unknown name, or for samples that the model cannot take.
Sequential build_model(const Architecture& architecture);

}  // namespace winesap::nn
