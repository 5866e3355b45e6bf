/// The elementwise primitives, as graph/op.hpp defines them, in kernel IR.
#pragma once

#include <array>
#include <vector>

#include "gpu/ir/builder.hpp"
#include "graph/op.hpp"

namespace winesap::gpu::kernels {

/// What Op::RandomBits gives at the four positions from `4 * counter` on. All three are u64.
std::array<ir::Value, 4> philox_words(ir::Value seed, ir::Value stream, ir::Value counter);

/// `type` is that of the result.
ir::Value apply_primitive(Op op, ir::Type type, const std::vector<ir::Value>& operands);

}  // namespace winesap::gpu::kernels
