#include "gpu/engine.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "gpu/launch_blocking.hpp"
#include "platform/power.hpp"
#include "support/arithmetic.hpp"
#include "support/interruption.hpp"
#include "winesap/error.hpp"

namespace winesap::gpu {

void GpuBuffer::require_kept(Placement placement) {
  const auto* buffer = static_cast<const GpuBuffer*>(placement.buffer);
  if (buffer == nullptr || !SlabAllocator::is_lost(buffer->block_)) return;
  throw DeviceError(
      "a tensor was lost when its device failed; make the data again, seed the random generator, "
      "and load the model and the optimizer from a checkpoint");
}

Engine::Engine(DeviceInfo info, std::unique_ptr<Driver> driver)
    : info_(std::move(info)),
      driver_(std::move(driver)),
      machine_{.capabilities = driver_->capabilities(),
               .unrolls = info_.kind != DeviceKind::Software},
      allocator_(*driver_),
      compiler_(std::make_unique<KernelCompiler>(*driver_)) {}

void Engine::start_over(std::unique_ptr<Driver> driver) {
  allocator_.start_over(*driver);
  compiler_ = std::make_unique<KernelCompiler>(*driver);
  fetched_ = {};
  fetch_count_ += fetched_.size();
  driver_ = std::move(driver);
  ++fault_count_;
  longest_submission_seconds_ =
      std::max(longest_submission_seconds_ / 4, machine_.profile.submissions.worthwhile_seconds);
  unsubmitted_seconds_ = 0;
}

std::vector<ReadyKernel> Engine::make_ready(std::span<const kernels::Request> requests) {
  std::vector<ReadyKernel> ready;
  for (PendingKernel& kernel : compiler_->start(requests)) ready.push_back(kernel.finish());
  return ready;
}

void Engine::dispatch(ReadyKernel& kernel, std::span<const Region> regions, const Pace& pace) {
  if (!is_launch_blocking()) return record(kernel, regions, pace);
  const KernelAnnouncement announcement(kRunningKernel, kernel.name);
  record(kernel, regions, pace);
  wait();
}

// Cutting the grid changes the order of no sum.
void Engine::record(ReadyKernel& kernel, std::span<const Region> regions, const Pace& pace) {
  kernels::LaunchKernel& launch = kernel.launch;
  const double iteration_seconds = pace.estimated_seconds / launch.iterations;
  // Pieces with few threadgroups leave cores idle, which is worth it only once work has been
  // killed.
  const double fewest_groups =
      (fault_count_ > 0 ? 1.0 : machine_.profile.submissions.fewest_core_groups) *
      machine_.capabilities.compute_units;
  const auto pieces = static_cast<std::uint32_t>(
      std::clamp(std::ceil(iteration_seconds / longest_submission_seconds_), 1.0,
                 std::max(1.0, launch.group_count / fewest_groups)));
  const std::uint32_t piece_groups = divide_up(launch.group_count, pieces);
  for (std::uint32_t iteration = 0; iteration < launch.iterations; ++iteration) {
    if (launch.iteration_parameter) launch.parameters[*launch.iteration_parameter] = iteration;
    for (std::uint32_t first = 0; first < launch.group_count; first += piece_groups) {
      if (unsubmitted_seconds_ > longest_submission_seconds_ / 2) {
        submit();
        if (pace.interruptible) check_for_interruption();
      }
      driver_->dispatch({kernel.pipeline.get(), regions, launch.parameters, first,
                         std::min(piece_groups, launch.group_count - first),
                         first == 0 && (pace.barrier || iteration > 0)});
      unsubmitted_seconds_ += iteration_seconds / pieces;
    }
  }
}

void Engine::submit() {
  const KeepAwake awake;
  unsubmitted_seconds_ = 0;
  since_submission_ = {};
  driver_->submit();
}

Delivery Engine::fetch(std::span<const Fetch> fetches) {
  std::unique_ptr<Memory>& memory = fetched_[++fetch_count_ % fetched_.size()];
  if (!memory) memory = driver_->allocate_for_host(kMostFetchedBytes);
  if (!memory) return [] { return std::span<const std::byte>(); };
  for (const Fetch& one : fetches) {
    GpuBuffer::require_kept(one.source);
    driver_->copy(GpuBuffer::region_of(one.source), {memory.get(), one.offset_bytes},
                  one.size_bytes);
  }
  const KeepAwake awake;
  unsubmitted_seconds_ = 0;
  since_submission_ = {};
  driver_->submit_for_host();
  return [this, number = fetch_count_, depth = fork_depth()] {
    return depth == fork_depth() ? await_fetch(number) : std::span<const std::byte>();
  };
}

std::span<const std::byte> Engine::await_fetch(std::uint64_t number) {
  if (number + fetched_.size() <= fetch_count_) return {};
  const Memory& memory = *fetched_[number % fetched_.size()];
  // The host will wait, and the GPU must not run dry meanwhile.
  if (unsubmitted_seconds_ > 0) submit();
  while (!driver_->is_idle(memory)) {
    check_for_interruption();
    driver_->wait_for_oldest();
  }
  return {memory.mapped(), kMostFetchedBytes};
}

void Engine::submit_if_due() {
  const KeepAwake awake;
  const Profile::Submissions& due = machine_.profile.submissions;
  if (unsubmitted_seconds_ < due.least_seconds) return;
  if (unsubmitted_seconds_ < due.pause_seconds && since_submission_.seconds() < due.pause_seconds)
    return;
  if (unsubmitted_seconds_ >= due.worthwhile_seconds || driver_->submissions_in_flight() < 2)
    submit();
}

void Engine::drain() {
  while (driver_->submissions_in_flight() > 1) {
    check_for_interruption();
    driver_->wait_for_oldest();
  }
}

void Engine::wait() {
  drain();
  unsubmitted_seconds_ = 0;
  driver_->wait();
}

}  // namespace winesap::gpu
