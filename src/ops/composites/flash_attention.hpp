/// FlashAttention's passes, which back ends give kernels for. flash_form.hpp makes attention of
/// them.
#pragma once

#include "graph/composite.hpp"

namespace winesap {

/// A pass gives each of its rows to some threads, which loop over the other side.
enum class AttentionPass : std::uint8_t {
  /// The rows are queries. Gives the output, the row max, and one over the row sum, which is taken
  /// before dropout. The last two are 0 for a fully masked row. One log-sum-exp in their place
  /// would lose the sum beside a huge mask.
  Forward,
  /// The rows are queries. Gives their gradient.
  QueryGradient,
  /// The rows are keys. Gives the gradients of the keys and of the values.
  KeyValueGradients,
  /// The same, and then the gradient of the scores, [batch, queries, keys]. That is a learned
  /// bias's, and one matmul of it takes the place of the three in `QueryGradient`.
  ScoreGradients,
  /// As `KeyValueGradients`, and then the queries' gradient. It suits a device where one thread
  /// takes a whole batch.
  AllGradients,
};

constexpr bool has_key_rows(AttentionPass pass) { return pass >= AttentionPass::KeyValueGradients; }

/// The indices of a pass's inputs.
enum AttentionInput : std::uint8_t {
  kQueryInput,  ///< [batch, queries, features]
  kKeyInput,    ///< [batch, keys, features], as is the value.
  kValueInput,
  /// [batch, queries, keys]. A bool says where a query may look, and a float is added to the score.
  kMaskInput,
  kScaleInput,  ///< With no axes.
  /// [batch, rows], int32: a row meets only those of the other side from its first up to its end.
  kFirstInput,
  kEndInput,
  /// [batch, rows], bool: in that range the mask hides and adds nothing, and need not be read.
  kIsSolidInput,
  kSeedInput,  ///< This and the next are dropout's, with no axes. See attention_dropout.hpp.
  kStreamInput,
  kGradientInput,  ///< From here on: only for the gradients. This is that of the output.
  kRowMaxInput,
  kInverseRowSumInput,
  /// [batch, queries]: the sum over the features of the output times its gradient.
  kDeltaInput,
};

struct FlashSettings {
  /// It only tells how much of the work is skipped, as the rows' reach holds the rule.
  bool is_causal = false;
  double dropout = 0;
  /// A hint: the results are wanted with this many neighbouring batches side by side in each row.
  std::int64_t heads = 1;
};

/// One pass. The decomposition keeps all the scores in memory.
class FlashAttention final : public Composite {
 public:
  FlashAttention(AttentionPass pass, const FlashSettings& settings)
      : pass_(pass), settings_(settings) {}

  AttentionPass pass() const { return pass_; }
  const FlashSettings& settings() const { return settings_; }

  std::string_view name() const override { return "flash_attention"; }
  std::vector<Field> fields() const override;
  TensorTypes output_types(const Tensors& inputs) const override;
  Tensors decompose(const Tensors& inputs) const override;
  /// Dropout's bits follow from the number of the batch.
  bool is_batched_along(int axis, const Tensors& /*inputs*/) const override {
    return axis == 0 && settings_.dropout == 0;
  }

 private:
  AttentionPass pass_;
  FlashSettings settings_;
};

/// `x` with zeros after its features, so that it has `features`, and the reverse.
Tensor pad_features(const Tensor& x, Size features);
Tensor first_features(const Tensor& x, Size features);

/// The queries' gradient, from the third result of `ScoreGradients` and that pass's inputs.
Tensor query_gradient_from(const Tensor& score_gradients, const Tensors& inputs);

}  // namespace winesap
