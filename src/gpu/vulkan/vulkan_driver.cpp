#include "gpu/vulkan/vulkan_driver.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstring>
#include <optional>
#include <utility>

#include "gpu/support/checks.hpp"
#include "gpu/support/ring_allocator.hpp"
#include "gpu/vulkan/argument_table.hpp"
#include "gpu/vulkan/buffer.hpp"
#include "gpu/vulkan/pipelines.hpp"
#include "gpu/vulkan/queue.hpp"
#include "gpu/vulkan/spirv_writer.hpp"
#include "platform/exit_gate.hpp"
#include "winesap/error.hpp"

namespace winesap::gpu::vulkan {
namespace {

/// Uploads up to this size, such as a learning rate, travel inside the command buffer.
constexpr std::size_t kInlineUploadBytes = 1024;

Buffer& buffer_of(Region region, std::uint64_t size_bytes) {
  auto& buffer = static_cast<Buffer&>(*region.memory);
  check_range(region.offset_bytes, size_bytes, buffer.size_bytes());
  return buffer;
}

class VulkanDriver final : public Driver {
 public:
  VulkanDriver(std::shared_ptr<Context> context, const Options& options)
      : context_(std::move(context)),
        api_(context_->api()),
        physical_(context_->physical()),
        compiler_(context_, options.cache_directory),
        table_(context_, compiler_),
        staging_ring_(options.staging_chunk_bytes),
        queue_(context_, physical_.capabilities.unified_memory, options.lost_submission) {}

  const Capabilities& capabilities() const override { return physical_.capabilities; }

  std::uint64_t offered_bytes() const override {
    const DriverCall call;
    return read_budget_bytes(context_->instance().api(), physical_);
  }

  std::unique_ptr<Memory> allocate(std::uint64_t size_bytes) override {
    const DriverCall call;
    if (size_bytes <= capabilities().max_allocation_bytes) {
      if (auto buffer = try_to_allocate(size_bytes)) return buffer;
      // Memory that was freed comes back only when the work that uses it has finished.
      wait();
      if (auto buffer = try_to_allocate(size_bytes)) return buffer;
    }
    throw_no_room(physical_.info.name, size_bytes, capabilities());
  }

  void upload(Region destination, std::span<const std::byte> bytes) override {
    const DriverCall call;
    if (bytes.empty()) return;
    const Buffer& buffer = buffer_of(destination, bytes.size());
    if (buffer.mapped() != nullptr && is_idle(buffer)) {
      std::memcpy(buffer.mapped() + destination.offset_bytes, bytes.data(), bytes.size());
    } else if (bytes.size() <= kInlineUploadBytes &&
               (bytes.size() | destination.offset_bytes) % 4 == 0) {
      api_.vkCmdUpdateBuffer(queue_.for_transfer(), buffer.handle(), destination.offset_bytes,
                             bytes.size(), bytes.data());
      buffer.mark_used(queue_.open_serial());
    } else {
      upload_staged(destination, bytes);
    }
  }

  void download(Region source, std::span<std::byte> bytes) override {
    const DriverCall call;
    if (bytes.empty()) return;
    const Buffer& buffer = buffer_of(source, bytes.size());
    if (buffer.mapped() == nullptr) {
      download_staged(source, bytes);
      return;
    }
    wait();
    std::memcpy(bytes.data(), buffer.mapped() + source.offset_bytes, bytes.size());
  }

  void copy(Region source, Region destination, std::uint64_t size_bytes) override {
    const DriverCall call;
    if (size_bytes == 0) return;
    const Buffer& from = buffer_of(source, size_bytes);
    const Buffer& to = buffer_of(destination, size_bytes);
    const VkBufferCopy range{source.offset_bytes, destination.offset_bytes, size_bytes};
    api_.vkCmdCopyBuffer(queue_.for_transfer(), from.handle(), to.handle(), 1, &range);
    from.mark_used(queue_.open_serial());
    to.mark_used(queue_.open_serial());
  }

  std::unique_ptr<Memory> allocate_for_host(std::uint64_t size_bytes) override {
    const DriverCall call;
    try {
      return std::make_unique<Buffer>(context_, size_bytes, Placement::Staging);
    } catch (const MemoryError&) {
      return nullptr;
    }
  }

