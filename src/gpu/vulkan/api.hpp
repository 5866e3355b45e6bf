/// The Vulkan functions that the driver calls, found at run time, and their errors.
#pragma once

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#define WINESAP_VULKAN_INSTANCE_FUNCTIONS(X)  \
  X(vkEnumeratePhysicalDevices)               \
  X(vkEnumerateDeviceExtensionProperties)     \
  X(vkGetPhysicalDeviceProperties)            \
  X(vkGetPhysicalDeviceProperties2)           \
  X(vkGetPhysicalDeviceFeatures2)             \
  X(vkGetPhysicalDeviceMemoryProperties)      \
  X(vkGetPhysicalDeviceMemoryProperties2)     \
  X(vkGetPhysicalDeviceQueueFamilyProperties) \
  X(vkCreateDevice)                           \
  X(vkGetDeviceProcAddr)

#define WINESAP_VULKAN_DEVICE_FUNCTIONS(X) \
  X(vkAllocateCommandBuffers)              \
  X(vkAllocateDescriptorSets)              \
  X(vkAllocateMemory)                      \
  X(vkBeginCommandBuffer)                  \
  X(vkBindBufferMemory)                    \
  X(vkCmdBindDescriptorSets)               \
  X(vkCmdBindPipeline)                     \
  X(vkCmdCopyBuffer)                       \
  X(vkCmdDispatch)                         \
  X(vkCmdPipelineBarrier)                  \
  X(vkCmdPushConstants)                    \
  X(vkCmdResetQueryPool)                   \
  X(vkCmdUpdateBuffer)                     \
  X(vkCmdWriteTimestamp)                   \
  X(vkCreateBuffer)                        \
  X(vkCreateCommandPool)                   \
  X(vkCreateComputePipelines)              \
  X(vkCreateDescriptorPool)                \
  X(vkCreateDescriptorSetLayout)           \
  X(vkCreateFence)                         \
  X(vkCreatePipelineCache)                 \
  X(vkCreatePipelineLayout)                \
  X(vkCreateQueryPool)                     \
  X(vkCreateShaderModule)                  \
  X(vkDestroyBuffer)                       \
  X(vkDestroyCommandPool)                  \
  X(vkDestroyDescriptorPool)               \
  X(vkDestroyDescriptorSetLayout)          \
  X(vkDestroyDevice)                       \
  X(vkDestroyFence)                        \
  X(vkDestroyPipeline)                     \
  X(vkDestroyPipelineCache)                \
  X(vkDestroyPipelineLayout)               \
  X(vkDestroyQueryPool)                    \
  X(vkDestroyShaderModule)                 \
  X(vkEndCommandBuffer)                    \
  X(vkFreeMemory)                          \
  X(vkGetBufferDeviceAddress)              \
  X(vkGetBufferMemoryRequirements)         \
  X(vkGetDeviceQueue)                      \
  X(vkGetFenceStatus)                      \
  X(vkGetPipelineCacheData)                \
  X(vkGetQueryPoolResults)                 \
  X(vkMapMemory)                           \
  X(vkQueueSubmit)                         \
  X(vkQueueWaitIdle)                       \
  X(vkResetCommandPool)                    \
  X(vkResetFences)                         \
  X(vkUpdateDescriptorSets)                \
  X(vkWaitForFences)

namespace winesap::gpu::vulkan {

#define WINESAP_DECLARE_FUNCTION(name) PFN_##name name = nullptr;
struct InstanceFunctions {
  WINESAP_VULKAN_INSTANCE_FUNCTIONS(WINESAP_DECLARE_FUNCTION)
  /// vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR, or null.
  PFN_vkVoidFunction list_matrices = nullptr;
};

/// These lead straight into the GPU's driver, past the loader.
struct DeviceFunctions {
  WINESAP_VULKAN_DEVICE_FUNCTIONS(WINESAP_DECLARE_FUNCTION)
};
#undef WINESAP_DECLARE_FUNCTION

/// These throw DeviceError if a function is missing.
InstanceFunctions load_functions(PFN_vkGetInstanceProcAddr find, VkInstance owner);
DeviceFunctions load_functions(PFN_vkGetDeviceProcAddr find, VkDevice owner);

std::string describe(VkResult result);
/// Throws MemoryError or DeviceError for a failure. `action` completes "Vulkan could not ...".
void check(VkResult result, std::string_view action);

/// A structure that is all zeros but for its type.
template <class Structure>
Structure make(VkStructureType type) {
  Structure structure{};
  structure.sType = type;
  return structure;
}

/// Puts `link` into the chain of extensions of `head`.
template <class Head, class Link>
void chain(Head& head, Link& link) {
  link.pNext = const_cast<void*>(static_cast<const void*>(head.pNext));
  head.pNext = &link;
}

/// Calls one of the functions that first count their results and then give them.
template <class Item, class Function, class... Arguments>
std::vector<Item> enumerate(Function function, Arguments... arguments) {
  std::uint32_t count = 0;
  function(arguments..., &count, nullptr);
  std::vector<Item> items(count);
  if (count > 0) function(arguments..., &count, items.data());
  items.resize(count);
  return items;
}

bool has_extension(const std::vector<VkExtensionProperties>& extensions, std::string_view name);

}  // namespace winesap::gpu::vulkan
