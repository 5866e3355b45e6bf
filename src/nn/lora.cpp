#include "winesap/nn/lora.hpp"

#include "nn/blocks.hpp"
#include "nn/options.hpp"
#include "winesap/nn/init.hpp"

namespace winesap::nn {
namespace {

Linear adapter_beside(const Linear& base, std::int64_t in_features, std::int64_t out_features) {
  const DeviceScope scope(base.weight().device());
  return {in_features, out_features, false};
}

}  // namespace

LoRALinear::LoRALinear(const Linear& base_layer, const LoRAOptions& options)
    : base_(register_module("base_layer", base_layer)),
      dropout_(register_module("lora_dropout", Dropout(options.lora_dropout))),
      down_(register_module("lora_A", adapter_beside(base_, base_.weight().shape()[1],
                                                     at_least("LoRA", "r", options.r, 1)))),
      up_(register_module("lora_B", adapter_beside(base_, options.r, base_.weight().shape()[0]))),
      scaling_(positive("LoRA", "lora_alpha", options.lora_alpha) /
               static_cast<double>(options.r)) {
  init::constant_(up_.weight(), 0);
  base_.set_requires_grad(false);
}

Tensor LoRALinear::forward(const Tensor& input) const {
  return lora_adapt(input, base_(input),
                    {std::cref(dropout_), std::cref(down_), std::cref(up_), scaling_});
}

Tensor LoRALinear::merged_weight() const {
  return lora_merge(base_.weight().value(), down_.weight().value(), up_.weight().value(), scaling_);
}

}  // namespace winesap::nn
