/// Multi-head attention and transformer blocks, with PyTorch's arguments and parameter names, and
/// rotary embedding.
#pragma once

#include <functional>
#include <optional>

#include "winesap/nn/layers.hpp"
#include "winesap/nn/normalization.hpp"

namespace winesap::nn {

/// A bool mask is true where attention is forbidden, which is the opposite of the mask of
/// `scaled_dot_product_attention`, as in PyTorch. A floating one is added to the scores.
struct AttentionMasks {
  /// [queries, keys] or [batch * heads, queries, keys].
  Tensor attn_mask = {};
  /// [batch, keys].
  Tensor key_padding_mask = {};
  /// Query i sees the keys up to i. Unlike in PyTorch, it needs no `attn_mask` beside it.
  bool is_causal = false;
};

struct MultiheadAttentionWeights {
  /// One [3 * features, features], or one each for the query, the key and the value. With none,
  /// the inputs count as projected already.
  Tensors in_proj_weight;
  Tensor in_proj_bias;
  /// If undefined, the heads' results are given as they are, side by side.
  Tensor out_proj_weight;
  Tensor out_proj_bias;
};

struct MultiheadAttentionOptions {
  double dropout = 0;
  bool bias = true;
  /// The features of the keys and of the values, if not those of the queries.
  std::optional<std::int64_t> kdim = std::nullopt;
  std::optional<std::int64_t> vdim = std::nullopt;
  bool batch_first = false;
};

struct AttentionResult {
  Tensor output;
  /// [batch, heads, queries, keys], from after dropout. They cost nothing unless they are used.
  Tensor weights;
};

struct RotaryOptions {
  double base = 10000;
  /// Turns neighbouring features together, as GPT-J does. Otherwise feature i turns with
  /// feature i + half, as in Llama and GPT-NeoX.
  bool interleaved = false;
  /// How many of the features turn, if not all.
  std::optional<std::int64_t> dims = std::nullopt;
  /// Broadcasts to [..., length]. By default 0, 1, 2 and so on.
  Tensor positions = {};
};

namespace functional {

/// The inputs are [length, batch, features], [batch, length, features] or [length, features].
AttentionResult multi_head_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                                     std::int64_t num_heads,
                                     const MultiheadAttentionWeights& weights,
                                     const AttentionMasks& masks = {}, double dropout_p = 0,
                                     bool batch_first = false);

/// Turns pairs of features of `input` [..., length, features] by angles that grow with position.
Tensor rotary_embedding(const Tensor& input, const RotaryOptions& options = {});

}  // namespace functional

class MultiheadAttention : public Module {
 public:
  MultiheadAttention(std::int64_t embed_dim, std::int64_t num_heads,
                     const MultiheadAttentionOptions& options = {});

  AttentionResult operator()(const Tensor& query, const Tensor& key, const Tensor& value,
                             const AttentionMasks& masks = {}) const;

 private:
  std::int64_t heads_;
  MultiheadAttentionOptions options_;
  Variables in_weights_;
  std::optional<Variable> in_bias_;
  Linear out_;
};

struct TransformerOptions {
  std::int64_t dim_feedforward = 2048;
  double dropout = 0.1;
  /// ReLU, if not given.
  std::function<Tensor(const Tensor&)> activation = nullptr;
  double layer_norm_eps = 1e-5;
  bool batch_first = false;
  /// Normalizes the input of each branch, and not the sum after it.
  bool norm_first = false;
};

/// What the two kinds of block share: attention, a feed-forward network, and the norms.
class TransformerBlock : public Module {
 protected:
  TransformerBlock(std::int64_t d_model, std::int64_t nhead, const TransformerOptions& options,
                   bool with_memory);

  Tensor run(const Tensor& input, const AttentionMasks& masks, const Tensor& memory,
             const AttentionMasks& memory_masks) const;

 private:
  TransformerOptions options_;
  std::vector<MultiheadAttention> attentions_;
  std::vector<Linear> linears_;
  std::vector<LayerNorm> norms_;
};

class TransformerEncoderLayer : public TransformerBlock {
 public:
  TransformerEncoderLayer(std::int64_t d_model, std::int64_t nhead,
                          const TransformerOptions& options = {})
      : TransformerBlock(d_model, nhead, options, false) {}

  Tensor operator()(const Tensor& input, const AttentionMasks& masks = {}) const;
};

class TransformerDecoderLayer : public TransformerBlock {
 public:
  TransformerDecoderLayer(std::int64_t d_model, std::int64_t nhead,
                          const TransformerOptions& options = {})
      : TransformerBlock(d_model, nhead, options, true) {}

  Tensor operator()(const Tensor& target, const Tensor& memory,
                    const AttentionMasks& target_masks = {},
                    const AttentionMasks& memory_masks = {}) const;
};

}  // namespace winesap::nn
