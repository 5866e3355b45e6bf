#include "gpu/vulkan/buffer.hpp"

#include <algorithm>
#include <vector>

#include "winesap/error.hpp"

namespace winesap::gpu::vulkan {
namespace {

constexpr VkMemoryPropertyFlags kOnDevice = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
constexpr VkMemoryPropertyFlags kMappable =
    VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
constexpr VkMemoryPropertyFlags kReadable = kMappable | VK_MEMORY_PROPERTY_HOST_CACHED_BIT;

/// Vulkan lists the types so that the first match is the plainest and fastest one.
std::uint32_t first_memory_type(const VkPhysicalDeviceMemoryProperties& memory,
                                std::uint32_t allowed_types, VkMemoryPropertyFlags wanted) {
  for (std::uint32_t type = 0; type < memory.memoryTypeCount; ++type) {
    const bool allowed = ((allowed_types >> type) & 1U) != 0;
    if (allowed && (memory.memoryTypes[type].propertyFlags & wanted) == wanted) return type;
  }
  return UINT32_MAX;
}

VkBufferCreateInfo buffer_info(std::uint64_t size_bytes, Placement placement) {
  auto info = make<VkBufferCreateInfo>(VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO);
  info.size = std::max<std::uint64_t>(size_bytes, 64);
  info.usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
  if (placement == Placement::Table) {
    info.usage = VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT;
  } else if (placement != Placement::Staging) {
    info.usage |= VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
  }
  return info;
}

}  // namespace

// A tensor never spills from a discrete GPU into host memory, where it would crawl. An integrated
// GPU may call only a small part of the host's memory its own.
std::vector<VkMemoryPropertyFlags> acceptable_properties(Placement placement) {
  switch (placement) {
    case Placement::Device: return {kOnDevice};
    case Placement::Unified: return {kOnDevice | kReadable, kOnDevice, kReadable};
    case Placement::Staging: return {kReadable, kMappable};
    case Placement::Table: return {kOnDevice | kMappable, kMappable};
  }
  return {};
}

Buffer::Buffer(const std::shared_ptr<Context>& context, std::uint64_t size_bytes,
               Placement placement)
    : size_bytes_(size_bytes),
      buffer_(context, context->api().vkCreateBuffer, context->api().vkDestroyBuffer,
              buffer_info(size_bytes, placement), "create a buffer") {
  const DeviceFunctions& api = context->api();
  const bool has_address = placement == Placement::Device || placement == Placement::Unified;
  VkMemoryRequirements needs = {};
  api.vkGetBufferMemoryRequirements(context->device(), handle(), &needs);
  auto flags = make<VkMemoryAllocateFlagsInfo>(VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO);
  flags.flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT;
  auto info = make<VkMemoryAllocateInfo>(VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO);
  info.pNext = has_address ? &flags : nullptr;
  info.allocationSize = needs.size;

  bool maps = false;
  for (const VkMemoryPropertyFlags wanted : acceptable_properties(placement)) {
    info.memoryTypeIndex =
        first_memory_type(context->physical().memory, needs.memoryTypeBits, wanted);
    if (info.memoryTypeIndex == UINT32_MAX) continue;
    try {
      memory_ = std::make_unique<Owned<VkDeviceMemory>>(context, api.vkAllocateMemory,
                                                        api.vkFreeMemory, info, "allocate memory");
    } catch (const MemoryError&) {
      continue;
    }
    maps = (wanted & kMappable) != 0;
    break;
  }
  if (!memory_) check(VK_ERROR_OUT_OF_DEVICE_MEMORY, "allocate memory");

  check(api.vkBindBufferMemory(context->device(), handle(), memory_->get(), 0), "bind memory");
  if (maps) {
    void* start = nullptr;
    check(api.vkMapMemory(context->device(), memory_->get(), 0, VK_WHOLE_SIZE, 0, &start),
          "map memory");
    mapped_ = static_cast<std::byte*>(start);
  }
  if (has_address) {
    auto query = make<VkBufferDeviceAddressInfo>(VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO);
    query.buffer = handle();
    address_ = api.vkGetBufferDeviceAddress(context->device(), &query);
  }
}

}  // namespace winesap::gpu::vulkan
