/// Embeddings and attention, with PyTorch's meanings.
#pragma once

#include <optional>

#include "winesap/nn/module.hpp"

namespace winesap::nn {

struct AttentionOptions {
  /// Broadcasts to [..., queries, keys]. Bools say where a query may look; floats are added to the
  /// scores. A query that may look nowhere gives zeros.
  Tensor attn_mask = {};
  double dropout_p = 0;
  /// Query i sees the keys up to i.
  bool is_causal = false;
  /// By default 1 / sqrt(features).
  std::optional<double> scale = std::nullopt;
  /// Lets the keys and the values have fewer heads, each shared by neighbouring query heads.
  bool enable_gqa = false;
};

namespace functional {

/// The rows of `weight` [symbols, features] at `input`. A symbol out of range, a negative one too,
/// makes every read of the result throw IndexError. The row `padding_idx` gets no gradient.
Tensor embedding(const Tensor& input, const Tensor& weight,
                 std::optional<std::int64_t> padding_idx = std::nullopt);

/// Each argument is [..., heads, length, features].
Tensor scaled_dot_product_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                                    const AttentionOptions& options = {});

}  // namespace functional

/// The weight starts as standard normal values.
class Embedding : public Layer {
 public:
  Embedding(std::int64_t num_embeddings, std::int64_t embedding_dim);
  Tensor forward(const Tensor& input) const override;

  const Variable& weight() const { return weight_; }

 private:
  Variable weight_;
};

}  // namespace winesap::nn
