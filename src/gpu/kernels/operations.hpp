/// The elementwise primitives, as graph/op.hpp defines them, in kernel IR.
#pragma once

#include <vector>

#include "gpu/ir/builder.hpp"
#include "graph/op.hpp"

namespace winesap::gpu::kernels {

/// `type` is that of the result.
ir::Value apply_primitive(Op op, ir::Type type, const std::vector<ir::Value>& operands);

}  // namespace winesap::gpu::kernels
