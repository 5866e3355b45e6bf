/// The uniform buffer that carries arguments too large for push constants.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "gpu/support/ring_allocator.hpp"
#include "gpu/vulkan/buffer.hpp"
#include "gpu/vulkan/pipelines.hpp"
#include "gpu/vulkan/queue.hpp"

namespace winesap::gpu::vulkan {

class ArgumentTable {
 public:
  ArgumentTable(const std::shared_ptr<Context>& context, const PipelineCompiler& compiler);

  /// Copies `arguments` into the table and binds them for the next dispatch. If the table is full,
  /// this submits and waits, so it comes before anything else that is recorded for that dispatch.
  void bind(std::span<const std::byte> arguments, Queue& queue);

 private:
  const DeviceFunctions& api_;
  VkPipelineLayout layout_;
  RingAllocator ring_;
  Buffer buffer_;
  Owned<VkDescriptorPool> pool_;
  VkDescriptorSet set_ = VK_NULL_HANDLE;
};

}  // namespace winesap::gpu::vulkan