  void submit_for_host() override {
    const DriverCall call;
    // With unified memory, the queue does this for every submission.
    if (!capabilities().unified_memory) queue_.release_to_host();
    queue_.submit();
  }

  bool is_idle(const Memory& memory) override {
    const DriverCall call;
    const std::uint64_t last_use = static_cast<const Buffer&>(memory).last_use();
    if (last_use > context_->finished_serial()) queue_.count_unfinished();
    return last_use <= context_->finished_serial();
  }

  std::unique_ptr<Pipeline> compile(const ir::Kernel& kernel) override {
    const DriverCall call;
    return compiler_.compile(kernel);
  }

  std::string describe(const ir::Kernel& kernel) const override { return ir::to_string(kernel); }

  std::string translate(const ir::Kernel& kernel) const override {
    const std::vector<std::uint32_t> words = write_spirv(kernel, physical_.target);
    return {reinterpret_cast<const char*>(words.data()), words.size() * sizeof(std::uint32_t)};
  }

  void dispatch(const Dispatch& dispatch) override {
    const DriverCall call;
    const auto& pipeline = static_cast<const ComputePipeline&>(*dispatch.pipeline);
    check_arguments(dispatch, pipeline.arguments.buffer_count, pipeline.arguments.parameter_count);
    Dispatch part = dispatch;
    std::uint32_t left = dispatch.group_count;
    // An empty grid is recorded too: later dispatches may count on its barrier.
    do {
      part.group_count = std::min(left, physical_.max_group_count);
      record(pipeline, part);
      left -= part.group_count;
      part.first_group += part.group_count;
      part.barrier = false;
    } while (left > 0);
  }

  std::vector<double> time(std::span<const Dispatch> dispatches) override {
    const DriverCall call;
    wait();
    return physical_.timestamp_bits > 0 ? time_on_device(dispatches) : time_on_host(dispatches);
  }

  void submit() override {
    const DriverCall call;
    queue_.submit();
  }
  int submissions_in_flight() override {
    const DriverCall call;
    return queue_.count_unfinished();
  }
  void wait_for_oldest() override {
    const DriverCall call;
    queue_.wait_for(context_->finished_serial() + 1);
  }
  void wait() override {
    const DriverCall call;
    queue_.wait_for(queue_.open_serial());
  }

 private:
  std::unique_ptr<Buffer> try_to_allocate(std::uint64_t size_bytes) {
    try {
      return std::make_unique<Buffer>(
          context_, size_bytes,
          capabilities().unified_memory ? Placement::Unified : Placement::Device);
    } catch (const MemoryError&) {
      return nullptr;
    }
  }

  Region take_staging(std::uint64_t size_bytes) {
    if (!staging_) staging_.emplace(context_, staging_ring_.capacity_bytes(), Placement::Staging);
    return {&*staging_, staging_ring_.take(size_bytes, queue_)};
  }

  void upload_staged(Region destination, std::span<const std::byte> bytes) {
    while (!bytes.empty()) {
      const std::size_t size_bytes =
          std::min<std::uint64_t>(bytes.size(), staging_ring_.section_bytes());
      const Region chunk = take_staging(size_bytes);
      std::memcpy(staging_->mapped() + chunk.offset_bytes, bytes.data(), size_bytes);
      copy(chunk, destination, size_bytes);
      destination.offset_bytes += size_bytes;
      bytes = bytes.subspan(size_bytes);
      // The GPU moves this chunk while the host fills the next.
      if (!bytes.empty()) submit();
    }
  }

  void download_staged(Region source, std::span<std::byte> bytes) {
    while (!bytes.empty()) {
      const std::size_t size_bytes =
          std::min<std::uint64_t>(bytes.size(), staging_ring_.section_bytes());
      const Region chunk = take_staging(size_bytes);
      copy(source, chunk, size_bytes);
      queue_.release_to_host();
      wait();
      std::memcpy(bytes.data(), staging_->mapped() + chunk.offset_bytes, size_bytes);
      source.offset_bytes += size_bytes;
      bytes = bytes.subspan(size_bytes);
    }
  }

