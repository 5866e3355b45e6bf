/// Low-rank adaptation: fine-tuning by a small product beside a frozen weight.
#pragma once

#include "winesap/nn/layers.hpp"

namespace winesap::nn {

struct LoRAOptions {
  /// The rank.
  std::int64_t r = 8;
  /// The product is scaled by `lora_alpha / r`.
  double lora_alpha = 8;
  double lora_dropout = 0;
};

/// Holds "base_layer", which it freezes, "lora_A" and "lora_B". It starts out equal to its base.
class LoRALinear : public Layer {
 public:
  explicit LoRALinear(const Linear& base_layer, const LoRAOptions& options = {});
  Tensor forward(const Tensor& input) const override;

  /// The weight of a plain Linear that computes the same, with the base's bias.
  Tensor merged_weight() const;

 private:
  Linear base_;
  Dropout dropout_;
  Linear down_;
  Linear up_;
  double scaling_;
};

}  // namespace winesap::nn
