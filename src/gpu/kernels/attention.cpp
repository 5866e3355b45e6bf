/// Chooses between the templates of attention, and says where they beat products and a softmax.
#include <algorithm>

#include "gpu/kernels/attention_walk.hpp"
#include "gpu/kernels/templates.hpp"

namespace winesap::gpu::kernels {
namespace {

/// The 16-bit dtype that holds all the operands exactly, or else float32.
DType operand_dtype(const Request& request) {
  const compiler::Group& group = request.groups[0];
  const auto dtype_of = [&](compiler::ExpressionId id) {
    const compiler::Expression& operand = group.expressions[id];
    const bool is_load = operand.kind == compiler::Expression::Kind::Load;
    return is_load ? request.buffers[operand.buffer].dtype : DType::Float32;
  };
  const compiler::Attention& attention = group.attention;
  const DType dtype = dtype_of(attention.own[0]);
  for (const compiler::ExpressionId id :
       {attention.own[1], attention.others[0], attention.others[1]}) {
    if (id >= 0 && dtype_of(id) != dtype) return DType::Float32;
  }
  return dtype;
}

}  // namespace

LaunchKernel write_attention(const Request& request) {
  for (const DType dtype : {operand_dtype(request), DType::Float32}) {
    if (can_attend_in_matrix_tiles(*request.machine, request.groups[0].columns, dtype))
      return attend_in_matrix_tiles(request, dtype);
  }
  return attend_in_registers(request);
}

compiler::Fit judge_attention(const Machine& machine, const compiler::ProductSize& size) {
  constexpr std::int64_t kMostFeatures = 128;
  // Software drivers end a loop that runs much longer.
  const std::int64_t longest = machine.unrolls ? std::int64_t{1} << 30 : 1 << 13;
  if (!machine.allows(Variant::FusedAttention) || !is_floating(size.dtype) ||
      size.dtype == DType::Float64 || size.columns % 4 != 0 || size.columns == 0 ||
      size.columns > kMostFeatures || std::max(size.rows, size.inner) > longest ||
      !can_attend_in_registers(machine, size.columns)) {
    return compiler::Fit::None;
  }
  // Only rows run side by side, and the gradients take both the queries and the keys as rows.
  constexpr std::int64_t kFewestRows = 32;
  const std::int64_t rows = std::min(size.rows, size.inner);
  const bool fills_device =
      size.batches * rows >= std::int64_t{machine.capabilities.compute_units} * 64;
  // A GPU with float32 tiles is Apple's, whose threads have too few registers for more features.
  const bool has_registers = size.columns <= 64 || !has_tiles_for(machine, DType::Float32);
  return rows >= kFewestRows && fills_device && has_registers ? compiler::Fit::Fast
                                                              : compiler::Fit::Slow;
}

}  // namespace winesap::gpu::kernels
