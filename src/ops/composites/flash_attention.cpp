#include "ops/composites/flash_attention.hpp"

#include <cmath>

#include "graph/shape.hpp"
#include "graph/sizes.hpp"
#include "ops/common.hpp"
#include "ops/composites/attention_dropout.hpp"
#include "winesap/ops.hpp"

namespace winesap {
namespace {

Tensor wide_matmul(const Tensor& a, const Tensor& b) {
  const DType wide = compute_type(a.dtype());
  return make_tensor({Op::Matmul, {astype(a, wide), astype(b, wide)}});
}

/// Weights are rounded to the dtype of what they weigh, as matrix tiles need it.
Tensor weighted_sum(const Tensor& weights, const Tensor& rows) {
  return wide_matmul(astype(weights, rows.dtype()), rows);
}

Tensor masked_scores(const Tensors& inputs, AttentionPass pass) {
  const Tensor& mask = inputs[kMaskInput];
  const int others = has_key_rows(pass) ? 1 : 2;
  const Tensor positions = positions_along(mask, others, DType::Int32);
  const Tensor is_within_reach = (expand_dims(inputs[kFirstInput], others) <= positions) &
                                 (positions < expand_dims(inputs[kEndInput], others));
  const Tensor scores =
      wide_matmul(inputs[kQueryInput], matrix_transpose(inputs[kKeyInput])) * inputs[kScaleInput];
  if (mask.dtype() == DType::Bool) return where(is_within_reach & mask, scores, -HUGE_VAL);
  return where(is_within_reach, scores + astype(mask, scores.dtype()), -HUGE_VAL);
}

/// `x`, which has the shape of the scores, with zeros where dropout strikes.
Tensor without_dropped(const Tensor& x, const Tensors& inputs, const AttentionDropout& dropout) {
  if (dropout.rate == 0) return x;
  const Tensor rows = positions_along(x, 0, DType::UInt64) *
                          size_as_tensor(x.length(1), DType::UInt64, x.device()) +
                      positions_along(x, 1, DType::UInt64);
  const Size keys = x.length(2);
  return where(dropout.kept(inputs[kSeedInput], inputs[kStreamInput], rows, keys, keys), x, 0);
}

Tensors define_forward(const Tensors& inputs, const AttentionDropout& dropout) {
  const Tensor scores = masked_scores(inputs, AttentionPass::Forward);
  const Tensor largest = max(scores, {2}, true);
  const Tensor row_max = where(equal(largest, -HUGE_VAL), 0, largest);
  const Tensor powers = exp(scores - row_max);
  const Tensor row_sum = sum(powers, {2}, true);
  const Tensor inverse = where(equal(row_sum, 0), 0, 1 / row_sum);
  const Tensor output =
      weighted_sum(without_dropped(powers, inputs, dropout), inputs[kValueInput]) *
      (inverse * dropout.factor());
  return {astype(output, inputs[kQueryInput].dtype()), squeeze(row_max, 2), squeeze(inverse, 2)};
}

Tensors define_backward(const Tensors& inputs, AttentionPass pass,
                        const AttentionDropout& dropout) {
  const auto column = [&](AttentionInput input) { return expand_dims(inputs[input], 2); };
  const auto narrow = [&](const Tensor& x) { return astype(x, inputs[kQueryInput].dtype()); };
  const Tensor probabilities =
      exp(masked_scores(inputs, pass) - column(kRowMaxInput)) * column(kInverseRowSumInput);
  const Tensor of_kept = wide_matmul(inputs[kGradientInput], matrix_transpose(inputs[kValueInput]));
  const Tensor of_probabilities = without_dropped(of_kept * dropout.factor(), inputs, dropout);
  const Tensor of_scores = probabilities * (of_probabilities - column(kDeltaInput));
  if (pass == AttentionPass::QueryGradient) return {query_gradient_from(of_scores, inputs)};
  const Tensor kept = matrix_transpose(without_dropped(probabilities, inputs, dropout));
  Tensors gradients{
      narrow(weighted_sum(matrix_transpose(of_scores), inputs[kQueryInput]) * inputs[kScaleInput]),
      narrow(weighted_sum(kept, inputs[kGradientInput]) * dropout.factor())};
  if (pass == AttentionPass::ScoreGradients) gradients.push_back(narrow(of_scores));
  if (pass == AttentionPass::AllGradients)
    gradients.push_back(query_gradient_from(of_scores, inputs));
  return gradients;
}

}  // namespace

std::vector<Composite::Field> FlashAttention::fields() const {
  return {{"pass", Size(static_cast<int>(pass_))},
          {"causal", Size(settings_.is_causal)},
          {"dropout", settings_.dropout},
          {"heads", Size(settings_.heads)}};
}

TensorTypes FlashAttention::output_types(const Tensors& inputs) const {
  const TensorType query = type_of(inputs[kQueryInput]);
  if (pass_ == AttentionPass::QueryGradient) return {query};
  if (pass_ == AttentionPass::Forward) {
    const TensorType statistic{{query.shape[0], query.shape[1]}, compute_type(query.dtype)};
    return {query, statistic, statistic};
  }
  TensorTypes types = types_of({inputs[kKeyInput], inputs[kValueInput]});
  if (pass_ == AttentionPass::ScoreGradients)
    types.push_back({inputs[kMaskInput].shape(), query.dtype});
  if (pass_ == AttentionPass::AllGradients) types.push_back(query);
  return types;
}

Tensors FlashAttention::decompose(const Tensors& inputs) const {
  const AttentionDropout dropout{settings_.dropout};
  return pass_ == AttentionPass::Forward ? define_forward(inputs, dropout)
                                         : define_backward(inputs, pass_, dropout);
}

Tensor pad_features(const Tensor& x, Size features) {
  if (is_same(x.length(-1), features)) return x;
  const Strided in_place{Shape(x.ndim(), 0), Shape(x.ndim(), 1)};
  return make_tensor({Op::Pad, {x}, in_place, with_length(x.shape(), x.ndim() - 1, features)});
}

Tensor first_features(const Tensor& x, Size features) {
  return is_same(x.length(-1), features) ? x : slice(x, -1, 0, features);
}

Tensor query_gradient_from(const Tensor& score_gradients, const Tensors& inputs) {
  return astype(weighted_sum(score_gradients, inputs[kKeyInput]) * inputs[kScaleInput],
                inputs[kQueryInput].dtype());
}

}  // namespace winesap
