/// The reference models, which the program trains and times.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "winesap/nn/module.hpp"

namespace winesap::nn {

struct Architecture {
  /// "mlp": dense layers with ReLU between them. "cnn": three 3x3 convolutions of 32, 64 and 64
  /// channels, the first two with 2x2 max pooling, and then such dense layers.
  std::string name;
  /// Of one sample: [features] or [channels, height, width].
  Shape input_shape;
  /// The widths of the hidden dense layers.
  std::vector<std::int64_t> hidden;
  std::int64_t outputs = 0;
};

/// Throws UsageError for an unknown name, or for samples that the model cannot take.
Sequential build_model(const Architecture& architecture);

}  // namespace winesap::nn
