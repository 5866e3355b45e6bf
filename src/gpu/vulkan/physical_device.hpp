/// What one Vulkan device is and can do, learned without opening it.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "gpu/driver.hpp"
#include "gpu/vulkan/api.hpp"
#include "gpu/vulkan/matrix_api.hpp"
#include "gpu/vulkan/spirv_writer.hpp"

namespace winesap::gpu::vulkan {

struct PhysicalDevice {
  VkPhysicalDevice handle = VK_NULL_HANDLE;
  DeviceInfo info;
  Capabilities capabilities;
  SpirvTarget target;
  /// Names the chip and the build of its driver, for cache keys.
  std::string identity;
  VkPhysicalDeviceMemoryProperties memory = {};
  std::uint32_t queue_family = 0;
  std::uint32_t max_group_count = 0;
  /// 0 if the queue has no timestamps.
  std::uint32_t timestamp_bits = 0;
  double timestamp_seconds = 0;
  bool is_portability_subset = false;
  bool reports_budget = false;
  /// Before Vulkan 1.3, whole subgroups are asked for through an extension.
  bool has_subgroup_extension = false;
};

std::variant<PhysicalDevice, Problem> examine(const InstanceFunctions& api,
                                              VkPhysicalDevice handle);

/// The heaps that tensors can lie in, a bit for each: the GPU's own and, if it shares the host's
/// memory, any that the host reads at full speed.
std::uint32_t find_tensor_heaps(const VkPhysicalDeviceMemoryProperties& memory, bool is_unified);

/// Of the best heap that tensors can lie in: its present budget, or failing that its size.
std::uint64_t read_budget_bytes(const InstanceFunctions& api, const PhysicalDevice& device);

/// The features that kernels rely on, as the chain of structures that Vulkan reads and fills.
struct Features {
  Features();
  Features(const Features&) = delete;
  Features& operator=(const Features&) = delete;

  /// Each feature that is needed, with its name.
  std::vector<std::pair<const char*, VkBool32*>> needed();

  /// Turns on what the device's kernels may use, and gives the extensions that this takes.
  std::vector<const char*> enable(const PhysicalDevice& device);

  VkPhysicalDeviceFeatures2 core;
  VkPhysicalDeviceVulkan11Features vulkan11;
  VkPhysicalDeviceVulkan12Features vulkan12;
  /// These three are not in the chain to begin with.
  VkPhysicalDeviceSubgroupSizeControlFeatures subgroups;
  MatrixFeatures matrices;
  BfloatFeatures bfloat;
};

constexpr const char* kPortabilitySubsetExtension = "VK_KHR_portability_subset";

}  // namespace winesap::gpu::vulkan
