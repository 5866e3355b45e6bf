/// Cooperative matrices and bfloat16, which are newer than the Vulkan headers of Debian 12. They
/// have names of our own, so that any version of the headers will do.
#pragma once

#include "gpu/driver.hpp"
#include "gpu/vulkan/api.hpp"

namespace winesap::gpu::vulkan {

constexpr const char* kMatrixExtension = "VK_KHR_cooperative_matrix";
constexpr const char* kBfloatExtension = "VK_KHR_shader_bfloat16";

struct MatrixFeatures {
  std::uint32_t sType = 1000506000;
  void* pNext = nullptr;
  VkBool32 cooperativeMatrix = VK_FALSE;
  VkBool32 cooperativeMatrixRobustBufferAccess = VK_FALSE;
};

struct BfloatFeatures {
  std::uint32_t sType = 1000141000;
  void* pNext = nullptr;
  VkBool32 shaderBFloat16Type = VK_FALSE;
  VkBool32 shaderBFloat16DotProduct = VK_FALSE;
  VkBool32 shaderBFloat16CooperativeMatrix = VK_FALSE;
};

/// Sets the tile shape and elements, if the device multiplies square tiles of 16-bit floats into
/// float32. Its subgroups must have one fixed width.
void find_matrix_tiles(const InstanceFunctions& api, VkPhysicalDevice handle,
                       const std::vector<VkExtensionProperties>& extensions,
                       Capabilities& capabilities);

}  // namespace winesap::gpu::vulkan
