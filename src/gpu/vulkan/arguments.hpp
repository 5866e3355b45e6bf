/// Where a kernel's arguments lie. The SPIR-V writer and the driver both follow this.
#pragma once

#include <cstdint>

#include "gpu/ir/kernel.hpp"

namespace winesap::gpu::vulkan {

/// A 64-bit address for each buffer, then the parameters, then the dispatch's first threadgroup.
struct ArgumentLayout {
  std::uint32_t buffer_count = 0;
  std::uint32_t parameter_count = 0;

  static constexpr std::uint32_t address_offset_bytes(std::uint32_t buffer) { return 8 * buffer; }
  constexpr std::uint32_t parameter_offset_bytes(std::uint32_t parameter) const {
    return address_offset_bytes(buffer_count) + (4 * parameter);
  }
  constexpr std::uint32_t first_group_offset_bytes() const {
    return parameter_offset_bytes(parameter_count);
  }
  constexpr std::uint32_t size_bytes() const { return first_group_offset_bytes() + 4; }

  /// Arguments that overflow the push constants go in a uniform buffer at set 0, binding 0, which
  /// GPUs read through the same constant cache.
  constexpr bool needs_table(std::uint32_t push_constant_bytes) const {
    return size_bytes() > push_constant_bytes;
  }
};

constexpr std::uint32_t kMaxArgumentBytes = 4096;
static_assert(ArgumentLayout{ir::kMaxBuffers, ir::kMaxParameters}.size_bytes() <=
              kMaxArgumentBytes);

inline ArgumentLayout argument_layout(const ir::Kernel& kernel) {
  return {static_cast<std::uint32_t>(kernel.buffers.size()), kernel.parameter_count};
}

}  // namespace winesap::gpu::vulkan
