/// What a GPU API must provide. A driver allocates, copies, compiles, launches and waits, and
/// knows no op.
///
/// Work is recorded into an open submission, and reaches the GPU at `submit`, `wait` or `download`.
/// Copies are ordered after all earlier work and before all later work. Failures throw DeviceError;
/// once work has failed, every later wait throws. Only `compile`, `translate` and the destructors
/// of Memory and Pipeline may be called from several threads at once.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "gpu/ir/kernel.hpp"
#include "gpu/profiles/family.hpp"
#include "winesap/device.hpp"

namespace winesap::gpu {

struct Capabilities {
  /// Every subgroup has at least this many threads. 1 means that ShuffleXor must not be used.
  std::uint32_t subgroup_width = 1;
  std::uint32_t max_group_threads = 256;
  std::uint32_t shared_memory_bytes = 16384;
  /// The cores that each run whole threadgroups, or a guess where the system does not tell.
  std::uint32_t compute_units = 8;
  std::uint64_t max_allocation_bytes = 0;
  bool unified_memory = false;
  /// The elements that Left and Right tiles may have. If there are any, a subgroup has exactly
  /// `subgroup_width` threads, and a kernel with tiles must have whole subgroups.
  std::vector<ir::Element> tile_elements = {};
  ir::TileShape tile_shape = {};
  /// Whether the API promises a correctly rounded f32 Divide. Vulkan allows 2.5 ulp.
  bool rounds_quotients = false;
  Family family = Family::Unknown;
  bool units_are_guessed = false;
};

/// One allocation. Destroying it is safe while recorded work still uses it, and so it is for a
/// Pipeline: the driver keeps what is beneath them until that work is done.
class Memory {
 public:
  virtual ~Memory() = default;

  /// Where the host can read it at full speed once all work is done, or null.
  virtual std::byte* mapped() const = 0;
};

class Pipeline {
 public:
  virtual ~Pipeline() = default;
};

struct Region {
  Memory* memory = nullptr;
  std::uint64_t offset_bytes = 0;
};

struct Dispatch {
  const Pipeline* pipeline = nullptr;
  /// One for each of the kernel's buffers. Many may lie in one Memory.
  std::span<const Region> buffers = {};
  std::span<const std::uint32_t> parameters = {};
  /// The range of the grid to run. The driver cuts it further if the API has a limit.
  std::uint32_t first_group = 0;
  std::uint32_t group_count = 1;
  /// Whether all earlier dispatches, in any submission, must finish first.
  bool barrier = true;
};

/// Where in a Memory the host may write through `mapped`, without waiting.
enum class HostWrites : std::uint8_t {
  Nowhere,
  /// In the parts that no unfinished work uses.
  Unused,
  Anywhere,
};

class Driver {
 public:
  virtual ~Driver() = default;

  virtual const Capabilities& capabilities() const = 0;

  /// What the system would now let this process's allocations hold in all, or 0 if it does not say.
  virtual std::uint64_t offered_bytes() const { return 0; }
  /// Throws MemoryError if there is no room.
  virtual std::unique_ptr<Memory> allocate(std::uint64_t size_bytes) = 0;
  /// It does not block. The answer holds until more work is recorded.
  virtual HostWrites host_writes(const Memory& /*memory*/) { return HostWrites::Nowhere; }
  /// Whether `host_writes` ever allows any.
  virtual bool allows_host_writes() const { return false; }
  /// `bytes` may be freed as soon as this returns.
  virtual void upload(Region destination, std::span<const std::byte> bytes) = 0;
  /// Waits for earlier work.
  virtual void download(Region source, std::span<std::byte> bytes) = 0;
  virtual void copy(Region source, Region destination, std::uint64_t size_bytes) = 0;

  /// These three let the host read without waiting for later work. Only copies may use such memory.
  /// It is mapped, or null if the driver has none.
  virtual std::unique_ptr<Memory> allocate_for_host(std::uint64_t /*size_bytes*/) {
    return nullptr;
  }
  /// As `submit`, and the host sees what was copied once that submission has finished.
  virtual void submit_for_host() { submit(); }
  /// Whether all work that uses it has finished. It does not block.
  virtual bool is_idle(const Memory& /*memory*/) { return false; }

  /// Uses and fills the disk cache.
  virtual std::unique_ptr<Pipeline> compile(const ir::Kernel& kernel) = 0;
  /// The kernel as text, in the form nearest to what the API is given.
  virtual std::string describe(const ir::Kernel& kernel) const = 0;
  /// The very bytes that the API is given.
  virtual std::string translate(const ir::Kernel& kernel) const { return describe(kernel); }

  virtual void dispatch(const Dispatch& dispatch) = 0;
  /// Runs the dispatches one after another, waits, and gives the GPU's seconds for each.
  virtual std::vector<double> time(std::span<const Dispatch> dispatches) = 0;

  /// Hands the open submission to the GPU. It blocks only while several others are unfinished.
  virtual void submit() = 0;
  /// How many submissions the GPU has not finished. It does not block.
  virtual int submissions_in_flight() = 0;
  /// Waits for the oldest of them. There must be one.
  virtual void wait_for_oldest() = 0;
  virtual void wait() = 0;
};

/// A GPU that was found and can be opened.
struct Adapter {
  DeviceInfo info;
  std::function<std::unique_ptr<Driver>()> open;
};

/// Why an API, or one of its devices, cannot be used.
struct Problem {
  std::string cause;
  std::string fix;
};

/// What one API offers here. Looking never throws.
struct Survey {
  std::vector<Adapter> adapters;
  std::vector<Problem> problems;
};

}  // namespace winesap::gpu
