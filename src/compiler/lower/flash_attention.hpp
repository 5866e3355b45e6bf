/// The calls of FlashAttention's kernels, which keep no score in memory.
#pragma once

#include <cstdint>

#include "graph/kernel_call.hpp"

namespace winesap::compiler {

/// A pass gives each of its rows to some threads, which loop over the inner axis. The columns are
/// the features.
enum class AttentionPass : std::uint8_t {
  /// The rows are queries. Gives the output, the row max, and one over the row sum.
  Forward,
  /// The rows are queries. Gives their gradient.
  QueryGradient,
  /// The rows are keys. Gives the gradients of the keys and of the values.
  KeyValueGradients,
};

/// The matmuls of rows x columns x inner that a pass amounts to.
constexpr int matmul_count(AttentionPass pass) { return 2 + static_cast<int>(pass); }

/// `inputs` are in the order of `AttentionInput`.
Tensors flash_attention(AttentionPass pass, const Tensors& inputs);

/// `dtype` holds the operands exactly, and probabilities may be rounded to it.
KernelSpec attention_spec(AttentionPass pass, DType dtype);
AttentionPass attention_pass(const KernelSpec& spec);
DType attention_dtype(const KernelSpec& spec);

}  // namespace winesap::compiler
