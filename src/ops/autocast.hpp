/// The conversions that an AutocastScope asks of ops.
#pragma once

#include "winesap/ops/autocast.hpp"
#include "winesap/tensor.hpp"

namespace winesap {

/// An operand or the bias of a product, in the dtype that products now take.
Tensor autocast_narrow(const Tensor& x);
/// An operand of a loss: float32 in place of a 16-bit float.
Tensor autocast_wide(const Tensor& x);

}  // namespace winesap
