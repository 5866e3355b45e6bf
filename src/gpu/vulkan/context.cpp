#include "gpu/vulkan/context.hpp"

#include <unistd.h>

#include <cstdlib>
#include <set>

#include "platform/exit_gate.hpp"

namespace winesap::gpu::vulkan {
namespace {

constexpr std::uint64_t kExitWaitNanoseconds = 5'000'000'000;

struct OpenContexts {
  std::mutex mutex;
  std::set<Context*> all;
  std::atomic<bool> exiting = false;
  pid_t process = getpid();
};

OpenContexts& open_contexts() {
  static auto* const contexts = new OpenContexts;
  return *contexts;
}

void before_teardown() {
  if (!open_contexts().exiting.exchange(true)) shut_exit_gate(Context::wait_for_all);
}

/// A software driver compiles as it runs, and so makes static objects after our exit handler was
/// set, which die before it is called. What belongs to the exiting thread dies earlier still.
struct WaitAtThreadEnd {
  ~WaitAtThreadEnd() {
    is_main_thread() ? shut_exit_gate(Context::wait_for_all) : Context::wait_for_all();
  }
};

[[maybe_unused]] const bool kLoadingThreadWaits = [] {
  static thread_local const WaitAtThreadEnd waiter;
  return true;
}();

}  // namespace

bool process_is_exiting() { return open_contexts().exiting; }

Context::Context(Instance& instance, PhysicalDevice physical)
    : instance_(instance), physical_(std::move(physical)) {
  const float priority = 1;
  auto queue = make<VkDeviceQueueCreateInfo>(VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO);
  queue.queueFamilyIndex = physical_.queue_family;
  queue.queueCount = 1;
  queue.pQueuePriorities = &priority;

  Features features;
  const std::vector<const char*> extensions = features.enable(physical_);
  auto info = make<VkDeviceCreateInfo>(VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO);
  info.pNext = &features.core;
  info.queueCreateInfoCount = 1;
  info.pQueueCreateInfos = &queue;
  info.enabledExtensionCount = static_cast<std::uint32_t>(extensions.size());
  info.ppEnabledExtensionNames = extensions.data();
  check(instance.api().vkCreateDevice(physical_.handle, &info, nullptr, &device_),
        "open " + physical_.info.name);
  api_ = load_functions(instance.api().vkGetDeviceProcAddr, device_);

  // Exit handlers run newest first, so this one comes before those of the driver just loaded.
  std::atexit(before_teardown);
  const std::scoped_lock lock(open_contexts().mutex);
  open_contexts().all.insert(this);
}

Context::~Context() {
  if (process_is_exiting()) return;
  {
    const std::scoped_lock lock(open_contexts().mutex);
    open_contexts().all.erase(this);
  }
  set_finished_serial(UINT64_MAX);
  api_.vkDestroyDevice(device_, nullptr);
}

void Context::set_finished_serial(std::uint64_t serial) {
  const std::scoped_lock lock(retired_mutex_);
  finished_serial_ = serial;
  for (const auto& [last_use, destroy] : retired_) {
    if (last_use <= serial) destroy();
  }
  std::erase_if(retired_, [&](const auto& object) { return object.first <= serial; });
}

void Context::retire(std::uint64_t last_use, std::function<void()> destroy) {
  if (process_is_exiting()) return;
  const DriverCall call;
  const std::scoped_lock lock(retired_mutex_);
  if (last_use <= finished_serial_) {
    destroy();
  } else {
    retired_.emplace_back(last_use, std::move(destroy));
  }
}

/// A driver's own threads must be idle before it is torn down. A forked child has no such threads.
void Context::wait_for_all() {
  OpenContexts& contexts = open_contexts();
  if (contexts.process != getpid()) return;
  const std::scoped_lock lock(contexts.mutex);
  for (Context* context : contexts.all) {
    VkFence fence = context->newest_fence_;
    if (fence == VK_NULL_HANDLE) continue;
    context->api_.vkWaitForFences(context->device_, 1, &fence, VK_TRUE, kExitWaitNanoseconds);
  }
}

}  // namespace winesap::gpu::vulkan
