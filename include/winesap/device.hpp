/// The devices that can run work, and the choice among them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace winesap {

class Backend;

enum class DeviceKind : std::uint8_t { Cpu, Integrated, Discrete, Software };

/// "cpu", "integrated", "discrete" or "software".
std::string_view to_string(DeviceKind kind);

struct DeviceInfo {
  std::string id;    ///< What `Device` takes, such as "vulkan:0".
  std::string name;  ///< The maker's name for the chip.
  DeviceKind kind = DeviceKind::Cpu;
  std::uint64_t memory_bytes = 0;
  std::string driver;  ///< The driver and its version, or the CPU's instruction set and threads.
};

/// An open device: a cheap handle that stays valid until the process ends.
class Device {
 public:
  /// Opens "auto", "gpu", "cpu", "metal[:N]" or "vulkan[:N]".
  /// Throws UsageError, with the cause, if there is no such device.
  explicit Device(std::string_view name);

  const DeviceInfo& info() const;
  const std::string& id() const { return info().id; }
  bool operator==(const Device&) const = default;

 private:
  friend struct DeviceAccess;
  explicit Device(Backend* backend) : backend_(backend) {}
  Backend* backend_;
};

/// Every device that can run work here. The CPU is always among them.
std::vector<DeviceInfo> devices();

/// Where new tensors go: the innermost DeviceScope of this thread, else the device given to
/// `set_default_device`, else the one that WINESAP_DEVICE names, else "auto".
Device default_device();
void set_default_device(Device device);

/// Makes a device the default of this thread while the scope lives.
class DeviceScope {
 public:
  explicit DeviceScope(Device device);
  ~DeviceScope();
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;

 private:
  Backend* previous_;
};

/// Waits for all the work that has been started on `device`, and throws its errors: those of
/// the device, and any bad index that this thread's work met and no read has reported.
void synchronize(Device device = default_device());

/// The bytes that tensors and running programs hold on a device.
struct MemoryStats {
  std::uint64_t current_bytes = 0;
  std::uint64_t peak_bytes = 0;
};

MemoryStats memory_stats(Device device = default_device());
void reset_peak_memory(Device device = default_device());

}  // namespace winesap
