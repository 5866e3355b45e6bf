/// How a call names one of FlashAttention's kernels.
#pragma once

#include "graph/kernel_call.hpp"
#include "ops/composites/flash_attention.hpp"

namespace winesap::gpu::kernels {

/// The matmuls of rows x columns x inner that a pass amounts to. Each has an operand or a result in
/// the rows.
constexpr int matmul_count(AttentionPass pass) {
  return has_key_rows(pass) ? 4 : 2 + static_cast<int>(pass);
}

struct AttentionKernel {
  AttentionPass pass = AttentionPass::Forward;
  /// It holds the operands exactly, and probabilities may be rounded to it.
  DType dtype = DType::Float32;
  double dropout = 0;
  /// Results with features lie in memory as [batches / heads, rows, heads, features].
  std::int64_t heads = 1;
  /// Split-K: this many neighbouring batches of the call are parts of one, each with its share of
  /// the rows' reach. The forward results are then raw: the weighted sums, the row max, which is
  /// minus infinity where all is masked, and the row sum.
  std::int64_t parts = 1;
  /// Forward, with no dropout: the threads share out the keys, and not the queries.
  bool has_few_rows = false;
};

KernelSpec attention_spec(const AttentionKernel& kernel);
AttentionKernel attention_kernel(const KernelSpec& spec);

}  // namespace winesap::gpu::kernels
