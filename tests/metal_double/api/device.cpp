#include "metal_double/api/device.hpp"

#include "metal_double/loader.hpp"
#include "metal_double/system/exports.hpp"
#include "metal_double/tables.hpp"

namespace metal_double {
namespace {

/// The list stays empty until the default device has been asked for, as it can on a Mac.
std::vector<Held<Device>>& known_devices() {
  static auto* const devices = new std::vector<Held<Device>>;
  return *devices;
}

void set_concurrent_compilation(Handle& /*self*/, bool /*wanted*/) {}

}  // namespace

bool Device::supports_family(std::int64_t family) const {
  const auto number = static_cast<std::uint64_t>(family);
  require(is_constant("MTLGPUFamily", number), family, " is not a MTLGPUFamily");
  if (number < constant("MTLGPUFamilyMac1")) {
    return number < constant("MTLGPUFamilyApple1") + static_cast<std::uint64_t>(model.apple_family);
  }
  if (number <= constant("MTLGPUFamilyMac2")) return model.is_mac2;
  if (number == constant("MTLGPUFamilyMetal4")) {
    return model.apple_family >= 7 && personality().macos >= 2600;
  }
  return number != constant("MTLGPUFamilyMetal3") || model.is_metal3;
}

void add_device_methods() {
  const Methods methods{Device::kClass};
  methods.add<&Device::name>("name");
  methods.add<&Device::supports_family>("supportsFamily:");
  methods.add<&Device::has_unified_memory>("hasUnifiedMemory");
  methods.add<&Device::is_low_power>("isLowPower");
  methods.add<&Device::max_buffer_length>("maxBufferLength");
  methods.add<&Device::working_set_size>("recommendedMaxWorkingSetSize");
  methods.add<&Device::allocated_size>("currentAllocatedSize");
  methods.add<&Device::threadgroup_length>("maxThreadgroupMemoryLength");
  methods.add<&Device::max_threads>("maxThreadsPerThreadgroup");
  methods.add<set_concurrent_compilation>("setShouldMaximizeConcurrentCompilation:");
}

}  // namespace metal_double

void* metal_double_default_device() {
  using namespace metal_double;
  start_runtime();
  const std::scoped_lock lock(double_mutex());
  if (!is_loaded("CoreGraphics") || fault("no-device")) return nullptr;
  if (known_devices().empty()) {
    for (const GpuModel& gpu : personality().gpus) known_devices().emplace_back(make<Device>(gpu));
  }
  return fault("no-default-device") ? nullptr : owned(known_devices().back().get())->handle;
}

void* metal_double_all_devices() {
  using namespace metal_double;
  start_runtime();
  const std::scoped_lock lock(double_mutex());
  auto* array = make<Array>();
  for (const Held<Device>& device : known_devices()) array->items.emplace_back(device.get());
  return owned(array)->handle;
}
