/// Chooses between the templates of attention, and says where they beat matmuls and a softmax.
#include <algorithm>

#include "gpu/kernels/attention_block.hpp"
#include "gpu/kernels/templates.hpp"

namespace winesap::gpu::kernels {
namespace {

bool has_kernels(const Machine& machine, const compiler::AttentionSize& size) {
  constexpr std::int64_t kMostFeatures = 128;
  // Software drivers end a loop that runs much longer.
  const std::int64_t longest = machine.unrolls ? std::int64_t{1} << 30 : 1 << 13;
  return machine.allows(Variant::FusedAttention) && is_floating(size.dtype) &&
         size.dtype != DType::Float64 && size.features > 0 && size.features % 4 == 0 &&
         size.features <= kMostFeatures && std::max(size.queries, size.keys) <= longest &&
         can_attend_in_registers(machine, size.features);
}

}  // namespace

LaunchKernel write_attention(const Request& request) {
  for (const DType dtype : {compiler::attention_dtype(request.groups[0].native), DType::Float32}) {
    if (can_attend_in_matrix_tiles(*request.machine, feature_count(request.groups[0]), dtype))
      return attend_in_matrix_tiles(request, dtype);
  }
  return attend_in_registers(request);
}

// The gradients compute the scores twice more, which storing none has to pay for. The bounds are
// where the two ways took equally long on an H100.
compiler::Fit judge_attention(const Machine& machine, const compiler::AttentionSize& size) {
  using compiler::Fit;
  if (!has_kernels(machine, size)) return Fit::None;
  // Only rows run side by side, and the gradients take both the queries and the keys as rows.
  const std::int64_t rows = std::min(size.queries, size.keys);
  if (rows < 32 || size.batches * rows < std::int64_t{machine.capabilities.compute_units} * 48)
    return Fit::Slow;
  const bool has_matrix_units =
      has_tiles_for(machine, size.dtype) && machine.capabilities.tile_shape.depth >= 16;
  const std::int64_t fewest_rows =
      has_matrix_units ? std::max<std::int64_t>(8 * size.features, 256) : 128;
  return size.is_causal && size.features <= 64 && rows >= fewest_rows ? Fit::Fast : Fit::Lean;
}

}  // namespace winesap::gpu::kernels
