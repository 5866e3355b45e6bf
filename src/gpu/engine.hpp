/// One open GPU: its driver, its memory, its compiled kernels, and the pace of its submissions.
#pragma once

#include <array>
#include <cstring>
#include <memory>
#include <utility>
#include <vector>

#include "backend/fetching.hpp"
#include "gpu/kernel_compiler.hpp"
#include "gpu/slab_allocator.hpp"
#include "platform/forks.hpp"
#include "support/stopwatch.hpp"

namespace winesap::gpu {

class GpuBuffer final : public Buffer {
 public:
  GpuBuffer(Backend& backend, SlabAllocator& allocator, std::uint64_t size_bytes,
            std::uint64_t spare_bytes)
      : Buffer(backend, size_bytes),
        allocator_(allocator),
        block_(allocator.take(size_bytes, spare_bytes)) {}
  /// In a forked child, the allocator's lock may be held by a thread that is not there.
  ~GpuBuffer() override {
    if (fork_depth_ == fork_depth()) allocator_.give_back(block_);
  }

  /// Throws DeviceError if the buffer was lost when its device was opened anew.
  static void require_kept(Placement placement);

  /// Buffer renaming: if `bytes` are all of the buffer and its slab is busy, it moves to where the
  /// host can write them with no copy by the GPU. Says whether it did.
  bool move_and_fill(std::span<const std::byte> bytes, std::uint64_t spare_bytes) {
    if (bytes.empty() || bytes.size() != size_bytes() || is_viewed_) return false;
    const auto fresh = allocator_.take_for_upload(block_, spare_bytes);
    if (!fresh) return false;
    allocator_.give_back(std::exchange(block_, *fresh));
    std::memcpy(fresh->region.memory->mapped() + fresh->region.offset_bytes, bytes.data(),
                bytes.size());
    return true;
  }

  std::byte* host_address() const override {
    is_viewed_ = true;
    std::byte* const slab = block_.region.memory->mapped();
    return slab == nullptr || SlabAllocator::is_lost(block_) ? nullptr
                                                             : slab + block_.region.offset_bytes;
  }

  static Region region_of(Placement placement) {
    const Region start = static_cast<const GpuBuffer*>(placement.buffer)->block_.region;
    return {start.memory, start.offset_bytes + placement.offset_bytes};
  }

 private:
  SlabAllocator& allocator_;
  SlabAllocator::Block block_;
  /// Whether its address is known outside, so that it must stay there.
  mutable bool is_viewed_ = false;
  int fork_depth_ = fork_depth();
};

struct Pace {
  /// Whether earlier launches must finish first.
  bool barrier = true;
  double estimated_seconds = 0;
  /// Whether the program may be left half done, when the user asks to stop.
  bool interruptible = false;
};

class Engine {
 public:
  Engine(DeviceInfo info, std::unique_ptr<Driver> driver);

  const DeviceInfo& info() const { return info_; }
  Driver& driver() { return *driver_; }
  SlabAllocator& allocator() { return allocator_; }
  kernels::Machine& machine() { return machine_; }

  /// Goes on with a new driver after the old one has failed, in shorter submissions.
  void start_over(std::unique_ptr<Driver> driver);
  /// How often it has. Memory and pipelines from before are of no use.
  int fault_count() const { return fault_count_; }

  KernelCompiler& compiler() { return *compiler_; }
  /// Starts the kernels, and waits for them.
  std::vector<ReadyKernel> make_ready(std::span<const kernels::Request> requests);

  /// Appends the dispatches of a kernel. `regions` must hold those of `launch.buffers`.
  void dispatch(ReadyKernel& kernel, std::span<const Region> regions, const Pace& pace);
  /// Copies to the host after the work so far, and submits.
  Delivery fetch(std::span<const Fetch> fetches);
  /// Called after each program. Work waits for more only while the GPU has enough to do.
  void submit_if_due();
  /// Waits for all submissions but the last, unless the user asks to stop. The work then goes on.
  void drain();
  void wait();

 private:
  void record(ReadyKernel& kernel, std::span<const Region> regions, const Pace& pace);
  void submit();
  std::span<const std::byte> await_fetch(std::uint64_t number);

  DeviceInfo info_;
  std::unique_ptr<Driver> driver_;
  kernels::Machine machine_;
  SlabAllocator allocator_;
  std::unique_ptr<KernelCompiler> compiler_;
  /// Fetches take these in turn. Metal lets the host read only a buffer that the GPU has left.
  std::array<std::unique_ptr<Memory>, 4> fetched_;
  std::uint64_t fetch_count_ = 0;
  double unsubmitted_seconds_ = 0;
  Stopwatch since_submission_;
  double longest_submission_seconds_ = machine_.profile.submissions.longest_seconds;
  int fault_count_ = 0;
};

}  // namespace winesap::gpu
