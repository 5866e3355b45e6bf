#include "gpu/metal/metal_driver.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "gpu/ir/builder.hpp"
#include "gpu/metal/encode_dispatch.hpp"
#include "gpu/metal/pipeline.hpp"
#include "gpu/metal/self_test.hpp"
#include "gpu/metal/staging.hpp"
#include "gpu/support/checks.hpp"
#include "platform/memory.hpp"
#include "support/arithmetic.hpp"
#include "support/environment.hpp"
#include "support/stopwatch.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"

namespace winesap::gpu::metal {
namespace {

constexpr std::uint32_t kByteCopyThreads = 64;
constexpr std::uint64_t kMaxByteCopyBytes = std::uint64_t{1} << 30U;

/// Copies what a blit cannot. Its parameters are the two offsets and the size.
ir::Kernel byte_copy_kernel() {
  ir::Builder builder("copy_bytes", kByteCopyThreads);
  const int source = builder.add_buffer(ir::Element::U8);
  const int destination = builder.add_buffer(ir::Element::U8);
  const ir::Value index = (builder.group_id() * kByteCopyThreads) + builder.thread_id();
  builder.when(index < builder.parameter(2), [&] {
    builder.store(destination, builder.parameter(1) + index,
                  builder.load(source, builder.parameter(0) + index));
  });
  return builder.finish();
}

Region advanced(Region region, std::uint64_t bytes) {
  return {region.memory, region.offset_bytes + bytes};
}

std::byte* host_address(Region region) {
  return allocation_of(region).contents + region.offset_bytes;
}

Allocation& checked_allocation(Region region, std::uint64_t size_bytes) {
  check_range(region.offset_bytes, size_bytes, allocation_of(region).size_bytes);
  return allocation_of(region);
}

/// The caller's thread may have no autorelease pool, so each entry point makes one.
class MetalDriver final : public Driver {
 public:
  MetalDriver(Gpu gpu, Encoding encoding)
      : gpu_(std::move(gpu)),
        byte_copy_(compile_pipeline(gpu_, byte_copy_kernel())),
        stream_(gpu_, encoding),
        staging_(gpu_, stream_) {}

  const Capabilities& capabilities() const override { return gpu_.capabilities; }

  std::uint64_t offered_bytes() const override { return gpu_.working_set_bytes; }

  std::unique_ptr<Memory> allocate(std::uint64_t size_bytes) override {
    const AutoreleasePool pool;
    if (size_bytes <= capabilities().max_allocation_bytes) {
      if (auto allocation = allocate_within_working_set(size_bytes)) return allocation;
      // Memory that was freed comes back only when the work that uses it has finished.
      wait();
      if (auto allocation = allocate_within_working_set(size_bytes)) return allocation;
    }
    throw_no_room(gpu_.info.name, size_bytes, capabilities());
  }

  bool allows_host_writes() const override { return capabilities().unified_memory; }

  HostWrites host_writes(const Memory& memory) override {
    const AutoreleasePool pool;
    const auto& allocation = static_cast<const Allocation&>(memory);
    // MTLBuffer.h leaves a buffer undefined if both sides write it, even in different places.
    if (allocation.contents == nullptr || !stream_.has_finished(allocation.last_write)) {
      return HostWrites::Nowhere;
    }
    return stream_.has_finished(allocation.last_use) ? HostWrites::Anywhere : HostWrites::Unused;
  }

  void upload(Region destination, std::span<const std::byte> bytes) override {
    if (bytes.empty()) return;
    const AutoreleasePool pool;
    const Allocation& allocation = checked_allocation(destination, bytes.size());
    if (allocation.contents != nullptr && stream_.has_finished(allocation.last_use)) {
      std::memcpy(host_address(destination), bytes.data(), bytes.size());
      return;
    }
    for (std::uint64_t done = 0; done < bytes.size(); done += Staging::kChunkBytes) {
      // The GPU moves one chunk while the host fills the next.
      if (done > 0) submit();
      const std::uint64_t size_bytes =
          std::min<std::uint64_t>(bytes.size() - done, Staging::kChunkBytes);
      const Region chunk = staging_.take(size_bytes);
      std::memcpy(host_address(chunk), bytes.data() + done, size_bytes);
      copy(chunk, advanced(destination, done), size_bytes);
    }
  }

  void download(Region source, std::span<std::byte> bytes) override {
    if (bytes.empty()) return;
    const AutoreleasePool pool;
    if (checked_allocation(source, bytes.size()).contents != nullptr) {
      wait();
      std::memcpy(bytes.data(), host_address(source), bytes.size());
      return;
    }
    for (std::uint64_t done = 0; done < bytes.size(); done += Staging::kChunkBytes) {
      const std::uint64_t size_bytes =
          std::min<std::uint64_t>(bytes.size() - done, Staging::kChunkBytes);
      const Region chunk = staging_.take(size_bytes);
      copy(advanced(source, done), chunk, size_bytes);
      wait();
      std::memcpy(bytes.data() + done, host_address(chunk), size_bytes);
    }
  }

  void copy(Region source, Region destination, std::uint64_t size_bytes) override {
    if (size_bytes == 0) return;
    const AutoreleasePool pool;
    checked_allocation(source, size_bytes);
    checked_allocation(destination, size_bytes);
    const bool is_aligned = (source.offset_bytes | destination.offset_bytes) % 4 == 0;
    std::uint64_t done = is_aligned ? size_bytes / 4 * 4 : 0;
    if (done > 0) stream_.blit(source, destination, done);
    for (; done < size_bytes; done += kMaxByteCopyBytes) {
      copy_bytes(advanced(source, done), advanced(destination, done),
                 static_cast<std::uint32_t>(std::min(size_bytes - done, kMaxByteCopyBytes)));
    }
  }

