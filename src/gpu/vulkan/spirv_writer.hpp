/// Prints a kernel as SPIR-V for Vulkan 1.2, with its buffers reached by device address.
#pragma once

#include <cstdint>
#include <vector>

#include "gpu/ir/kernel.hpp"

namespace winesap::gpu::vulkan {

/// What the code may rely on.
struct SpirvTarget {
  std::uint32_t push_constant_bytes = 128;
  /// Whether the device can be told to keep NaN, infinities and signed zeros.
  bool preserves_special_floats = false;
};

/// The kernel must be valid. The entry point is "main".
std::vector<std::uint32_t> write_spirv(const ir::Kernel& kernel, const SpirvTarget& target);

}  // namespace winesap::gpu::vulkan
