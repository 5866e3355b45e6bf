#include "winesap/nn/transformer.hpp"

#include <cmath>

#include "graph/shape.hpp"
#include "nn/blocks.hpp"
#include "nn/options.hpp"
#include "nn/state.hpp"
#include "ops/common.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"
#include "winesap/nn/attention.hpp"
#include "winesap/nn/functional.hpp"
#include "winesap/nn/init.hpp"
#include "winesap/ops.hpp"
#include "winesap/random.hpp"

namespace winesap::nn {
namespace {

constexpr std::string_view kMultihead = "MultiheadAttention";

std::int64_t checked_heads(Size features, std::int64_t heads) {
  if (heads >= 1 && features >= 1 && features % heads == 0) return heads;
  throw ShapeError(text("{}: {} heads do not divide {} features", kMultihead, heads, features));
}

Tensor third_of(const Tensor& x, std::int64_t number) {
  if (!x.defined()) return x;
  const Size length = x.length(0) / 3;
  return slice(x, 0, number * length, (number + 1) * length);
}

/// Self-attention projects its input once, by the whole weight.
Tensors project_inputs(const Tensors& inputs, const MultiheadAttentionWeights& weights) {
  const Tensors& given = weights.in_proj_weight;
  if (given.empty()) return inputs;
  if (given.size() != 1 && given.size() != 3) {
    throw UsageError(text("{}: got {} input weights; give one or three", kMultihead, given.size()));
  }
  const bool shared =
      given.size() == 1 && same_node(inputs[0], inputs[1]) && same_node(inputs[0], inputs[2]);
  const Tensor whole =
      shared ? functional::linear(inputs[0], given[0], weights.in_proj_bias) : Tensor();
  Tensors projected;
  for (int i = 0; i < 3; ++i) {
    const Tensor weight = given.size() == 3 ? given[i] : third_of(given[0], i);
    projected.push_back(
        shared ? equal_part(whole, 3, i)
               : functional::linear(inputs[i], weight, third_of(weights.in_proj_bias, i)));
  }
  return projected;
}

Tensor as_added_mask(const Tensor& mask) {
  return mask.dtype() == DType::Bool ? where(mask, -HUGE_VAL, 0.0) : mask;
}

/// One mask in the sense of `scaled_dot_product_attention`, for scores of the given shape.
Tensor merged_mask(const AttentionMasks& masks, const Shape& scores) {
  const Shape batch(scores.begin(), scores.end() - 3);
  const Shape plane(scores.end() - 2, scores.end());
  const Shape stacked = joined({element_count(batch) * *(scores.end() - 3)}, plane);
  Tensor pairs = masks.attn_mask;
  if (pairs.defined() && pairs.shape() != plane) {
    if (pairs.shape() != stacked) {
      throw ShapeError(text("{}: attn_mask is {}, but must be {} or {}", kMultihead,
                            to_string(pairs.shape()), to_string(plane), to_string(stacked)));
    }
    pairs = reshape(pairs, scores);
  }
  Tensor keys = masks.key_padding_mask;
  if (keys.defined()) {
    if (keys.shape() != joined(batch, {plane[1]})) {
      throw ShapeError(text("{}: key_padding_mask is {}, but must be {}", kMultihead,
                            to_string(keys.shape()), to_string(joined(batch, {plane[1]}))));
    }
    keys = reshape(keys, joined(batch, {1, 1, plane[1]}));
  }
  if (pairs.defined() && keys.defined()) return as_added_mask(pairs) + as_added_mask(keys);
  const Tensor& only = pairs.defined() ? pairs : keys;
  return only.defined() && only.dtype() == DType::Bool ? ~only : only;
}

/// [..., length, dims / 2]
Tensor rotary_angles(const Tensor& input, std::int64_t dims, const RotaryOptions& options) {
  const Shape leading(input.shape().begin(), input.shape().end() - 1);
  const DeviceScope scope(input.device());
  const Tensor positions =
      options.positions.defined() ? options.positions : arange(input.length(-2));
  if (broadcast_for("rotary_embedding", positions.shape(), leading) != leading) {
    throw ShapeError(text("rotary_embedding: the positions {} do not stretch to {}",
                          to_string(positions.shape()), to_string(leading)));
  }
  std::vector<double> rates;
  for (std::int64_t feature = 0; feature < dims; feature += 2) {
    rates.push_back(
        std::pow(options.base, -static_cast<double>(feature) / static_cast<double>(dims)));
  }
  const Tensor rate = upload_reals(rates, {dims / 2}, input.dtype(), input.device());
  return expand_dims(astype(positions, rate.dtype()), -1) * rate;
}

}  // namespace

AttentionResult functional::multi_head_attention(const Tensor& query, const Tensor& key,
                                                 const Tensor& value, std::int64_t num_heads,
                                                 const MultiheadAttentionWeights& weights,
                                                 const AttentionMasks& masks, double dropout_p,
                                                 bool batch_first) {
  const int axes = query.ndim();
  const int length_axis = batch_first ? axes - 2 : 0;
  const auto batch_of = [&](const Tensor& x) {
    return collapsed(x.shape(), {length_axis, axes - 1});
  };
  if ((axes != 2 && axes != 3) || key.ndim() != axes || value.ndim() != axes ||
      batch_of(key) != batch_of(query) || batch_of(value) != batch_of(query)) {
    throw ShapeError(text("{}: the query {}, the key {} and the value {} must be [{}, features]",
                          kMultihead, to_string(query.shape()), to_string(key.shape()),
                          to_string(value.shape()),
                          batch_first ? "batch, length" : "length, batch"));
  }
  Tensors heads = project_inputs({query, key, value}, weights);
  const Shape merged = moveaxis(heads[0], length_axis, -2).shape();
  for (Tensor& x : heads) {
    const Size features = x.length(-1) / checked_heads(x.length(-1), num_heads);
    x = moveaxis(x, length_axis, -2);
    x = moveaxis(reshape(x, joined(with_length(x.shape(), axes - 1, num_heads), {features})), -2,
                 -3);
  }
  const Size keys = heads[1].length(-2);
  const AttentionOptions options{merged_mask(masks, with_length(heads[0].shape(), axes, keys)),
                                 dropout_p, masks.is_causal};
  const DeviceScope scope(query.device());
  const Variables generator = dropout_p > 0 ? random::default_generator().state() : Variables();
  const Tensor draws = generator.empty() ? Tensor() : generator[1].value();
  const Tensor mixed = scaled_dot_product_attention(heads[0], heads[1], heads[2], options);
  Tensor output = reshape(moveaxis(mixed, -3, -2), merged);
  if (weights.out_proj_weight.defined()) {
    output = linear(output, weights.out_proj_weight, weights.out_proj_bias);
  }

  // With the identity as the values, attention returns its weights. The same draws drop the same.
  if (draws.defined()) generator[1].assign(draws);
  const Tensor identity = astype(equal(expand_dims(arange(keys), 1), arange(keys)), mixed.dtype());
  return {moveaxis(output, -2, length_axis),
          scaled_dot_product_attention(heads[0], heads[1], identity, options)};
}

Tensor functional::rotary_embedding(const Tensor& input, const RotaryOptions& options) {
  positive("rotary_embedding", "base", options.base);
  const std::int64_t features = input.ndim() < 2 ? -1 : input.dim(-1);
  const std::int64_t dims = options.dims.value_or(features);
  if (dims < 0 || dims > features || dims % 2 != 0) {
    throw ShapeError(
        text("rotary_embedding: the input {} must be [..., length, features], and an even number "
             "of its features must turn",
             to_string(input.shape())));
  }
  // The two features of a pair lie along an axis of their own, and a flip swaps them.
  const int pair_axis = options.interleaved ? -1 : -2;
  const Tensor angles = expand_dims(rotary_angles(input, dims, options), pair_axis);
  const Tensor turning = slice(as_wide_floating(input), -1, 0, dims);
  const Shape leading(input.shape().begin(), input.shape().end() - 1);
  const Tensor pairs = reshape(
      turning, joined(leading, options.interleaved ? Shape{dims / 2, 2} : Shape{2, dims / 2}));
  const Tensor is_first = equal(positions_along(pairs, pairs.ndim() + pair_axis, DType::Int32), 0);
  const Tensor sines = where(is_first, -sin(angles), sin(angles));
  Tensor turned =
      astype(reshape(pairs * cos(angles) + flip(pairs, {pair_axis}) * sines, turning.shape()),
             floating_dtype(input));
  return dims == features ? turned : concat({turned, slice(input, -1, dims, features)}, -1);
}

MultiheadAttention::MultiheadAttention(std::int64_t embed_dim, std::int64_t num_heads,
                                       const MultiheadAttentionOptions& options)
    : heads_(checked_heads(embed_dim, num_heads)),
      options_(options),
      out_(register_module("out_proj", Linear(embed_dim, embed_dim, options.bias))) {
  fraction(kMultihead, "dropout", options.dropout);
  const auto add_weight = [this](const std::string& name, const Shape& shape) {
    init::xavier_uniform_(
        in_weights_.emplace_back(register_parameter(name, Variable(zeros(shape)))));
  };
  const std::int64_t kdim = options.kdim.value_or(embed_dim);
  const std::int64_t vdim = options.vdim.value_or(embed_dim);
  if (kdim == embed_dim && vdim == embed_dim) {
    add_weight("in_proj_weight", {3 * embed_dim, embed_dim});
  } else {
    add_weight("q_proj_weight", {embed_dim, embed_dim});
    add_weight("k_proj_weight", {embed_dim, kdim});
    add_weight("v_proj_weight", {embed_dim, vdim});
  }
  if (!options.bias) return;
  in_bias_ = register_parameter("in_proj_bias", Variable(zeros({3 * embed_dim})));
  init::constant_(*out_.bias(), 0);
}

AttentionResult MultiheadAttention::operator()(const Tensor& query, const Tensor& key,
                                               const Tensor& value,
                                               const AttentionMasks& masks) const {
  MultiheadAttentionWeights weights{
      {}, value_or_nothing(in_bias_), out_.weight().value(), value_or_nothing(out_.bias())};
  for (const Variable& weight : in_weights_) weights.in_proj_weight.push_back(weight.value());
  return functional::multi_head_attention(query, key, value, heads_, weights, masks,
                                          training() ? options_.dropout : 0, options_.batch_first);
}

TransformerBlock::TransformerBlock(std::int64_t d_model, std::int64_t nhead,
                                   const TransformerOptions& options, bool with_memory)
    : options_(options) {
  if (!options_.activation) options_.activation = functional::relu;
  const auto add_attention = [&](const std::string& name) {
    attentions_.push_back(register_module(
        name,
        MultiheadAttention(d_model, nhead,
                           {.dropout = options.dropout, .batch_first = options.batch_first})));
  };
  add_attention("self_attn");
  if (with_memory) add_attention("multihead_attn");
  linears_.push_back(register_module("linear1", Linear(d_model, options.dim_feedforward)));
  linears_.push_back(register_module("linear2", Linear(options.dim_feedforward, d_model)));
  while (norms_.size() <= attentions_.size()) {
    norms_.push_back(register_module(text("norm{}", norms_.size() + 1),
                                     LayerNorm({d_model}, options.layer_norm_eps)));
  }
}

Tensor TransformerBlock::run(const Tensor& input, const AttentionMasks& masks, const Tensor& memory,
                             const AttentionMasks& memory_masks) const {
  TransformerParts parts{
      .attentions = {[&](const Tensor& x) { return attentions_[0](x, x, x, masks).output; }},
      .norms = {},
      .linear1 = std::cref(linears_[0]),
      .activation = options_.activation,
      .linear2 = std::cref(linears_[1]),
      .dropout = training() ? options_.dropout : 0,
      .norm_first = options_.norm_first};
  if (attentions_.size() > 1) {
    parts.attentions.emplace_back(
        [&](const Tensor& x) { return attentions_[1](x, memory, memory, memory_masks).output; });
  }
  for (const LayerNorm& norm : norms_) parts.norms.emplace_back(std::cref(norm));
  return transformer_layer(input, parts);
}

Tensor TransformerEncoderLayer::operator()(const Tensor& input, const AttentionMasks& masks) const {
  return run(input, masks, {}, {});
}

Tensor TransformerDecoderLayer::operator()(const Tensor& target, const Tensor& memory,
                                           const AttentionMasks& target_masks,
                                           const AttentionMasks& memory_masks) const {
  return run(target, target_masks, memory, memory_masks);
}

}  // namespace winesap::nn
