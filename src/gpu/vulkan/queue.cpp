#include "gpu/vulkan/queue.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "support/text.hpp"
#include "winesap/error.hpp"

namespace winesap::gpu::vulkan {
namespace {

/// Enough that the GPU has work queued while the host records more.
constexpr int kSubmissionSlots = 8;

constexpr VkPipelineStageFlags kComputeStage = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
constexpr VkPipelineStageFlags kAllWorkStages = kComputeStage | VK_PIPELINE_STAGE_TRANSFER_BIT;

constexpr VkAccessFlags writes_of(VkPipelineStageFlags stages) {
  VkAccessFlags accesses = 0;
  if ((stages & kComputeStage) != 0) accesses |= VK_ACCESS_SHADER_WRITE_BIT;
  if ((stages & VK_PIPELINE_STAGE_TRANSFER_BIT) != 0) accesses |= VK_ACCESS_TRANSFER_WRITE_BIT;
  return accesses;
}

constexpr VkAccessFlags reads_of(VkPipelineStageFlags stages) {
  VkAccessFlags accesses = 0;
  if ((stages & kComputeStage) != 0) accesses |= VK_ACCESS_SHADER_READ_BIT;
  if ((stages & VK_PIPELINE_STAGE_TRANSFER_BIT) != 0) accesses |= VK_ACCESS_TRANSFER_READ_BIT;
  if ((stages & VK_PIPELINE_STAGE_HOST_BIT) != 0) accesses |= VK_ACCESS_HOST_READ_BIT;
  return accesses;
}

}  // namespace

Queue::Slot::Slot(const std::shared_ptr<Context>& context, const VkCommandPoolCreateInfo& pool_info)
    : pool(context, context->api().vkCreateCommandPool, context->api().vkDestroyCommandPool,
           pool_info, "create a command pool"),
      fence(context, context->api().vkCreateFence, context->api().vkDestroyFence,
            make<VkFenceCreateInfo>(VK_STRUCTURE_TYPE_FENCE_CREATE_INFO), "create a fence") {
  auto info = make<VkCommandBufferAllocateInfo>(VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO);
  info.commandPool = pool.get();
  info.commandBufferCount = 1;
  check(context->api().vkAllocateCommandBuffers(context->device(), &info, &commands),
        "create a command buffer");
}

Queue::Queue(std::shared_ptr<Context> context, bool host_reads, std::uint64_t lost_serial)
    : context_(std::move(context)),
      api_(context_->api()),
      host_reads_(host_reads),
      lost_serial_(lost_serial),
      receipts_(context_, kSubmissionSlots * sizeof(std::uint64_t), Placement::Staging) {
  std::memset(receipts_.mapped(), 0, receipts_.size_bytes());
  auto pool_info = make<VkCommandPoolCreateInfo>(VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO);
  pool_info.flags = VK_COMMAND_POOL_CREATE_TRANSIENT_BIT;
  pool_info.queueFamilyIndex = context_->physical().queue_family;
  api_.vkGetDeviceQueue(context_->device(), pool_info.queueFamilyIndex, 0, &queue_);
  for (int i = 0; i < kSubmissionSlots; ++i) slots_.emplace_back(context_, pool_info);
}

Queue::~Queue() {
  if (process_is_exiting()) return;
  context_->set_newest_fence(VK_NULL_HANDLE);
  api_.vkQueueWaitIdle(queue_);
  slots_.clear();
  context_->set_finished_serial(UINT64_MAX);
}

void Queue::check_work(VkResult result, std::string_view action) {
  if (result < VK_SUCCESS && failure_.empty()) {
    failure_ = text("Vulkan could not {} on {}: {}", action, context_->physical().info.name,
                    describe(result));
  }
  if (!failure_.empty()) throw DeviceError(failure_);
  context_->instance().check_validation();
}

void Queue::note_finished(std::uint64_t serial) {
  std::uint64_t receipt = 0;
  std::memcpy(&receipt, receipts_.mapped() + receipt_offset_bytes(serial), sizeof(receipt));
  const bool has_receipt = slot(serial).receipted_serial == serial;
  if (has_receipt ? receipt != serial : serial == lost_serial_)
    check_work(VK_ERROR_DEVICE_LOST, "finish work");
  context_->set_finished_serial(serial);
}

VkCommandBuffer Queue::begin() {
  if (open_serial() > slots_.size()) wait_for(open_serial() - slots_.size());
  const Slot& next = slot(open_serial());
  check_work(api_.vkResetCommandPool(context_->device(), next.pool.get(), 0),
             "reuse a command buffer");
  auto info = make<VkCommandBufferBeginInfo>(VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO);
  info.flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT;
  check_work(api_.vkBeginCommandBuffer(next.commands, &info), "begin a command buffer");
  open_ = next.commands;
  bound_ = VK_NULL_HANDLE;
  return open_;
}

void Queue::insert_barrier(VkPipelineStageFlags before, VkPipelineStageFlags after) {
  const VkMemoryBarrier barrier{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, writes_of(before),
                                reads_of(after) | writes_of(after)};
  api_.vkCmdPipelineBarrier(commands(), before, after, 0, 1, &barrier, 0, nullptr, 0, nullptr);
}

// A barrier reaches back into earlier submissions, so `last_work_` outlives a command buffer.
VkCommandBuffer Queue::for_dispatch(bool barrier) {
  if (last_work_ == Work::Transfer) {
    insert_barrier(kAllWorkStages, kAllWorkStages);
  } else if (last_work_ == Work::Dispatch && barrier) {
    insert_barrier(kComputeStage, kComputeStage);
  }
  last_work_ = Work::Dispatch;
  return commands();
}

VkCommandBuffer Queue::for_transfer() {
  if (last_work_ != Work::None) insert_barrier(kAllWorkStages, kAllWorkStages);
  last_work_ = Work::Transfer;
  return commands();
}

void Queue::bind(VkPipeline pipeline) {
  if (pipeline == bound_) return;
  api_.vkCmdBindPipeline(commands(), VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
  bound_ = pipeline;
}

void Queue::release_to_host() {
  const std::uint64_t serial = open_serial();
  insert_barrier(kAllWorkStages, VK_PIPELINE_STAGE_TRANSFER_BIT);
  api_.vkCmdUpdateBuffer(commands(), receipts_.handle(), receipt_offset_bytes(serial),
                         sizeof(serial), &serial);
  slot(serial).receipted_serial = serial;
  insert_barrier(kAllWorkStages, VK_PIPELINE_STAGE_HOST_BIT);
}

void Queue::submit() {
  if (open_ == VK_NULL_HANDLE) return;
  if (host_reads_) release_to_host();
  const Slot& filled = slot(open_serial());
  VkFence fence = filled.fence.get();
  check_work(api_.vkEndCommandBuffer(std::exchange(open_, VK_NULL_HANDLE)), "record work");
  check_work(api_.vkResetFences(context_->device(), 1, &fence), "reuse a fence");
  auto info = make<VkSubmitInfo>(VK_STRUCTURE_TYPE_SUBMIT_INFO);
  info.commandBufferCount = open_serial() == lost_serial_ ? 0 : 1;
  info.pCommandBuffers = &filled.commands;
  const VkResult result = api_.vkQueueSubmit(queue_, 1, &info, fence);
  if (result == VK_SUCCESS) {
    ++submitted_serial_;
    context_->set_newest_fence(fence);
  }
  check_work(result, "submit work");
}

void Queue::wait_for(std::uint64_t serial) {
  if (serial > submitted_serial_) submit();
  serial = std::min(serial, submitted_serial_);
  check_work(VK_SUCCESS, "");
  // A fence is reused only after it has been waited for itself.
  for (std::uint64_t next = context_->finished_serial() + 1; next <= serial; ++next) {
    VkFence fence = slot(next).fence.get();
    check_work(api_.vkWaitForFences(context_->device(), 1, &fence, VK_TRUE, UINT64_MAX),
               "finish work");
    note_finished(next);
  }
}

int Queue::count_unfinished() {
  for (std::uint64_t next = context_->finished_serial() + 1; next <= submitted_serial_; ++next) {
    const VkResult status = api_.vkGetFenceStatus(context_->device(), slot(next).fence.get());
    check_work(status, "finish work");
    if (status != VK_SUCCESS) break;
    note_finished(next);
  }
  return static_cast<int>(submitted_serial_ - context_->finished_serial());
}

}  // namespace winesap::gpu::vulkan
