/// Rewrites a kernel for a GPU that has no 64-bit integers, as most Intel Macs' do not.
#pragma once

#include "gpu/ir/kernel.hpp"

namespace winesap::gpu::ir {

/// Each 64-bit integer becomes two u32, in memory too, where the bytes stay the same. The result
/// holds while buffers are smaller than 4 GiB and no loop runs 2^32 times.
Kernel split_wide_integers(const Kernel& kernel);

}  // namespace winesap::gpu::ir
