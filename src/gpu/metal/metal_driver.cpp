#include "gpu/metal/metal_driver.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "gpu/ir/builder.hpp"
#include "gpu/metal/encode_dispatch.hpp"
#include "gpu/metal/pipeline.hpp"
#include "gpu/metal/staging.hpp"
#include "gpu/support/checks.hpp"
#include "support/arithmetic.hpp"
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
  explicit MetalDriver(Gpu gpu)
      : gpu_(std::move(gpu)),
        byte_copy_(compile_pipeline(gpu_, byte_copy_kernel())),
        stream_(gpu_),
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
  /// Metal grants more than the working set, and then fails the work that uses it.
  std::unique_ptr<Allocation> allocate_within_working_set(std::uint64_t size_bytes) const {
    const std::uint64_t limit_bytes = gpu_.working_set_bytes;
    if (limit_bytes > 0 && kAllocatedSize(gpu_.device.get()) + size_bytes > limit_bytes) {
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

/// A GPU can be listed and still run nothing, as in some virtual machines and remote sessions.
void prove_working(Driver& driver, const std::string& name) {
  std::array<std::uint8_t, 4> bytes = {7, 0, 0, 0};
  const std::unique_ptr<Memory> memory = driver.allocate(bytes.size());
  driver.upload({memory.get()}, std::as_bytes(std::span(bytes)));
  driver.copy({memory.get()}, {memory.get(), 1}, 1);
  driver.download({memory.get()}, std::as_writable_bytes(std::span(bytes)));
  if (bytes[1] != 7) throw DeviceError(text("{} ran a first kernel and got it wrong", name));
}

}  // namespace

std::unique_ptr<Driver> open_driver(const Gpu& gpu) {
  const AutoreleasePool pool;
  if (is_true(objc::kRespondsTo(gpu.device.get(), kSetConcurrentCompilation.selector()))) {
    kSetConcurrentCompilation(gpu.device.get(), Bool::Yes);
  }
  auto driver = std::make_unique<MetalDriver>(gpu);
  prove_working(*driver, gpu.info.name);
  return driver;
}

}  // namespace winesap::gpu::metal
