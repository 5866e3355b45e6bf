/// What work costs on one device, as far as the compiler and the runtime choose by it. The defaults
/// are the CPU's profile. Those of the GPUs are in gpu/profiles.
#pragma once

#include <cstdint>

namespace winesap::compiler {

/// The most that a node may have for the device to be done with it in tens of microseconds, even
/// with a kernel that fits badly.
struct LightWork {
  std::int64_t elements = 1 << 20;
  /// Of a matmul.
  std::int64_t products = 1 << 25;
  /// Of each sum, and of a sum that is the only one.
  std::int64_t terms = 1 << 13;
  std::int64_t terms_of_one_sum = 1 << 17;
  std::int64_t sums = 1 << 15;
  /// Of a scatter.
  std::int64_t updates = 1 << 10;
};

/// The limits of one kernel, which keep it within its registers and the compile time that it is
/// worth. Every other bound on fusion is a share or a multiple of these.
struct KernelLimits {
  int expressions = 256;
  int buffers = 32;
  int reductions = 8;
  /// Of the index of a store: its axes, quotients and remainders.
  int index_atoms = 48;
  /// How many places an epilogue may store one result to. A thread holds the loads for all of them.
  int broadcast = 4;
};

struct DeviceCosts {
  /// A smaller tensor stays in the cache, and costs nothing to store, load or compute.
  std::int64_t cached_elements = 1 << 17;
  /// The memory traffic that takes as long as a launch, or as a barrier before one.
  double launch_bytes = 6e6;
  /// Memory bounds the batch, so a byte that is held counts as this many that are moved.
  double held_byte_cost = 3;
  /// A group that adds more than this to the memory in use runs as late as it can.
  std::uint64_t worth_waiting_bytes = 1 << 20;
  /// A larger temporary is overwritten in place where it can be, and a block of logits is larger.
  std::uint64_t large_bytes = 32 << 20;
  /// A program that holds more than this for later spends a little more time to hold less.
  std::uint64_t ample_bytes = 1 << 30;
  /// The least that a block of logits has in each column. Each block costs a pass over the weight's
  /// gradient, which only so many rows' arithmetic hides.
  std::int64_t block_column_bytes = 2048;
  /// A table's gradient is kept as its nonzero rows if it has this many rows for each update.
  std::int64_t sparse_rows = 8;
  /// The arithmetic that takes as long as moving a byte.
  double flops_per_byte = 10;
  /// The plain operations that a function such as exp amounts to.
  int library_function_operations = 5;
  /// Up to this many plain operations cost less than a trip to memory.
  int light_operations = 4;
  /// The plain operations that it amounts to when a view deals windows out, as in a pooling's
  /// gradient. Its runs are short, which matters where neighbours share a SIMD register.
  int spread_operations = 0;

  /// Beyond this a group takes long enough that its own launch costs nothing to speak of.
  std::int64_t small_group_points = 1 << 20;
  /// Up to this a group takes no longer than its launch.
  std::int64_t tiny_group_points = 1 << 12;

  /// The memory traffic that takes as long as the host's share of running one more program.
  double program_bytes = 1 << 16;

  /// The length of a part of a split sum is rounded up to a multiple of this.
  std::int64_t part_multiple = 32;
  /// A convolution's groups with fewer columns than this would leave most of a tile empty.
  std::int64_t narrow_group = 8;
  /// The rows whose moments are taken together: the height of a matmul's largest tiles.
  std::int64_t moment_block_rows = 128;
  /// What Winograd's transform of a weight costs, as a multiple of `Target::transform_cost`.
  double weight_transform_share = 1.5;
  /// Winograd's method must take less than this share of the direct time, as it needs more memory
  /// and more launches.
  double winograd_margin = 0.92;

  LightWork light_work = {};
  KernelLimits kernel = {};
};

}  // namespace winesap::compiler
