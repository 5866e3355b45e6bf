#include "winesap/nn/attention.hpp"

#include <cmath>

#include "graph/shape.hpp"
#include "nn/attention_problem.hpp"
#include "nn/options.hpp"
#include "ops/common.hpp"
#include "ops/indexing.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"
#include "winesap/nn/functional.hpp"
#include "winesap/ops.hpp"
#include "winesap/random.hpp"

namespace winesap::nn {
namespace {

void check_attention(const Tensor& query, const Tensor& key, const Tensor& value, bool grouped) {
  const auto refuse = [&](std::string_view fault) {
    throw ShapeError(text("attention: with the query {}, the key {} and the value {}, {}",
                          to_string(query.shape()), to_string(key.shape()),
                          to_string(value.shape()), fault));
  };
  for (const Tensor& x : {query, key, value}) {
    if (x.ndim() < (grouped ? 3 : 2))
      refuse("an axis of [..., heads, length, features] is missing");
  }
  if (query.length(-1) != key.length(-1)) refuse("the query and the key differ in features");
  if (key.length(-2) != value.length(-2)) refuse("the key and the value differ in length");
  for (const Tensor& x : {key, value}) {
    if (query.ndim() < 3 || x.ndim() < 3 || x.length(-3) == query.length(-3)) continue;
    if (grouped ? x.length(-3) == 0 || query.length(-3) % x.length(-3) != 0
                : x.length(-3) != 1 && query.length(-3) != 1) {
      refuse("the heads differ; with enable_gqa, those of the key need only divide the query's");
    }
  }
}

Tensor repeat_heads(const Tensor& x, Size heads) {
  if (x.length(-3) == heads) return x;
  const int axis = x.ndim() - 3;
  const Tensor single = expand_dims(x, axis + 1);
  return reshape(
      broadcast_to(single, with_length(single.shape(), axis + 1, heads / x.length(axis))),
      with_length(x.shape(), axis, heads));
}

void check_attention_mask(const Tensor& mask, const Tensor& query, const Tensor& key) {
  if (is_integer(mask.dtype())) {
    throw TypeError(
        text("attention: the mask is {}, but must be bool or floating", to_string(mask.dtype())));
  }
  Shape keys = with_length(key.shape(), key.ndim() - 2, 1);
  keys.back() = key.length(-2);
  const Shape scores =
      broadcast_for("attention", with_length(query.shape(), query.ndim() - 1, 1), keys);
  if (broadcast_for("attention", mask.shape(), scores) != scores) {
    throw ShapeError(text("attention: the mask {} does not stretch to the scores {}",
                          to_string(mask.shape()), to_string(scores)));
  }
}

}  // namespace

Tensor functional::embedding(const Tensor& input, const Tensor& weight,
                             std::optional<std::int64_t> padding_idx) {
  if (weight.ndim() != 2) {
    throw ShapeError(text("embedding: the weight is {}, but must be [symbols, features]",
                          to_string(weight.shape())));
  }
  if (!is_integer(input.dtype())) {
    throw TypeError(
        text("embedding: symbols must be integers, and are {}", to_string(input.dtype())));
  }
  const Size count = weight.length(0);
  const Tensor symbols = checked_indices("embedding", input, count, IndexKind::Label);
  Tensor rows = take_unchecked(weight, symbols, 0);
  if (!padding_idx) return rows;
  if (*padding_idx < -count || *padding_idx >= count) {
    throw ShapeError(
        text("embedding: padding_idx {} is not among {} symbols", *padding_idx, count));
  }
  const Tensor is_padding = equal(symbols, (*padding_idx + count) % count);
  return where(expand_dims(is_padding, -1), stop_gradient(rows), rows);
}

AttentionProblem attention_problem(const Tensor& query, const Tensor& key, const Tensor& value,
                                   const AttentionOptions& options) {
  check_attention(query, key, value, options.enable_gqa);
  const auto for_each_head = [&](const Tensor& x) {
    return options.enable_gqa ? repeat_heads(x, query.length(-3)) : x;
  };
  const double scale =
      options.scale ? *options.scale : 1 / std::sqrt(static_cast<double>(query.dim(-1)));
  const Tensor keys = for_each_head(key);
  if (options.attn_mask.defined()) check_attention_mask(options.attn_mask, query, keys);
  const double dropout = fraction("dropout", "p", options.dropout_p);
  return {
      query, keys, for_each_head(value), options.attn_mask, {scale, dropout, options.is_causal}};
}

Tensor functional::scaled_dot_product_attention(const Tensor& query, const Tensor& key,
                                                const Tensor& value,
                                                const AttentionOptions& options) {
  return attend(attention_problem(query, key, value, options));
}

Embedding::Embedding(std::int64_t num_embeddings, std::int64_t embedding_dim)
    : weight_(register_parameter("weight",
                                 Variable(random::normal({num_embeddings, embedding_dim})))) {}

Tensor Embedding::forward(const Tensor& input) const {
  return functional::embedding(input, weight_.value());
}

}  // namespace winesap::nn
