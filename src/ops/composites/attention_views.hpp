/// What the views before attention's operands tell of the model that made them.
#pragma once

#include "winesap/tensor.hpp"

namespace winesap {

/// Whether [..., heads, length, features] comes from a tensor with the heads inside the length, as
/// a projection gives them. The results are then wanted that way too.
bool has_transposed_heads(const Tensor& x);

/// How many neighbouring heads of [..., heads, length, features] are known to be copies of one.
Size head_repeats(const Tensor& x);

}  // namespace winesap
