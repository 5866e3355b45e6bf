/// Drops what no store or barrier depends on: values, variables, and whole branches and loops.
#pragma once

#include "gpu/ir/kernel.hpp"

namespace winesap::gpu::ir {

/// Constants, parameters and the two ids, which do not depend on where they stand.
constexpr bool is_leaf(Opcode opcode) { return opcode <= Opcode::ThreadId; }

/// Also moves the leaves to the front, where every scope sees them. Nesting must be balanced.
Kernel remove_dead_code(Kernel kernel);

}  // namespace winesap::gpu::ir
