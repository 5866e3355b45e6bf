/// The wiring of layers that are made of other layers. The parts come as functions, so C++ modules,
/// Python modules that a user has replaced or subclassed, and plain weights all go through it.
#pragma once

#include <functional>
#include <vector>

#include "winesap/tensor.hpp"

namespace winesap::nn {

using LayerFunction = std::function<Tensor(const Tensor&)>;

struct TransformerParts {
  /// Self-attention, and in a decoder then attention to the memory.
  std::vector<LayerFunction> attentions;
  /// One for each attention, and one for the feed-forward network.
  std::vector<LayerFunction> norms;
  LayerFunction linear1;
  LayerFunction activation;
  LayerFunction linear2;
  /// 0 in evaluation.
  double dropout = 0;
  bool norm_first = false;
};

Tensor transformer_layer(const Tensor& input, const TransformerParts& parts);

struct LoRAParts {
  LayerFunction dropout;
  LayerFunction down;
  LayerFunction up;
  double scaling;
};

/// `plain`, which is what the frozen layer gives for `input`, plus the low-rank change.
Tensor lora_adapt(const Tensor& input, const Tensor& plain, const LoRAParts& parts);
/// The one weight that computes the same, in the dtype of `weight`.
Tensor lora_merge(const Tensor& weight, const Tensor& down, const Tensor& up, double scaling);

}  // namespace winesap::nn
