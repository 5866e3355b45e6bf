/// What one of a Mac's GPUs can do, asked once.
#pragma once

#include "gpu/driver.hpp"
#include "gpu/metal/api.hpp"
#include "gpu/metal/msl_printer.hpp"

namespace winesap::gpu::metal {

struct Gpu {
  Reference device;
  /// All but its id.
  DeviceInfo info;
  Capabilities capabilities;
  MslTarget target;
  std::uint64_t language_version = 0;
  /// What may be allocated before work fails for lack of memory, or 0 if Metal does not say.
  std::uint64_t working_set_bytes = 0;
  bool is_low_power = false;
};

Gpu examine_gpu(Id device, const objc::SystemVersion& system);

}  // namespace winesap::gpu::metal
