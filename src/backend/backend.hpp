/// What the runtime needs from a device. The CPU and the GPU each implement it once.
///
/// Calls take effect in the order in which they are made, though they may return before the work
/// is done. The runtime makes one call at a time. Only a Buffer may be destroyed concurrently.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "compiler/ir/program.hpp"
#include "compiler/target.hpp"
#include "graph/suspicion.hpp"
#include "winesap/device.hpp"

namespace winesap {

/// For each Harm, the checks that would do it, or null. See runtime/ledger.hpp.
using Doubts = std::array<std::shared_ptr<struct Doubt>, kHarmCount>;

/// Device memory, aligned and padded to `compiler::kBufferAlignment` unless it is borrowed. It may
/// be destroyed while work that uses it is still under way.
class Buffer {
 public:
  Buffer(Backend& backend, std::uint64_t size_bytes);
  virtual ~Buffer();
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;

  std::uint64_t size_bytes() const { return size_bytes_; }
  /// Where the host can read the bytes once the device's work is done, or null if it cannot.
  virtual std::byte* host_address() const { return nullptr; }
  /// Whether the bytes are another library's, so that they must never be overwritten.
  virtual bool is_borrowed() const { return false; }

  /// Guarded by the graph lock.
  Doubts doubts;

 private:
  Backend& backend_;
  std::uint64_t size_bytes_;
};

struct Placement {
  Buffer* buffer = nullptr;
  std::uint64_t offset_bytes = 0;
};

/// The time that one launch took on the device.
struct LaunchTime {
  std::string name;
  double seconds = 0;
};

/// A program, made ready for one device.
class Executable {
 public:
  virtual ~Executable() = default;

  /// Starts a run, with a placement for each of the program's buffers.
  virtual void run(std::span<const Placement> placements) = 0;
  /// Runs once, a launch at a time, and waits.
  virtual std::vector<LaunchTime> profile(std::span<const Placement> placements) = 0;
  virtual std::string describe_kernels() const = 0;
};

enum class Tier : std::uint8_t {
  /// For uncompiled work that takes little longer than its launches. Like Generic, but no choice
  /// follows the sizes, as the kernel that it called for would never repay its compiling.
  Light,
  /// For uncompiled work: sizes and numbers are run-time arguments, so that kernels are shared.
  Generic,
  /// For `compile`: sizes and numbers are part of the kernels.
  Specialized,
};

class Backend {
 public:
  virtual ~Backend() = default;

  virtual const DeviceInfo& info() const = 0;
  virtual const compiler::Target& target() const = 0;
  virtual bool supports(DType dtype) const = 0;

  /// The size may be 0. Throws MemoryError if there is no room.
  virtual std::shared_ptr<Buffer> allocate(std::uint64_t size_bytes) = 0;
  /// A buffer that is `bytes` itself and keeps `owner` alive, or null if the device cannot use
  /// them where they are.
  virtual std::shared_ptr<Buffer> borrow(std::span<const std::byte> /*bytes*/,
                                         const std::shared_ptr<const void>& /*owner*/) {
    return nullptr;
  }
  /// `bytes` may be freed as soon as this returns.
  virtual void write(Placement destination, std::span<const std::byte> bytes) = 0;
  /// Waits for earlier work.
  virtual void read(Placement source, std::span<std::byte> bytes) = 0;
  virtual void copy(Placement source, Placement destination, std::uint64_t size_bytes) = 0;

  virtual std::unique_ptr<Executable> prepare(std::shared_ptr<const compiler::Program> program,
                                              Tier tier) = 0;

  virtual void wait() = 0;

  /// What was measured of the device and decides how kernels round. A checkpoint keeps it, so that
  /// kernels made after a resume are the same as before.
  virtual std::string calibration() { return {}; }
  virtual void adopt_calibration(const std::string& /*stored*/) {}

  /// Starts afresh if work has failed, and says whether it did. All buffers are then lost.
  virtual bool reopen_if_failed() { return false; }

  /// The user's limit, or else what the system offers now.
  std::uint64_t budget_bytes();
  /// Whether the budget allows this much more. The system is asked only when the use has grown.
  bool has_room(std::uint64_t size_bytes);
  /// For messages: "the limit on cpu is 1 GiB", and what to do about it.
  std::string describe_budget();
  static std::string advice_on_memory();

  MemoryStats memory_stats() const { return {current_bytes_, peak_bytes_}; }
  void reset_peak_memory() { peak_bytes_ = current_bytes_.load(); }
  /// What buffers hold, and the freed memory that is kept for reuse.
  std::uint64_t reserved_bytes() { return current_bytes_ + cached_bytes(); }
  /// Gives the kept memory back to the system.
  void empty_cache() { release_cached(); }

 protected:
  /// Throws MemoryError unless `has_room`.
  void require_room(std::uint64_t size_bytes);
  /// What the budget last left over. Freed memory that is kept for reuse should stay within it.
  std::uint64_t spare_bytes() const;

 private:
  /// The most that buffers could hold without swapping, those that exist included.
  virtual std::uint64_t offered_bytes() = 0;
  virtual std::uint64_t cached_bytes() { return 0; }
  virtual void release_cached() {}

  friend class Buffer;
  std::uint64_t last_offer_bytes_ = UINT64_MAX;
  /// Up to this use, the last offer is trusted.
  std::uint64_t trusted_bytes_ = 0;
  std::atomic<std::uint64_t> current_bytes_ = 0;
  std::atomic<std::uint64_t> peak_bytes_ = 0;
};

/// How many kernels the drivers of all GPUs have been given.
std::atomic<std::int64_t>& compiled_kernel_count();

struct DeviceAccess {
  static Backend& backend(Device device) { return *device.backend_; }
  static Device device(Backend& backend) { return Device(&backend); }
};

}  // namespace winesap
