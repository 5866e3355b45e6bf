/// Functions of float32, written in kernel IR.
///
/// Metal lacks several of them, and Vulkan promises little about the rest: its sine may be off by
/// 5e-4, and its logarithm has no relative accuracy near 1. These are within a few units in the
/// last place on both, and follow C on NaN, infinities and overflow.
#pragma once

#include "gpu/ir/builder.hpp"

namespace winesap::gpu::kernels::maths {

/// Exact where the quotient is, so that 6 / 3 is not 1.9999999.
ir::Value divide(ir::Value a, ir::Value b);
/// Always exact, which neither SPIR-V's remainder nor Metal's is.
ir::Value fmod(ir::Value a, ir::Value b);
ir::Value exp(ir::Value x);
ir::Value expm1(ir::Value x);
ir::Value log(ir::Value x);
ir::Value log1p(ir::Value x);
ir::Value pow(ir::Value base, ir::Value exponent);
ir::Value tanh(ir::Value x);
ir::Value erf(ir::Value x);
/// The error of these two is absolute, for any finite angle.
ir::Value sin(ir::Value x);
ir::Value cos(ir::Value x);

}  // namespace winesap::gpu::kernels::maths
