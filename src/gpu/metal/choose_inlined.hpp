/// Chooses the values that are printed where they are used instead of getting a name, so that the
/// MSL reads `v3 = fma(a.x, b.y, v3);` and not as five statements.
#pragma once

#include <vector>

#include "gpu/ir/kernel.hpp"

namespace winesap::gpu::metal {

/// A flag for each instruction. Such a value is printed once, and means the same at its use.
std::vector<bool> choose_inlined(const ir::Kernel& kernel);

}  // namespace winesap::gpu::metal
