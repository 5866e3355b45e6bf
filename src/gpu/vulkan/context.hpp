/// An open Vulkan device. It lives as long as any of its objects, and destroys each of them only
/// once the GPU has finished with it.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "gpu/vulkan/api.hpp"
#include "gpu/vulkan/instance.hpp"
#include "gpu/vulkan/physical_device.hpp"

namespace winesap::gpu::vulkan {

class Context {
 public:
  Context(Instance& instance, PhysicalDevice physical);
  ~Context();
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  Instance& instance() const { return instance_; }
  const PhysicalDevice& physical() const { return physical_; }
  VkDevice device() const { return device_; }
  const DeviceFunctions& api() const { return api_; }

  /// Submissions are numbered from 1, and finish in order.
  std::uint64_t finished_serial() const { return finished_serial_; }
  void set_finished_serial(std::uint64_t serial);
  /// Calls `destroy` once submission `last_use` has finished. Any thread may call this.
  void retire(std::uint64_t last_use, std::function<void()> destroy);

  /// Names the fence of the newest submission, which an exiting process waits for.
  void set_newest_fence(VkFence fence) { newest_fence_ = fence; }

  /// For the end of the process.
  static void wait_for_all();

 private:
  Instance& instance_;
  PhysicalDevice physical_;
  VkDevice device_ = VK_NULL_HANDLE;
  DeviceFunctions api_;
  std::atomic<std::uint64_t> finished_serial_ = 0;
  std::atomic<VkFence> newest_fence_{};
  std::mutex retired_mutex_;
  std::vector<std::pair<std::uint64_t, std::function<void()>>> retired_;
};

/// Once the process is exiting, the GPU's driver may be gone, and nothing is destroyed any more.
bool process_is_exiting();

/// Owns one object of a device.
template <class Handle>
class Owned {
 public:
  using Destroy = void(VKAPI_PTR*)(VkDevice, Handle, const VkAllocationCallbacks*);

  /// `create` is one of Vulkan's functions that take (device, info, allocator, result).
  template <class Create, class Info>
  Owned(std::shared_ptr<Context> context, Create create, Destroy destroy, const Info& info,
        std::string_view action)
      : context_(std::move(context)), destroy_(destroy) {
    check(create(context_->device(), &info, nullptr, &handle_), action);
  }

  ~Owned() {
    context_->retire(last_use_, [device = context_->device(), destroy = destroy_,
                                 handle = handle_] { destroy(device, handle, nullptr); });
  }

  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;

  Handle get() const { return handle_; }
  std::uint64_t last_use() const { return last_use_; }
  void mark_used(std::uint64_t serial) const { last_use_ = serial; }

 private:
  std::shared_ptr<Context> context_;
  Destroy destroy_;
  Handle handle_ = VK_NULL_HANDLE;
  mutable std::uint64_t last_use_ = 0;
};

}  // namespace winesap::gpu::vulkan
