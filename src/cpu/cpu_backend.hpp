/// The CPU as a device: fused groups run with SIMD on a pool of threads.
#pragma once

#include <memory>

#include "backend/backend.hpp"
#include "cpu/matmul/accelerate.hpp"
#include "winesap/device.hpp"

namespace winesap::cpu {

/// The chip, its memory, and the instruction set and thread count that `open` would use.
DeviceInfo describe();

/// Throws UsageError if WINESAP_THREADS or WINESAP_ACCELERATE has a value that makes no sense.
std::unique_ptr<Backend> open();

struct Options {
  /// The runtime caches plans by this, so each open back end needs its own.
  std::string id = "cpu";
  int thread_count = 1;
  AccelerateOptions accelerate = {};
};

/// With settings that do not come from the environment.
std::unique_ptr<Backend> open(const Options& options);

}  // namespace winesap::cpu
