#include "metal_double/api/commands.hpp"

#include <chrono>

#include "metal_double/report.hpp"
#include "metal_double/tables.hpp"

namespace metal_double {
namespace {

constexpr int kMaxUnfinishedCommandBuffers = 64;
constexpr int kPollsToFinish = 4;

double seconds_now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

Buffer& used_buffer(Handle* handle) {
  require(handle->object != nullptr,
          "a buffer was released while work that uses it was unfinished");
  return static_cast<Buffer&>(*handle->object);
}

CommandQueue* new_queue(Handle& self) { return owned(make<CommandQueue>(as_device(self))); }

}  // namespace

CommandBuffer* CommandQueue::new_command_buffer() {
  require(unfinished_count < kMaxUnfinishedCommandBuffers,
          "a 65th unfinished command buffer was asked for, which blocks");
  return autoreleased(make<CommandBuffer>(this));
}

CommandBuffer::CommandBuffer(CommandQueue* queue) : queue_(queue) { ++queue_->unfinished_count; }

CommandBuffer::~CommandBuffer() {
  if (stage_ == Stage::Open) --queue_->unfinished_count;
  require(stage_ == Stage::Open || status_was_read_,
          "a command buffer was released, and its status was never checked");
}

void CommandBuffer::open_encoder() {
  require(stage_ == Stage::Open, "an encoder was opened on a committed command buffer");
  require(!std::exchange(has_open_encoder_, true), "a second encoder was opened beside the first");
}

void CommandBuffer::use(Buffer* buffer, bool writes, bool retained) {
  require(&buffer->device() == &device(), "a buffer of another GPU was used");
  uses_[buffer->handle] |= writes;
  if (retained) retained_.try_emplace(buffer->handle, buffer);
}

void CommandBuffer::commit() {
  require(stage_ == Stage::Open, "a command buffer was committed twice");
  require(!has_open_encoder_, "a command buffer was committed with an encoder open");
  stage_ = Stage::Committed;
  for (const auto& [buffer, writes] : uses_) used_buffer(buffer).add_claim(writes, 1);
  queue_->committed.emplace_back(this);
}

void CommandBuffer::wait_until_completed() {
  require(stage_ != Stage::Open, "a command buffer was waited for and never committed");
  while (stage_ == Stage::Committed) {
    queue_->committed.front()->execute();
    queue_->committed.pop_front();
  }
}

std::uint64_t CommandBuffer::status() {
  if (stage_ == Stage::Open) return constant("MTLCommandBufferStatusNotEnqueued");
  if (stage_ == Stage::Committed && ++poll_count_ < kPollsToFinish) {
    return constant("MTLCommandBufferStatusScheduled");
  }
  wait_until_completed();
  status_was_read_ = true;
  return constant(error_ ? "MTLCommandBufferStatusError" : "MTLCommandBufferStatusCompleted");
}

Error* CommandBuffer::find_failure() const {
  static std::uint64_t executed_count = 0;
  if (++executed_count >= fault_number("command-buffer", UINT64_MAX) ||
      ++queue_->executed_count == fault_number("killed", 0)) {
    return make<Error>(constant("MTLCommandBufferErrorInternal"),
                       "Impacting Interactivity "
                       "(0000000e:kIOGPUCommandBufferCallbackErrorImpactingInteractivity)");
  }
  const std::uint64_t limit_bytes = device().model.working_set_bytes;
  std::uint64_t used_bytes = 0;
  for (const auto& use : uses_) used_bytes += used_buffer(use.first).length();
  if (limit_bytes == 0 || used_bytes <= limit_bytes) return nullptr;
  return make<Error>(constant("MTLCommandBufferErrorOutOfMemory"), "Insufficient Memory");
}

void CommandBuffer::execute() {
  error_ = find_failure();
  for (const auto& use : uses_) used_buffer(use.first).open_for_gpu();
  start_seconds_ = seconds_now();
  if (!error_) {
    for (const std::function<void()>& command : commands_) command();
  }
  end_seconds_ = seconds_now();
  for (const auto& [buffer, writes] : uses_) used_buffer(buffer).add_claim(writes, -1);
  commands_.clear();
  retained_.clear();
  stage_ = Stage::Finished;
  --queue_->unfinished_count;
  tally("command buffers");
}

void add_command_methods() {
  Methods{Device::kClass}.add<new_queue>("newCommandQueue");
  Methods{CommandQueue::kClass}.add<&CommandQueue::new_command_buffer>("commandBuffer");
  const Methods methods{CommandBuffer::kClass};
  methods.add<&CommandBuffer::commit>("commit");
  methods.add<&CommandBuffer::wait_until_completed>("waitUntilCompleted");
  methods.add<&CommandBuffer::status>("status");
  methods.add<&CommandBuffer::error>("error");
  methods.add<&CommandBuffer::start_time>("GPUStartTime");
  methods.add<&CommandBuffer::end_time>("GPUEndTime");
}

}  // namespace metal_double
