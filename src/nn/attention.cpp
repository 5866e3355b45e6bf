#include "winesap/nn/attention.hpp"

#include <cmath>

#include "graph/shape.hpp"
#include "ops/common.hpp"
#include "platform/text.hpp"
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
  if (query.dim(-1) != key.dim(-1)) refuse("the query and the key differ in features");
  if (key.dim(-2) != value.dim(-2)) refuse("the key and the value differ in length");
  for (const Tensor& x : {key, value}) {
    if (query.ndim() < 3 || x.ndim() < 3 || x.dim(-3) == query.dim(-3)) continue;
    if (grouped ? x.dim(-3) == 0 || query.dim(-3) % x.dim(-3) != 0
                : x.dim(-3) != 1 && query.dim(-3) != 1) {
      refuse("the heads differ; with enable_gqa, those of the key need only divide the query's");
    }
  }
}

Tensor repeat_heads(const Tensor& x, std::int64_t heads) {
  if (x.dim(-3) == heads) return x;
  const int axis = x.ndim() - 3;
  const Tensor single = expand_dims(x, axis + 1);
  return reshape(broadcast_to(single, with_length(single.shape(), axis + 1, heads / x.dim(axis))),
                 with_length(x.shape(), axis, heads));
}

Tensor softmax_under_mask(const Tensor& scores, const Tensor& mask) {
  if (is_integer(mask.dtype())) {
    throw TypeError(
        text("attention: the mask is {}, but must be bool or floating", to_string(mask.dtype())));
  }
  if (broadcast_for("attention", mask.shape(), scores.shape()) != scores.shape()) {
    throw ShapeError(text("attention: the mask {} does not stretch to the scores {}",
                          to_string(mask.shape()), to_string(scores.shape())));
  }
  const Tensor masked = mask.dtype() == DType::Bool ? where(mask, scores, -HUGE_VAL)
                                                    : scores + astype(mask, scores.dtype());
  // The plain softmax of a row that is all masked is NaN.
  const Tensor peak = stop_gradient(max(masked, {-1}, true));
  const Tensor blind = equal(peak, -HUGE_VAL);
  const Tensor powers = exp(masked - where(blind, 0, peak));
  return powers / where(blind, 1, sum(powers, {-1}, true));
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
  const std::int64_t count = weight.dim(0);
  const Tensor symbols = size_bytes(input.dtype()) < 4 ? astype(input, DType::Int32) : input;
  // `take` would count a negative symbol from the end.
  Tensor rows = take(weight, where(symbols < 0, count, symbols));
  if (!padding_idx) return rows;
  if (*padding_idx < -count || *padding_idx >= count) {
    throw ShapeError(
        text("embedding: padding_idx {} is not among {} symbols", *padding_idx, count));
  }
  const Tensor is_padding = equal(symbols, (*padding_idx + count) % count);
  return where(expand_dims(is_padding, -1), stop_gradient(rows), rows);
}

Tensor functional::scaled_dot_product_attention(const Tensor& query, const Tensor& key,
                                                const Tensor& value,
                                                const AttentionOptions& options) {
  check_attention(query, key, value, options.enable_gqa);
  const auto for_each_head = [&](const Tensor& x) {
    return options.enable_gqa ? repeat_heads(x, query.dim(-3)) : x;
  };
  const double scale = options.scale.value_or(1 / std::sqrt(static_cast<double>(query.dim(-1))));
  Tensor scores = as_wide_floating(matmul(query, matrix_transpose(for_each_head(key)))) * scale;
  if (options.is_causal) {
    const int last = scores.ndim() - 1;
    scores = where(positions_along(scores, last, DType::Int32) <=
                       positions_along(scores, last - 1, DType::Int32),
                   scores, -HUGE_VAL);
  }
  const Tensor shares = options.attn_mask.defined() && scores.size() > 0
                            ? softmax_under_mask(scores, options.attn_mask)
                            : softmax(scores);
  return matmul(astype(dropout(shares, options.dropout_p), floating_dtype(value)),
                for_each_head(value));
}

Embedding::Embedding(std::int64_t num_embeddings, std::int64_t embedding_dim)
    : weight_(register_parameter("weight",
                                 Variable(random::normal({num_embeddings, embedding_dim})))) {}

Tensor Embedding::forward(const Tensor& input) const {
  return functional::embedding(input, weight_.value());
}

}  // namespace winesap::nn
