/// Sums of products in Einstein's notation.
#pragma once

#include <string_view>

#include "winesap/tensor.hpp"

namespace winesap {

/// NumPy's einsum, with "..." and implicit outputs. Operands are multiplied from left to right,
/// each pair as one batched matmul.
///
///     einsum("bhqd,bhkd->bhqk", {queries, keys});
Tensor einsum(std::string_view equation, const Tensors& operands);

}  // namespace winesap
