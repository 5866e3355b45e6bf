/// The primitive Op::Attention: one result of attention, or of its gradient, that a device may
/// compute without storing the scores. `define_attention` says what each result is.
#pragma once

#include <cstdint>

#include "graph/node.hpp"

namespace winesap {

enum class AttentionPart : std::uint8_t {
  Output,
  /// For each query, its largest score, and one over the sum of exp(score - peak). Both are 0 for
  /// a query that sees no key. One logarithm in their place would lose the sum beside a huge mask.
  Peak,
  Normalizer,
  QueryGradient,
  KeyGradient,
  ValueGradient,
};

/// The places of the inputs. A part's rows are the keys for the last two parts, and else the
/// queries. The others are the keys or the queries that are not its rows.
enum AttentionInput : std::uint8_t {
  kQueryInput,  ///< [batch, queries, features]
  kKeyInput,    ///< [batch, keys, features], as is the value.
  kValueInput,
  /// [batch, queries, keys]. A bool says where a query may look, and a float is added to the score.
  kMaskInput,
  kScaleInput,  ///< With no axes.
  /// [batch, rows], int32: a row meets only the others from its first up to its end.
  kFirstInput,
  kEndInput,
  kGradientInput,  ///< From here on: only for the gradients. This is that of the output.
  kPeakInput,
  kNormalizerInput,
  /// [batch, queries]: the sum over the features of the output times its gradient.
  kDriftInput,
};

Tensor make_attention(AttentionPart part, Tensors inputs);
AttentionPart attention_part(const Operation& attention);

constexpr bool has_key_rows(AttentionPart part) { return part >= AttentionPart::KeyGradient; }
constexpr bool is_statistic(AttentionPart part) {
  return part == AttentionPart::Peak || part == AttentionPart::Normalizer;
}

/// The same values from other primitives, with all the scores in memory.
Tensor define_attention(const Operation& attention);

}  // namespace winesap
