/// Calls FlashAttention's kernels, chooses between their templates, and says where they beat
/// matmuls and a softmax.
#include "gpu/kernels/attention.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <optional>
#include <utility>

#include "gpu/kernels/attention_block.hpp"
#include "graph/scalar.hpp"
#include "graph/shape.hpp"
#include "ops/common.hpp"
#include "winesap/ops.hpp"

namespace winesap::gpu::kernels {
namespace {

constexpr std::array kFeatureInputs{kQueryInput, kKeyInput, kValueInput, kGradientInput};

Size row_count(AttentionPass pass, const Tensors& inputs) {
  return inputs[has_key_rows(pass) ? kKeyInput : kQueryInput].length(1);
}

Size inner_count(AttentionPass pass, const Tensors& inputs) {
  return inputs[has_key_rows(pass) ? kQueryInput : kKeyInput].length(1);
}

/// The dtype of the matrix tiles that serve operands of `dtype`, if any do.
std::optional<DType> attention_tile_dtype(const Machine& machine, DType dtype) {
  for (const DType tile : {dtype, DType::Float32}) {
    if (can_attend_in_matrix_tiles(machine, tile)) return tile;
  }
  return std::nullopt;
}

bool has_attention_kernels(const Machine& machine, const Tensors& inputs) {
  constexpr std::int64_t kMostFeatures = 256;
  // Software drivers end a loop that runs much longer.
  const std::int64_t longest = machine.unrolls ? std::int64_t{1} << 30 : 1 << 13;
  const Tensor& query = inputs[kQueryInput];
  const Size features = query.length(2);
  return machine.allows(Variant::FusedAttention) && is_floating(query.dtype()) &&
         query.dtype() != DType::Float64 && query.length(1).upper_bound() <= longest &&
         inputs[kKeyInput].length(1).upper_bound() <= longest && features > 0 &&
         features <= kMostFeatures &&
         (attention_tile_dtype(machine, query.dtype()) ||
          can_attend_in_registers(machine, features));
}

bool has_few_rows(const Machine& machine, const FlashAttention& flash, const Tensors& inputs) {
  return flash.pass() == AttentionPass::Forward && flash.settings().dropout == 0 &&
         inputs[kQueryInput].length(1).estimate() <= machine.profile.attention.few_rows;
}

/// Only rows run side by side, so where those are too few for the GPU, the other side is split.
std::int64_t count_parts(const Machine& machine, const AttentionKernel& kernel,
                         const Tensors& inputs) {
  if (kernel.pass == AttentionPass::ScoreGradients) return 1;
  const Profile::Attention& tuned = machine.profile.attention;
  const std::int64_t rows = row_count(kernel.pass, inputs).estimate();
  const std::int64_t group_rows = kernel.has_few_rows ? tuned.few_thread_rows : tuned.split_rows;
  const std::int64_t groups =
      inputs[kQueryInput].length(0).estimate() * divide_up(rows, group_rows);
  const std::int64_t wanted =
      machine.capabilities.compute_units * tuned.split_groups / std::max<std::int64_t>(groups, 1);
  const std::int64_t most = inner_count(kernel.pass, inputs).estimate() / tuned.shortest_part;
  return std::bit_floor(
      static_cast<std::uint64_t>(std::max<std::int64_t>(std::min(wanted, most), 1)));
}

/// Each batch becomes `parts` of them, which differ only in the rows' reach.
Tensors split_reach(Tensors inputs, Size inner, std::int64_t parts) {
  // No stage then belongs to two parts.
  constexpr std::int64_t kAlignment = 64;
  for (Tensor& input : inputs) {
    if (input.ndim() == 0) continue;
    const Tensor single = expand_dims(input, 1);
    input = broadcast_to(single, with_length(single.shape(), 1, parts));
  }
  const Tensor length = size_as_tensor(divide_up(inner, Size(parts * kAlignment)) * kAlignment,
                                       DType::Int32, inputs[0].device());
  const Tensor start = positions_along(inputs[kFirstInput], 1, DType::Int32) * length;
  inputs[kFirstInput] = maximum(inputs[kFirstInput], start);
  inputs[kEndInput] = minimum(inputs[kEndInput], start + length);
  for (Tensor& input : inputs) {
    if (input.ndim() == 0) continue;
    const Shape rest(input.shape().begin() + 1, input.shape().end());
    input = reshape(input, with_length(rest, 0, input.length(0) * parts));
  }
  return inputs;
}

/// The results of the whole, from those of the parts.
Tensors join_parts(Tensors results, const AttentionKernel& kernel) {
  const Shape sums = results[0].shape();
  const Shape shape{sums[0] / kernel.parts, kernel.parts, sums[1], sums[2]};
  for (Tensor& result : results) {
    result = reshape(result, with_length(shape, 3, result.ndim() == 3 ? sums[2] : Size(1)));
    // The statistics are taken again for each feature, so that all is one fused reduction.
    result = broadcast_to(result, shape);
  }
  if (kernel.pass != AttentionPass::Forward) {
    for (Tensor& result : results) result = astype(sum(result, {1}), kernel.dtype);
    return results;
  }
  const Tensor largest = max(results[1], {1}, true);
  const Tensor row_max = where(equal(largest, -HUGE_VAL), 0, largest);
  const Tensor weights = exp(results[1] - row_max);
  const Tensor row_sum = sum(weights * results[2], {1});
  const Tensor inverse = where(equal(row_sum, 0), 0, 1 / row_sum);
  const auto of_row = [&](const Tensor& x) {
    return reshape(slice(x, -1, 0, 1), {shape[0], shape[2]});
  };
  return {astype(sum(weights * results[0], {1}) * inverse, kernel.dtype), of_row(row_max),
          of_row(inverse)};
}

/// [batches, rows, features], as a view of a result that has the heads inside the rows.
Tensor with_heads_outside(const Tensor& result, std::int64_t heads) {
  const Shape& shape = result.shape();
  const Tensor stored = reshape(result, {shape[0] / heads, shape[1], heads, shape[2]});
  return reshape(moveaxis(stored, 2, 1), shape);
}

Tensors call_attention(const Machine& machine, const AttentionKernel& kernel,
                       const Tensors& inputs) {
  const DType dtype = kernel.parts > 1 ? DType::Float32 : kernel.dtype;
  KernelCall call{.spec = attention_spec(kernel),
                  .batches = inputs[kQueryInput].length(0),
                  .rows = row_count(kernel.pass, inputs),
                  .columns = inputs[kQueryInput].length(2),
                  .inner = inner_count(kernel.pass, inputs),
                  .results = {{"brc", dtype}}};
  if (has_key_rows(kernel.pass)) {
    call.operand_axes = {"bic", "brc", "brc", "bir", "",   "br", "br",
                         "br",  "",    "",    "bic", "bi", "bi", "bi"};
    call.results.push_back({"brc", dtype});
  } else {
    call.operand_axes = {"brc", "bic", "bic", "bri", "",   "br", "br",
                         "br",  "",    "",    "brc", "br", "br", "br"};
  }
  if (kernel.pass == AttentionPass::Forward) call.results.resize(3, {"br", DType::Float32});
  // A thread has neighbouring queries in matrix tiles, and neighbouring keys in registers.
  const bool is_by_key = attention_tile_dtype(machine, kernel.dtype).has_value();
  if (kernel.pass == AttentionPass::ScoreGradients)
    call.results.push_back({is_by_key ? "bri" : "bir", dtype});
  Tensors results = call_kernel(std::move(call), inputs);
  if (kernel.pass == AttentionPass::ScoreGradients && is_by_key)
    results[2] = matrix_transpose(results[2]);
  return results;
}

}  // namespace

KernelSpec attention_spec(const AttentionKernel& kernel) {
  constexpr std::array kNames{"attention", "query gradient", "key gradients", "score gradients"};
  const int matmuls = matmul_count(kernel.pass);
  return {
      .family = "flash_attention",
      .name = kNames.at(static_cast<std::size_t>(kernel.pass)),
      .options = {static_cast<std::int64_t>(kernel.pass), static_cast<std::int64_t>(kernel.dtype),
                  std::bit_cast<std::int64_t>(kernel.dropout), kernel.heads, kernel.parts,
                  kernel.has_few_rows ? 1 : 0},
      .cost_axes = "brci",
      .cost_per_point = matmuls,
      .flops_per_point = 2 * matmuls};
}

AttentionKernel attention_kernel(const KernelSpec& spec) {
  const std::vector<std::int64_t>& options = spec.options;
  return {static_cast<AttentionPass>(options[0]),
          static_cast<DType>(options[1]),
          std::bit_cast<double>(options[2]),
          options[3],
          options[4],
          options[5] != 0};
}

Tensors lower_attention(const Machine& machine, const Composite& composite, const Tensors& inputs) {
  if (!has_attention_kernels(machine, inputs)) return {};
  const auto& flash = static_cast<const FlashAttention&>(composite);
  if (flash.pass() == AttentionPass::AllGradients) return {};
  AttentionKernel kernel{.pass = flash.pass(),
                         .dtype = inputs[kQueryInput].dtype(),
                         .dropout = flash.settings().dropout,
                         .has_few_rows = has_few_rows(machine, flash, inputs)};
  kernel.parts = count_parts(machine, kernel, inputs);
  if (kernel.parts == 1 && is_known_multiple(inputs[kQueryInput].length(0), flash.settings().heads))
    kernel.heads = flash.settings().heads;

  // The features are pinned, as they decide how many registers a kernel takes.
  const std::int64_t features = inputs[kQueryInput].length(2);
  Tensors operands = inputs;
  for (const AttentionInput input : kFeatureInputs) {
    if (input < operands.size())
      operands[input] = pad_features(operands[input], round_up<std::int64_t>(features, 4));
  }
  if (kernel.parts > 1)
    operands = split_reach(operands, inner_count(kernel.pass, inputs), kernel.parts);
  Tensors results = call_attention(machine, kernel, operands);
  if (kernel.parts > 1) results = join_parts(results, kernel);
  for (Tensor& result : std::span(results).first(has_key_rows(kernel.pass) ? 2 : 1)) {
    if (kernel.heads > 1) result = with_heads_outside(result, kernel.heads);
    result = first_features(result, features);
  }
  return results;
}

LaunchKernel write_attention(const Request& request) {
  const AttentionKernel kernel = attention_kernel(request.groups[0].native);
  if (kernel.has_few_rows) return attend_with_few_rows(request);
  const std::optional<DType> tile = attention_tile_dtype(*request.machine, kernel.dtype);
  return tile ? attend_in_matrix_tiles(request, *tile) : attend_in_registers(request);
}

Fit judge_attention(const Machine& machine, const Composite& composite, const Tensors& inputs) {
  const auto& flash = static_cast<const FlashAttention&>(composite);
  const Profile::Attention& tuned = machine.profile.attention;
  const Tensor& query = inputs[kQueryInput];
  const bool has_matrix_units = has_tiles_for(machine, query.dtype()) && machine.has_matrix_units();
  if (flash.pass() == AttentionPass::ScoreGradients) {
    // This pass cannot be split, and the matmul after it skips nothing that the causal rule hides.
    const bool pays = tuned.stores_score_gradients && !has_matrix_units &&
                      !flash.settings().is_causal &&
                      count_parts(machine, {AttentionPass::KeyValueGradients}, inputs) == 1;
    return pays ? Fit::Fast : Fit::Lean;
  }
  const std::int64_t keys = inputs[kKeyInput].length(1).estimate();
  if (has_few_rows(machine, flash, inputs)) return keys < tuned.fewest_keys ? Fit::Slow : Fit::Fast;
  if (std::min(query.length(1).estimate(), keys) < tuned.fewest_rows) return Fit::Slow;
  if (has_matrix_units && !can_attend_in_matrix_tiles(machine, query.dtype())) return Fit::Lean;
  const bool has_tiles = attention_tile_dtype(machine, query.dtype()).has_value();
  return has_tiles || query.length(2).estimate() <= tuned.most_fast_features ? Fit::Fast
                                                                             : Fit::Lean;
}

}  // namespace winesap::gpu::kernels
