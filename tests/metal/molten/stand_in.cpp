/// A Vulkan loader that makes this machine's devices look like MoltenVK's: they are hidden from an
/// instance that does not ask for portability, open only with the portability subset enabled, and
/// claim to be real GPUs.
#include <dlfcn.h>
#include <vulkan/vulkan_core.h>

#include <algorithm>
#include <cstdio>
#include <string_view>

namespace {

constexpr const char* kSubset = "VK_KHR_portability_subset";

VkInstance portable_instance = nullptr;

template <class Function>
Function system_function(const char* name, VkInstance instance = portable_instance) {
  static const auto find = reinterpret_cast<PFN_vkGetInstanceProcAddr>(
      dlsym(dlopen(SYSTEM_VULKAN_LOADER, RTLD_NOW), "vkGetInstanceProcAddr"));
  return reinterpret_cast<Function>(find(instance, name));
}

template <class CreateInfo>
bool enables(const CreateInfo& info, std::string_view extension) {
  const char* const* end = info.ppEnabledExtensionNames + info.enabledExtensionCount;
  return std::find(info.ppEnabledExtensionNames, end, extension) != end;
}

VkResult create_instance(const VkInstanceCreateInfo* info, const VkAllocationCallbacks* allocator,
                         VkInstance* instance) {
  if ((info->flags & VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR) == 0 ||
      !enables(*info, VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME)) {
    return VK_ERROR_INCOMPATIBLE_DRIVER;
  }
  const VkResult result =
      system_function<PFN_vkCreateInstance>("vkCreateInstance", nullptr)(info, allocator, instance);
  portable_instance = *instance;
  return result;
}

void get_properties(VkPhysicalDevice device, VkPhysicalDeviceProperties* properties) {
  system_function<PFN_vkGetPhysicalDeviceProperties>("vkGetPhysicalDeviceProperties")(device,
                                                                                      properties);
  properties->deviceType = VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU;
}

VkResult list_extensions(VkPhysicalDevice /*device*/, const char* /*layer*/, std::uint32_t* count,
                         VkExtensionProperties* extensions) {
  *count = 1;
  if (extensions != nullptr)
    std::snprintf(extensions->extensionName, VK_MAX_EXTENSION_NAME_SIZE, "%s", kSubset);
  return VK_SUCCESS;
}

VkResult create_device(VkPhysicalDevice physical, const VkDeviceCreateInfo* info,
                       const VkAllocationCallbacks* allocator, VkDevice* device) {
  if (!enables(*info, kSubset)) return VK_ERROR_INITIALIZATION_FAILED;
  VkDeviceCreateInfo plain = *info;
  plain.enabledExtensionCount = 0;
  return system_function<PFN_vkCreateDevice>("vkCreateDevice")(physical, &plain, allocator, device);
}

}  // namespace

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): Khronos's are in its style.
PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance instance, const char* name) {
  const std::string_view wanted = name;
  const auto erased = [](auto* function) { return reinterpret_cast<PFN_vkVoidFunction>(function); };
  if (wanted == "vkCreateInstance") return erased(create_instance);
  if (wanted == "vkGetPhysicalDeviceProperties") return erased(get_properties);
  if (wanted == "vkEnumerateDeviceExtensionProperties") return erased(list_extensions);
  if (wanted == "vkCreateDevice") return erased(create_device);
  return system_function<PFN_vkVoidFunction>(name, instance);
}
