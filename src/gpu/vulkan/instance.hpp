/// The connection to the Vulkan loader, and to the validation layer if that is asked for.
#pragma once

#include <atomic>
#include <mutex>
#include <string>
#include <variant>

#include "gpu/driver.hpp"
#include "gpu/vulkan/api.hpp"
#include "gpu/vulkan/options.hpp"

namespace winesap::gpu::vulkan {

class Instance {
 public:
  /// An instance lasts until the process ends: some drivers fail when they are loaded again.
  static std::variant<Instance*, Problem> open(const Options& options);

  VkInstance handle() const { return handle_; }
  const InstanceFunctions& api() const { return api_; }

  /// Throws DeviceError if the validation layer has ever said anything.
  void check_validation();

 private:
  Instance() = default;
  VkResult create(PFN_vkGetInstanceProcAddr find, bool validate);
  static VKAPI_ATTR VkBool32 VKAPI_CALL on_message(VkDebugUtilsMessageSeverityFlagBitsEXT severity,
                                                   VkDebugUtilsMessageTypeFlagsEXT types,
                                                   const VkDebugUtilsMessengerCallbackDataEXT* data,
                                                   void* instance);

  VkInstance handle_ = VK_NULL_HANDLE;
  InstanceFunctions api_;
  std::atomic<bool> has_message_ = false;
  std::mutex message_mutex_;
  std::string first_message_;
};

/// What to do when no GPU can be reached through Vulkan.
std::string how_to_install_vulkan();

}  // namespace winesap::gpu::vulkan