  std::unique_ptr<Memory> allocate_for_host(std::uint64_t size_bytes) override {
    const AutoreleasePool pool;
    return try_to_allocate(gpu_, size_bytes, true);
  }

  bool is_idle(const Memory& memory) override {
    const AutoreleasePool pool;
    // This throws if the work has failed.
    stream_.count_unfinished();
    return stream_.has_finished(static_cast<const Allocation&>(memory).last_use);
  }

  std::unique_ptr<Pipeline> compile(const ir::Kernel& kernel) override {
    return compile_pipeline(gpu_, kernel);
  }

  std::string describe(const ir::Kernel& kernel) const override {
    return print_msl(kernel, gpu_.target);
  }

  void dispatch(const Dispatch& dispatch) override {
    const AutoreleasePool pool;
    encode_dispatch(gpu_, stream_, dispatch);
  }

  /// Metal times whole command buffers, so each dispatch gets its own.
  std::vector<double> time(std::span<const Dispatch> dispatches) override {
    wait();
    std::vector<double> seconds;
    for (const Dispatch& one : dispatches) {
      const Stopwatch stopwatch;
      dispatch(one);
      wait();
      const bool is_known = one.group_count > 0 && stream_.last_seconds() > 0;
      seconds.push_back(is_known ? stream_.last_seconds() : stopwatch.seconds());
    }
    return seconds;
  }

  void submit() override {
    const AutoreleasePool pool;
    stream_.submit();
  }

  int submissions_in_flight() override {
    const AutoreleasePool pool;
    return stream_.count_unfinished();
  }

  void wait_for_oldest() override {
    const AutoreleasePool pool;
    stream_.finish_oldest();
  }

  void wait() override {
    const AutoreleasePool pool;
    stream_.wait();
  }

 private:
  /// Metal grants more than the working set, and may then fail the work that uses it. That risk is
  /// for a user to take, with a higher limit, which the back end keeps to.
  std::unique_ptr<Allocation> allocate_within_working_set(std::uint64_t size_bytes) const {
    const std::uint64_t limit_bytes = gpu_.working_set_bytes;
    const bool is_raised =
        memory_limit_bytes() != kNoMemoryLimit && memory_limit_bytes() > limit_bytes;
    if (limit_bytes > 0 && !is_raised &&
        kAllocatedSize(gpu_.device.get()) + size_bytes > limit_bytes) {
      return nullptr;
    }
    return try_to_allocate(gpu_, size_bytes, capabilities().unified_memory);
  }

  void copy_bytes(Region source, Region destination, std::uint32_t size_bytes) {
    std::array<Region, 2> buffers = {source, destination};
    std::array<std::uint32_t, 3> parameters = {0, 0, size_bytes};
    for (std::size_t i = 0; i < buffers.size(); ++i) {
      parameters[i] = buffers[i].offset_bytes % 64;
      buffers[i].offset_bytes -= parameters[i];
    }
    dispatch({byte_copy_.get(), buffers, parameters, 0, divide_up(size_bytes, kByteCopyThreads)});
    stream_.request_barrier();
  }

  Gpu gpu_;
  std::unique_ptr<Pipeline> byte_copy_;
  CommandStream stream_;
  Staging staging_;
};

/// Radeons read stale data in a concurrent encoder, whatever its barriers (llama.cpp's issues 19563
/// and 25866). Apple Silicon is the only kind of GPU on which such encoders are in wide use.
Encoding safe_encoding(const Gpu& gpu) {
  return is_true(kSupportsFamily(gpu.device.get(), kGPUFamilyApple7)) ? Encoding::Concurrent
                                                                      : Encoding::Serial;
}

/// Takes the next plainer way to give a kernel over 30 tensors. False if there is none.
bool simplify_binding(Gpu& gpu) {
  if (!std::exchange(gpu.target.has_addresses, false)) {
    return std::exchange(gpu.target.slab_slots, 1) > 1;
  }
  // An offset into a slab has 32 bits.
  std::uint64_t& limit_bytes = gpu.capabilities.max_allocation_bytes;
  limit_bytes = std::min<std::uint64_t>(limit_bytes, UINT32_MAX);
  return true;
}

/// Warns of a failed test if there is a `fallback`, and otherwise throws.
void report_self_test(const Gpu& gpu, const std::string& failure, const char* fallback) {
  const std::string what = text("{} failed its self-test: {}", gpu.info.name, failure);
  if (fallback == nullptr) throw DeviceError(what + "; update macOS, or use the device \"cpu\"");
  log_line(LogLevel::Warning, text("{}; {}, which is slower", what, fallback));
}

}  // namespace

std::unique_ptr<Driver> open_driver(Gpu gpu) {
  const AutoreleasePool pool;
  if (is_true(objc::kRespondsTo(gpu.device.get(), kSetConcurrentCompilation.selector()))) {
    kSetConcurrentCompilation(gpu.device.get(), Bool::Yes);
  }
  for (Encoding encoding = safe_encoding(gpu);;) {
    auto driver = std::make_unique<MetalDriver>(gpu, encoding);
    prove_working(*driver, gpu.info.name);
    if (const auto stale = test_dependent_dispatches(*driver)) {
      const bool can_change = std::exchange(encoding, Encoding::Serial) != Encoding::Serial;
      report_self_test(gpu, *stale, can_change ? "kernels will run one at a time" : nullptr);
    } else if (const auto unbound = test_many_buffers(*driver)) {
      const bool can_change = simplify_binding(gpu);
      report_self_test(gpu, *unbound, can_change ? "they will be bound another way" : nullptr);
    } else {
      return driver;
    }
  }
}

}  // namespace winesap::gpu::metal
