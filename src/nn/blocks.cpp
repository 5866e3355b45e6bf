#include "nn/blocks.hpp"

#include "winesap/nn/functional.hpp"
#include "winesap/ops.hpp"

namespace winesap::nn {

Tensor transformer_layer(const Tensor& input, const TransformerParts& parts) {
  const auto drop = [&](const Tensor& x) { return functional::dropout(x, parts.dropout, true); };
  std::vector<LayerFunction> branches = parts.attentions;
  branches.emplace_back(
      [&](const Tensor& x) { return parts.linear2(drop(parts.activation(parts.linear1(x)))); });
  Tensor x = input;
  for (std::size_t i = 0; i < branches.size(); ++i) {
    const LayerFunction& norm = parts.norms.at(i);
    const Tensor total = x + drop(branches[i](parts.norm_first ? norm(x) : x));
    x = parts.norm_first ? total : norm(total);
  }
  return x;
}

Tensor lora_adapt(const Tensor& input, const Tensor& plain, const LoRAParts& parts) {
  return plain + astype(parts.up(parts.down(parts.dropout(input)) * parts.scaling), plain.dtype());
}

Tensor lora_merge(const Tensor& weight, const Tensor& down, const Tensor& up, double scaling) {
  const AutocastScope exact(DType::Float32);
  return astype(weight + matmul(up, down) * scaling, weight.dtype());
}

}  // namespace winesap::nn
