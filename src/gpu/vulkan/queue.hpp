/// The stream of submissions: command buffers that are recycled, their fences, and the barriers
/// between one command and the next.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <string>

#include "gpu/vulkan/buffer.hpp"
#include "gpu/vulkan/context.hpp"

namespace winesap::gpu::vulkan {

class Queue {
 public:
  /// `host_reads` says whether the host reads what kernels wrote without a copy in between.
  /// `lost_serial` is as `Options::lost_submission`.
  Queue(std::shared_ptr<Context> context, bool host_reads, std::uint64_t lost_serial);
  /// Waits for what was submitted, and drops what was not.
  ~Queue();
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;

  /// The number of the submission that commands now go into.
  std::uint64_t open_serial() const { return submitted_serial_ + 1; }

  /// These give the open command buffer, with whatever barrier the next command needs.
  VkCommandBuffer commands() { return open_ != VK_NULL_HANDLE ? open_ : begin(); }
  VkCommandBuffer for_dispatch(bool barrier);
  VkCommandBuffer for_transfer();

  void bind(VkPipeline pipeline);
  /// Makes all earlier writes visible to the host once this submission has finished, and has the
  /// GPU prove that it got this far.
  void release_to_host();

  void submit();
  /// Submits first if `serial` is the open submission.
  void wait_for(std::uint64_t serial);
  int count_unfinished();

 private:
  struct Slot {
    Slot(const std::shared_ptr<Context>& context, const VkCommandPoolCreateInfo& pool_info);

    Owned<VkCommandPool> pool;
    Owned<VkFence> fence;
    VkCommandBuffer commands = VK_NULL_HANDLE;
    /// The last submission of this slot that was told to write its receipt.
    std::uint64_t receipted_serial = 0;
  };

  enum class Work : std::uint8_t { None, Dispatch, Transfer };

  Slot& slot(std::uint64_t serial) { return slots_[serial % slots_.size()]; }
  std::uint64_t receipt_offset_bytes(std::uint64_t serial) const {
    return serial % slots_.size() * sizeof(serial);
  }
  VkCommandBuffer begin();
  void insert_barrier(VkPipelineStageFlags before, VkPipelineStageFlags after);
  /// Once one call has failed, the state of the work is unknown, and every later check throws.
  void check_work(VkResult result, std::string_view action);
  void note_finished(std::uint64_t serial);

  std::shared_ptr<Context> context_;
  const DeviceFunctions& api_;
  bool host_reads_;
  std::uint64_t lost_serial_;
  VkQueue queue_ = VK_NULL_HANDLE;
  std::deque<Slot> slots_;
  /// A serial for each slot, which the GPU writes after the work. A wait for a fence may succeed on
  /// a device that is lost, so only this shows that the host may trust what it reads.
  Buffer receipts_;
  std::uint64_t submitted_serial_ = 0;
  VkCommandBuffer open_ = VK_NULL_HANDLE;
  VkPipeline bound_ = VK_NULL_HANDLE;
  Work last_work_ = Work::None;
  std::string failure_;
};

}  // namespace winesap::gpu::vulkan
