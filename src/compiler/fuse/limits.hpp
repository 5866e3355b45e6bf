/// Whether a group is within the limits of one kernel.
#pragma once

#include "compiler/device_costs.hpp"
#include "compiler/ir/group.hpp"

namespace winesap::compiler {

bool fits_one_kernel(const KernelLimits& limits, const Group& group);

}  // namespace winesap::compiler
