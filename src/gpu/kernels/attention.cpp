/// Calls FlashAttention's kernels, chooses between their templates, and says where they beat
/// matmuls and a softmax.
#include "gpu/kernels/attention.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "gpu/kernels/attention_block.hpp"
#include "graph/scalar.hpp"

namespace winesap::gpu::kernels {
namespace {

bool has_attention_kernels(const Machine& machine, const Tensors& inputs) {
  constexpr std::int64_t kMostFeatures = 128;
  // Software drivers end a loop that runs much longer.
  const std::int64_t longest = machine.unrolls ? std::int64_t{1} << 30 : 1 << 13;
  const Tensor& query = inputs[kQueryInput];
  const Size features = query.length(2);
  return machine.allows(Variant::FusedAttention) && is_floating(query.dtype()) &&
         query.dtype() != DType::Float64 && query.length(1).upper_bound() <= longest &&
         inputs[kKeyInput].length(1).upper_bound() <= longest && features > 0 &&
         features <= kMostFeatures && features % 4 == 0 &&
         can_attend_in_registers(machine, features);
}

// The features are pinned, as they decide how many registers a kernel takes.
Tensors call_attention(AttentionPass pass, const Tensors& inputs) {
  const bool by_key = pass == AttentionPass::KeyValueGradients;
  const DType dtype = inputs[kQueryInput].dtype();
  const Shape& own = inputs[by_key ? kKeyInput : kQueryInput].shape();
  KernelCall call{.spec = attention_spec(pass, dtype),
                  .batches = own[0],
                  .rows = own[1],
                  .columns = static_cast<std::int64_t>(own[2]),
                  .inner = inputs[by_key ? kQueryInput : kKeyInput].shape()[1],
                  .results = {{"brc", dtype}}};
  if (by_key) {
    call.operand_axes = {"bic", "brc", "brc", "bir", "",   "br", "br",
                         "br",  "",    "",    "bic", "bi", "bi", "bi"};
    call.results.push_back({"brc", dtype});
  } else {
    call.operand_axes = {"brc", "bic", "bic", "bri", "",   "br", "br",
                         "br",  "",    "",    "brc", "br", "br", "br"};
  }
  if (pass == AttentionPass::Forward) call.results.resize(3, {"br", compute_type(dtype)});
  return call_kernel(std::move(call), inputs);
}

}  // namespace

KernelSpec attention_spec(AttentionPass pass, DType dtype) {
  constexpr std::array kNames{"attention", "query gradient", "key gradients"};
  return {.family = "flash_attention",
          .name = kNames.at(static_cast<std::size_t>(pass)),
          .options = {static_cast<std::int64_t>(pass), static_cast<std::int64_t>(dtype)},
          .cost_axes = "brci",
          .cost_per_point = matmul_count(pass),
          .flops_per_point = 2 * matmul_count(pass)};
}

AttentionPass attention_pass(const KernelSpec& spec) {
  return static_cast<AttentionPass>(spec.options[0]);
}

DType attention_dtype(const KernelSpec& spec) { return static_cast<DType>(spec.options[1]); }

Tensors lower_attention(const Machine& machine, const Composite& composite, const Tensors& inputs) {
  if (!has_attention_kernels(machine, inputs)) return {};
  const auto& flash = static_cast<const FlashAttention&>(composite);
  if (flash.pass() == AttentionPass::AllGradients) return {};
  if (flash.settings().dropout > 0 || flash.pass() == AttentionPass::ScoreGradients) return {};
  return call_attention(flash.pass(), inputs);
}

LaunchKernel write_attention(const Request& request) {
  for (const DType dtype : {attention_dtype(request.groups[0].native), DType::Float32}) {
    if (can_attend_in_matrix_tiles(*request.machine, dtype))
      return attend_in_matrix_tiles(request, dtype);
  }
  return attend_in_registers(request);
}

// The gradients compute the scores twice more, which storing none has to pay for.
Fit judge_attention(const Machine& machine, const Composite& composite, const Tensors& inputs) {
  const Tensor& query = inputs[kQueryInput];
  const Profile::Attention& tuned = machine.profile.attention;
  const std::int64_t batches = query.length(0).estimate();
  const std::int64_t features = query.length(2).estimate();
  // Only rows run side by side, and the gradients take both the queries and the keys as rows.
  const std::int64_t rows =
      std::min(query.length(1).estimate(), inputs[kKeyInput].length(1).estimate());
  if (rows < tuned.fewest_rows ||
      batches * rows < std::int64_t{machine.capabilities.compute_units} * tuned.fewest_core_rows)
    return Fit::Slow;
  const bool has_matrix_units = has_tiles_for(machine, query.dtype()) && machine.has_matrix_units();
  if (has_matrix_units && !can_attend_in_matrix_tiles(machine, query.dtype())) return Fit::Lean;
  // Where the length varies, the scores of a short one must not outgrow all that a long one needs.
  const std::int64_t fewest_in_registers =
      query.length(1).is_symbolic() ? tuned.fewest_rows : tuned.fast_rows;
  const std::int64_t fewest_rows =
      has_matrix_units
          ? std::max(tuned.fast_rows_per_feature * features, tuned.fast_rows_with_matrix_units)
          : fewest_in_registers;
  const bool is_causal = static_cast<const FlashAttention&>(composite).settings().is_causal;
  const std::int64_t most_features =
      has_matrix_units ? tuned.most_fast_features_with_matrix_units : tuned.most_fast_features;
  return is_causal && features <= most_features && rows >= fewest_rows ? Fit::Fast : Fit::Lean;
}

}  // namespace winesap::gpu::kernels
