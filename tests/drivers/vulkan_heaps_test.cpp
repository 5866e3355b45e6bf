/// Which heaps count towards a Vulkan device's budget, on layouts of memory that lavapipe lacks.
#include <gtest/gtest.h>

#include "gpu/vulkan/physical_device.hpp"

namespace winesap::gpu::vulkan {
namespace {

constexpr VkMemoryPropertyFlags kUncached =
    VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;

/// Heap 0 is the GPU's own, and heap 1 the host's.
VkPhysicalDeviceMemoryProperties two_heaps(VkMemoryPropertyFlags of_host) {
  VkPhysicalDeviceMemoryProperties memory = {};
  memory.memoryHeapCount = memory.memoryTypeCount = 2;
  memory.memoryTypes[0] = {VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, 0};
  memory.memoryTypes[1] = {of_host, 1};
  return memory;
}

TEST(VulkanHeaps, CountOnlyWhereTensorsCanLie) {
  const auto cached = two_heaps(kUncached | VK_MEMORY_PROPERTY_HOST_CACHED_BIT);
  EXPECT_EQ(find_tensor_heaps(cached, true), 0b11U);
  EXPECT_EQ(find_tensor_heaps(cached, false), 0b01U);
  EXPECT_EQ(find_tensor_heaps(two_heaps(kUncached), true), 0b01U);
}

}  // namespace
}  // namespace winesap::gpu::vulkan
