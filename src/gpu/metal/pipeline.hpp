/// Compiles kernels. macOS keeps its own cache of what it has compiled, on disk and by source.
#pragma once

#include <memory>
#include <vector>

#include "gpu/metal/binding.hpp"
#include "gpu/metal/gpu.hpp"

namespace winesap::gpu::metal {

struct PipelineState final : Pipeline {
  Reference state;
  Binding binding = Binding::Slots;
  std::vector<ir::BufferDeclaration> buffers;
  std::uint32_t parameter_count = 0;
  std::uint32_t group_threads = 1;
};

/// Throws DeviceError if Metal refuses the kernel, or cannot run it as the IR promises.
std::unique_ptr<PipelineState> compile_pipeline(const Gpu& gpu, const ir::Kernel& kernel);

}  // namespace winesap::gpu::metal
