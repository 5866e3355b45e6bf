/// Runs one dispatch on the CPU: a group at a time, with each of its threads a coroutine.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "metal_double/compiler/kernels.hpp"
#include "metal_double/executor/watched_memory.hpp"

namespace metal_double {

using Triple = std::array<unsigned, 3>;

/// A buffer from some offset on.
struct View {
  WatchedMemory* memory = nullptr;
  std::uint64_t offset_bytes = 0;
  bool writable = false;
};

/// At most one of these is set.
struct Argument {
  View view = {};
  std::vector<std::byte> bytes = {};
  std::uint64_t threadgroup_bytes = 0;
};

struct Launch {
  const Kernel* kernel = nullptr;
  Triple groups = {};
  Triple threads = {};
  unsigned simd_width = 0;
  /// Whether all earlier work is known to have finished.
  bool follows_barrier = false;
  /// One for each parameter.
  std::vector<Argument> arguments = {};
  /// What the kernel may reach by address.
  std::vector<View> resources = {};
};

/// Only one may run at a time.
void run_launch(const Launch& launch);

}  // namespace metal_double