  std::span<const std::byte> pack_arguments(const ArgumentLayout& layout,
                                            const Dispatch& dispatch) {
    std::byte* next = arguments_.data();
    const auto append = [&](auto number) {
      std::memcpy(next, &number, sizeof(number));
      next += sizeof(number);
    };
    for (const Region& region : dispatch.buffers) {
      append(static_cast<const Buffer*>(region.memory)->address() + region.offset_bytes);
    }
    for (const std::uint32_t parameter : dispatch.parameters.first(layout.parameter_count))
      append(parameter);
    append(dispatch.first_group);
    return {arguments_.data(), layout.size_bytes()};
  }

  void record(const ComputePipeline& pipeline, const Dispatch& dispatch) {
    const std::span<const std::byte> arguments = pack_arguments(pipeline.arguments, dispatch);
    const bool in_table = pipeline.arguments.needs_table(physical_.target.push_constant_bytes);
    if (in_table) table_.bind(arguments, queue_);
    VkCommandBuffer commands = queue_.for_dispatch(dispatch.barrier);
    queue_.bind(pipeline.object.get());
    if (!in_table) {
      api_.vkCmdPushConstants(commands, compiler_.layout(), VK_SHADER_STAGE_COMPUTE_BIT, 0,
                              static_cast<std::uint32_t>(arguments.size()), arguments.data());
    }
    if (dispatch.group_count > 0) api_.vkCmdDispatch(commands, dispatch.group_count, 1, 1);

    const std::uint64_t serial = queue_.open_serial();
    pipeline.object.mark_used(serial);
    for (const Region& region : dispatch.buffers)
      static_cast<const Buffer*>(region.memory)->mark_used(serial);
  }

  void dispatch_alone(Dispatch alone) {
    alone.barrier = true;
    dispatch(alone);
  }

  /// Each time runs from the end of the dispatch before, so it includes one barrier.
  std::vector<double> time_on_device(std::span<const Dispatch> dispatches) {
    auto info = make<VkQueryPoolCreateInfo>(VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO);
    info.queryType = VK_QUERY_TYPE_TIMESTAMP;
    info.queryCount = static_cast<std::uint32_t>(dispatches.size()) + 1;
    const Owned<VkQueryPool> pool(context_, api_.vkCreateQueryPool, api_.vkDestroyQueryPool, info,
                                  "create a query pool");
    api_.vkCmdResetQueryPool(queue_.commands(), pool.get(), 0, info.queryCount);
    for (std::uint32_t query = 0; query < info.queryCount; ++query) {
      api_.vkCmdWriteTimestamp(queue_.commands(), VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, pool.get(),
                               query);
      pool.mark_used(queue_.open_serial());
      if (query < dispatches.size()) dispatch_alone(dispatches[query]);
    }
    wait();

    std::vector<std::uint64_t> ticks(info.queryCount);
    check(api_.vkGetQueryPoolResults(
              context_->device(), pool.get(), 0, info.queryCount, ticks.size() * sizeof(ticks[0]),
              ticks.data(), sizeof(ticks[0]), VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
          "read timestamps");
    const std::uint64_t valid_mask = UINT64_MAX >> (64 - physical_.timestamp_bits);
    std::vector<double> seconds;
    for (std::size_t i = 0; i < dispatches.size(); ++i) {
      seconds.push_back(static_cast<double>((ticks[i + 1] - ticks[i]) & valid_mask) *
                        physical_.timestamp_seconds);
    }
    return seconds;
  }

  std::vector<double> time_on_host(std::span<const Dispatch> dispatches) {
    std::vector<double> seconds;
    for (const Dispatch& one : dispatches) {
      const auto start = std::chrono::steady_clock::now();
      dispatch_alone(one);
      wait();
      seconds.push_back(
          std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    }
    return seconds;
  }

  std::shared_ptr<Context> context_;
  const DeviceFunctions& api_;
  const PhysicalDevice& physical_;
  PipelineCompiler compiler_;
  ArgumentTable table_;
  RingAllocator staging_ring_;
  std::optional<Buffer> staging_;
  std::array<std::byte, kMaxArgumentBytes> arguments_ = {};
  /// Last, so that its destructor has waited for the GPU before the others run.
  Queue queue_;
};

}  // namespace

std::unique_ptr<Driver> open_driver(Instance& instance, PhysicalDevice device,
                                    const Options& options) {
  const DriverCall call;
  if (options.always_stage) device.capabilities.unified_memory = false;
  return std::make_unique<VulkanDriver>(std::make_shared<Context>(instance, std::move(device)),
                                        options);
}

}  // namespace winesap::gpu::vulkan
