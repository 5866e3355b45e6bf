/// The CPU as a device: fused groups run with SIMD on a pool of threads.
#pragma once

#include <memory>

#include "backend/backend.hpp"
#include "winesap/device.hpp"

namespace winesap::cpu {

/// The chip, its memory, and the instruction set and thread count that `open` would use.
DeviceInfo describe();

/// Throws UsageError if WINESAP_THREADS is not a positive whole number.
std::unique_ptr<Backend> open();

}  // namespace winesap::cpu
