#include "gpu/vulkan/api.hpp"

#include <algorithm>

#include "support/text.hpp"
#include "winesap/error.hpp"

namespace winesap::gpu::vulkan {
namespace {

PFN_vkVoidFunction required_function(PFN_vkVoidFunction function, const char* name) {
  if (function == nullptr) throw DeviceError(text("the Vulkan driver lacks {}", name));
  return function;
}

}  // namespace

#define WINESAP_LOAD_FUNCTION(name) \
  functions.name = reinterpret_cast<PFN_##name>(required_function(find(owner, #name), #name));

InstanceFunctions load_functions(PFN_vkGetInstanceProcAddr find, VkInstance owner) {
  InstanceFunctions functions;
  WINESAP_VULKAN_INSTANCE_FUNCTIONS(WINESAP_LOAD_FUNCTION)
  functions.list_matrices = find(owner, "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR");
  return functions;
}

DeviceFunctions load_functions(PFN_vkGetDeviceProcAddr find, VkDevice owner) {
  DeviceFunctions functions;
  WINESAP_VULKAN_DEVICE_FUNCTIONS(WINESAP_LOAD_FUNCTION)
  return functions;
}

#undef WINESAP_LOAD_FUNCTION

std::string describe(VkResult result) {
  switch (result) {
    case VK_ERROR_OUT_OF_HOST_MEMORY: return "the host is out of memory";
    case VK_ERROR_OUT_OF_DEVICE_MEMORY: return "the device is out of memory";
    case VK_ERROR_INITIALIZATION_FAILED: return "the driver failed to start";
    case VK_ERROR_DEVICE_LOST:
      return "the device was lost, as after a crash or a time-out of the GPU; start the program "
             "again";
    case VK_ERROR_LAYER_NOT_PRESENT: return "a layer is missing";
    case VK_ERROR_EXTENSION_NOT_PRESENT: return "an extension is missing";
    case VK_ERROR_FEATURE_NOT_PRESENT: return "a feature is missing";
    case VK_ERROR_INCOMPATIBLE_DRIVER: return "no Vulkan driver was found";
    case VK_ERROR_TOO_MANY_OBJECTS: return "there are too many objects";
    default: return text("VkResult {}", static_cast<int>(result));
  }
}

void check(VkResult result, std::string_view action) {
  if (result >= VK_SUCCESS) return;
  const std::string message = text("Vulkan could not {}: {}", action, describe(result));
  if (result == VK_ERROR_OUT_OF_HOST_MEMORY || result == VK_ERROR_OUT_OF_DEVICE_MEMORY ||
      result == VK_ERROR_TOO_MANY_OBJECTS) {
    throw MemoryError(message);
  }
  throw DeviceError(message);
}

bool has_extension(const std::vector<VkExtensionProperties>& extensions, std::string_view name) {
  return std::any_of(
      extensions.begin(), extensions.end(),
      [&](const VkExtensionProperties& extension) { return extension.extensionName == name; });
}

}  // namespace winesap::gpu::vulkan
