/// FlashAttention: one kernel forward and two backward, none of which stores a score.
#pragma once

#include "graph/composite.hpp"
#include "ops/composites/attention.hpp"

namespace winesap {

/// A pass gives each of its rows to some threads, which loop over the other side.
enum class AttentionPass : std::uint8_t {
  /// The rows are queries. Gives the output, the row max, and one over the row sum. The last two
  /// are
  /// 0 for a fully masked row. One log-sum-exp in their place would lose the sum beside a huge
  /// mask.
  Forward,
  /// The rows are queries. Gives their gradient.
  QueryGradient,
  /// The rows are keys. Gives the gradients of the keys and of the values.
  KeyValueGradients,
};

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
  kGradientInput,  ///< From here on: only for the gradients. This is that of the output.
  kRowMaxInput,
  kInverseRowSumInput,
  /// [batch, queries]: the sum over the features of the output times its gradient.
  kDeltaInput,
};

/// One pass. The decomposition keeps all the scores in memory.
class FlashAttention final : public Composite {
 public:
  FlashAttention(AttentionPass pass, bool is_causal) : pass_(pass), is_causal_(is_causal) {}

  AttentionPass pass() const { return pass_; }
  /// It only tells how much of the work is skipped, as the rows' reach holds the rule.
  bool is_causal() const { return is_causal_; }

  std::string_view name() const override { return "flash_attention"; }
  std::vector<Field> fields() const override;
  TensorTypes output_types(const Tensors& inputs) const override;
  Tensors decompose(const Tensors& inputs) const override;
  bool is_batched_along(int axis, const Tensors& /*inputs*/) const override { return axis == 0; }

 private:
  AttentionPass pass_;
  bool is_causal_;
};

/// Whether the device has such kernels for the problem, and they are the better choice.
bool takes_flash_form(const AttentionProblem& problem, const KernelFit& fit);

/// The problem has no dropout, and its three operands have one dtype and equally many features.
Tensor flash_attention_output(const AttentionProblem& problem);
/// Of the query, the key and the value.
Tensors flash_attention_gradients(const AttentionProblem& problem, const Tensor& gradient);

}  // namespace winesap
