/// How a call names one of FlashAttention's kernels.
#pragma once

#include "graph/kernel_call.hpp"
#include "ops/composites/flash_attention.hpp"

namespace winesap::gpu::kernels {

/// The matmuls of rows x columns x inner that a pass amounts to.
constexpr int matmul_count(AttentionPass pass) { return 2 + static_cast<int>(pass); }

/// `dtype` holds the operands exactly, and probabilities may be rounded to it.
KernelSpec attention_spec(AttentionPass pass, DType dtype);
AttentionPass attention_pass(const KernelSpec& spec);
DType attention_dtype(const KernelSpec& spec);

}  // namespace winesap::gpu::kernels
