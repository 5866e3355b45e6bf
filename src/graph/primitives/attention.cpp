/// Attention's primitive has no derivative of its own: whoever makes it gives it a custom one.
#include "graph/attention.hpp"

#include <array>
#include <cmath>
#include <utility>

#include "graph/primitive.hpp"
#include "graph/scalar.hpp"
#include "winesap/ops.hpp"

namespace winesap {
namespace {

Shape attended_shape(const Operation& attention) {
  const AttentionPart part = attention_part(attention);
  Shape shape = attention.inputs[has_key_rows(part) ? kKeyInput : kQueryInput].shape();
  if (is_statistic(part)) shape.pop_back();
  return shape;
}

DType attended_dtype(const Operation& attention) {
  const DType dtype = floating_only(attention);
  return is_statistic(attention_part(attention)) ? compute_type(dtype) : dtype;
}

constexpr std::array kAttention{
    Primitive{Op::Attention, "attention", attended_shape, attended_dtype, Fusion::Expanded}};

Tensor wide_product(const Tensor& a, const Tensor& b) {
  const DType wide = compute_type(a.dtype());
  return make_tensor({Op::Matmul, {astype(a, wide), astype(b, wide)}});
}

/// Weights are rounded to the dtype of what they weigh, as matrix tiles need it.
Tensor weighted_sum(const Tensor& weights, const Tensor& rows) {
  return wide_product(astype(weights, rows.dtype()), rows);
}

Tensor within_reach(const Operation& attention) {
  const Tensors& inputs = attention.inputs;
  const int others = has_key_rows(attention_part(attention)) ? 1 : 2;
  const std::int64_t count = inputs[kMaskInput].dim(others);
  const Tensor places =
      reshape(make_tensor({.op = Op::Iota, .shape = {count}, .dtype = DType::Int32},
                          inputs[kMaskInput].device()),
              others == 1 ? Shape{count, 1} : Shape{count});
  return (expand_dims(inputs[kFirstInput], others) <= places) &
         (places < expand_dims(inputs[kEndInput], others));
}

Tensor masked_scores(const Operation& attention) {
  const Tensors& inputs = attention.inputs;
  const Tensor& mask = inputs[kMaskInput];
  const Tensor scores =
      wide_product(inputs[kQueryInput], matrix_transpose(inputs[kKeyInput])) * inputs[kScaleInput];
  if (mask.dtype() == DType::Bool) return where(within_reach(attention) & mask, scores, -HUGE_VAL);
  return where(within_reach(attention), scores + astype(mask, scores.dtype()), -HUGE_VAL);
}

Tensor define_forward(const Operation& attention) {
  const Tensor scores = masked_scores(attention);
  const Tensor largest = max(scores, {2}, true);
  const Tensor peak = where(equal(largest, -HUGE_VAL), 0, largest);
  const Tensor powers = exp(scores - peak);
  const Tensor total = sum(powers, {2}, true);
  const Tensor normalizer = where(equal(total, 0), 0, 1 / total);
  switch (attention_part(attention)) {
    case AttentionPart::Peak: return squeeze(peak, 2);
    case AttentionPart::Normalizer: return squeeze(normalizer, 2);
    default: return weighted_sum(powers, attention.inputs[kValueInput]) * normalizer;
  }
}

Tensor known_shares(const Operation& attention) {
  return exp(masked_scores(attention) - expand_dims(attention.inputs[kPeakInput], 2)) *
         expand_dims(attention.inputs[kNormalizerInput], 2);
}

Tensor define_backward(const Operation& attention) {
  const Tensors& inputs = attention.inputs;
  const AttentionPart part = attention_part(attention);
  if (part == AttentionPart::ValueGradient)
    return weighted_sum(matrix_transpose(known_shares(attention)), inputs[kGradientInput]);
  const Tensor pulls = wide_product(inputs[kGradientInput], matrix_transpose(inputs[kValueInput]));
  const Tensor slopes = known_shares(attention) * (pulls - expand_dims(inputs[kDriftInput], 2));
  return (part == AttentionPart::QueryGradient
              ? weighted_sum(slopes, inputs[kKeyInput])
              : weighted_sum(matrix_transpose(slopes), inputs[kQueryInput])) *
         inputs[kScaleInput];
}

}  // namespace

std::span<const Primitive> attention_primitives() { return kAttention; }

Tensor make_attention(AttentionPart part, Tensors inputs) {
  return make_tensor({Op::Attention, std::move(inputs), Axes{static_cast<int>(part)}});
}

AttentionPart attention_part(const Operation& attention) {
  return static_cast<AttentionPart>(attention.get<Axes>()[0]);
}

Tensor define_attention(const Operation& attention) {
  const bool is_gradient = attention_part(attention) >= AttentionPart::QueryGradient;
  return astype(is_gradient ? define_backward(attention) : define_forward(attention),
                attention.dtype);
}

}  // namespace winesap
