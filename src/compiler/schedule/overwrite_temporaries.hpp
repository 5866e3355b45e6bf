/// Stores over values that are dead, so that a chain of large tensors takes the memory of one.
#pragma once

#include "compiler/device_costs.hpp"
#include "compiler/ir/program.hpp"

namespace winesap::compiler {

/// Whether `group` can store `fresh` over `old` without spoiling its own loads.
bool can_overwrite(const Group& group, BufferId fresh, BufferId old);

/// Where a group is the last to read a temporary, and stores an output or a large temporary point
/// by point, the two become one buffer. So a gradient is made where its clipped value will lie.
void overwrite_temporaries(Program& program, const DeviceCosts& device);

/// The reverse: no temporary and no output is stored twice. The memory must then be planned again.
Program with_single_stores(Program program);

}  // namespace winesap::compiler
