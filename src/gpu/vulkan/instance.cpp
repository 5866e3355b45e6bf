#include "gpu/vulkan/instance.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <memory>
#include <utility>

#include "platform/shared_library.hpp"
#include "support/environment.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"

namespace winesap::gpu::vulkan {
namespace {

constexpr const char* kValidationLayer = "VK_LAYER_KHRONOS_validation";

template <class Function>
Function loader_function(PFN_vkGetInstanceProcAddr find, VkInstance instance, const char* name) {
  const auto function = reinterpret_cast<Function>(find(instance, name));
  if (function == nullptr) throw DeviceError(text("the Vulkan loader lacks {}", name));
  return function;
}

bool has_validation_layer(PFN_vkGetInstanceProcAddr find) {
  const auto layers =
      enumerate<VkLayerProperties>(loader_function<PFN_vkEnumerateInstanceLayerProperties>(
          find, nullptr, "vkEnumerateInstanceLayerProperties"));
  return std::any_of(layers.begin(), layers.end(), [](const VkLayerProperties& layer) {
    return std::string_view(layer.layerName) == kValidationLayer;
  });
}

}  // namespace

std::string how_to_install_vulkan() {
#ifdef __APPLE__
  return "use the Metal device, or install MoltenVK (brew install molten-vk)";
#else
  return "install the Vulkan loader and your GPU's driver (on Debian or Ubuntu: libvulkan1, and "
         "mesa-vulkan-drivers or NVIDIA's driver); in a container on an NVIDIA GPU, also set "
         "NVIDIA_DRIVER_CAPABILITIES=all";
#endif
}

std::variant<Instance*, Problem> Instance::open(const Options& options) {
  struct Registry {
    std::mutex mutex;
    std::map<std::pair<std::vector<std::string>, bool>, std::unique_ptr<Instance>> instances;
  };
  static auto* const registry = new Registry;
  const std::scoped_lock lock(registry->mutex);
  std::unique_ptr<Instance>& known = registry->instances[{options.loader_names, options.validate}];
  if (known) return known.get();

#ifdef __APPLE__
  // MoltenVK compiles with fast maths unless it is told not to, and that drops NaN and infinities.
  setenv("MVK_CONFIG_FAST_MATH_ENABLED", "0", 0);
#endif
  const SharedLibrary loader(options.loader_names);
  const auto find = loader.find<PFN_vkGetInstanceProcAddr>("vkGetInstanceProcAddr");
  if (find == nullptr) {
    const std::string reason = loader.is_open() ? "it lacks vkGetInstanceProcAddr" : loader.error();
    return Problem{text("the Vulkan loader cannot be opened ({})", reason),
                   how_to_install_vulkan()};
  }
  if (options.validate && !has_validation_layer(find)) {
    return Problem{
        "WINESAP_VULKAN_VALIDATE is set, but the Vulkan validation layer is missing",
        "install it (on Debian or Ubuntu: vulkan-validationlayers), or unset the variable"};
  }
  std::unique_ptr<Instance> instance(new Instance);
  if (const VkResult result = instance->create(find, options.validate); result != VK_SUCCESS) {
    return Problem{text("Vulkan cannot start: {}", describe(result)), how_to_install_vulkan()};
  }
  known = std::move(instance);
  return known.get();
}

VkResult Instance::create(PFN_vkGetInstanceProcAddr find, bool validate) {
  auto application = make<VkApplicationInfo>(VK_STRUCTURE_TYPE_APPLICATION_INFO);
  application.pEngineName = "Winesap";
  application.apiVersion = VK_API_VERSION_1_3;
  auto info = make<VkInstanceCreateInfo>(VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO);
  info.pApplicationInfo = &application;

  const auto offered =
      enumerate<VkExtensionProperties>(loader_function<PFN_vkEnumerateInstanceExtensionProperties>(
                                           find, nullptr, "vkEnumerateInstanceExtensionProperties"),
                                       nullptr);
  std::vector<const char*> extensions;
  // Without this the loader hides MoltenVK.
  if (has_extension(offered, VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME)) {
    extensions.push_back(VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME);
    info.flags |= VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR;
  }

  const auto synchronization = VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT;
  auto features = make<VkValidationFeaturesEXT>(VK_STRUCTURE_TYPE_VALIDATION_FEATURES_EXT);
  features.enabledValidationFeatureCount = 1;
  features.pEnabledValidationFeatures = &synchronization;
  if (validate) {
    extensions.push_back(VK_EXT_DEBUG_UTILS_EXTENSION_NAME);
    extensions.push_back(VK_EXT_VALIDATION_FEATURES_EXTENSION_NAME);
    info.enabledLayerCount = 1;
    info.ppEnabledLayerNames = &kValidationLayer;
    info.pNext = &features;
  }
  info.enabledExtensionCount = static_cast<std::uint32_t>(extensions.size());
  info.ppEnabledExtensionNames = extensions.data();

  const VkResult result = loader_function<PFN_vkCreateInstance>(find, nullptr, "vkCreateInstance")(
      &info, nullptr, &handle_);
  if (result != VK_SUCCESS) return result;
  api_ = load_functions(find, handle_);
  if (!validate) return VK_SUCCESS;

  auto listener = make<VkDebugUtilsMessengerCreateInfoEXT>(
      VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT);
  listener.messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT |
                             VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT;
  // The "general" messages are the loader's remarks on other makers' drivers.
  listener.messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT |
                         VK_DEBUG_UTILS_MESSAGE_TYPE_PERFORMANCE_BIT_EXT;
  listener.pfnUserCallback = on_message;
  listener.pUserData = this;
  VkDebugUtilsMessengerEXT messenger = VK_NULL_HANDLE;
  return loader_function<PFN_vkCreateDebugUtilsMessengerEXT>(
      find, handle_, "vkCreateDebugUtilsMessengerEXT")(handle_, &listener, nullptr, &messenger);
}

VkBool32 Instance::on_message(VkDebugUtilsMessageSeverityFlagBitsEXT /*severity*/,
                              VkDebugUtilsMessageTypeFlagsEXT /*types*/,
                              const VkDebugUtilsMessengerCallbackDataEXT* data, void* instance) {
  Instance& self = *static_cast<Instance*>(instance);
  const std::string message = text("Vulkan validation: {}", data->pMessage);
  // A message that comes from a destructor has no later call to throw from.
  log_line(LogLevel::Warning, message);
  const std::scoped_lock lock(self.message_mutex_);
  if (!self.has_message_.exchange(true)) self.first_message_ = message;
  return VK_FALSE;
}

void Instance::check_validation() {
  if (!has_message_) return;
  const std::scoped_lock lock(message_mutex_);
  throw DeviceError(first_message_);
}

}  // namespace winesap::gpu::vulkan
