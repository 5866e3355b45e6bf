/// One allocation with a buffer over all of it, and the choice of its memory type.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "gpu/driver.hpp"
#include "gpu/vulkan/context.hpp"

namespace winesap::gpu::vulkan {

enum class Placement : std::uint8_t {
  Device,   ///< The GPU's own memory, which the host does not touch.
  Unified,  ///< The same or else the host's, and mapped if the host can read it at full speed.
  Staging,  ///< The host's memory, mapped.
  Table,    ///< Mapped for the host to write, and on the GPU if possible.
};

/// What a type of memory must offer to serve a placement, in order of preference.
std::vector<VkMemoryPropertyFlags> acceptable_properties(Placement placement);

class Buffer final : public Memory {
 public:
  Buffer(const std::shared_ptr<Context>& context, std::uint64_t size_bytes, Placement placement);

  VkBuffer handle() const { return buffer_.get(); }
  VkDeviceAddress address() const { return address_; }
  std::uint64_t size_bytes() const { return size_bytes_; }
  std::byte* mapped() const override { return mapped_; }

  std::uint64_t last_use() const { return buffer_.last_use(); }
  void mark_used(std::uint64_t serial) const {
    buffer_.mark_used(serial);
    memory_->mark_used(serial);
  }

 private:
  std::uint64_t size_bytes_;
  std::unique_ptr<Owned<VkDeviceMemory>> memory_;
  Owned<VkBuffer> buffer_;
  VkDeviceAddress address_ = 0;
  std::byte* mapped_ = nullptr;
};

}  // namespace winesap::gpu::vulkan
