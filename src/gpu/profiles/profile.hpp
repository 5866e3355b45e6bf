/// Every number by which kernels, fusion and submissions are fitted to a family of GPUs. A profile
/// decides speed and the order of sums, and never whether a kernel is right: what a device can do
/// is in its `Capabilities`.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "compiler/device_costs.hpp"
#include "gpu/profiles/family.hpp"
#include "winesap/device.hpp"

namespace winesap::gpu {

struct Profile {
  /// A core runs whole threadgroups. Rates are for one core and one of its cycles.
  struct Core {
    double cycles_per_second;
    /// Fused multiply-adds of float32.
    double lanes;
    /// Of 32 bits, and the most of them that one thread can have.
    double registers;
    std::uint32_t thread_registers;
    /// The shared memory that the threadgroups on a core have between them, and what each takes
    /// besides its own.
    double shared_bytes;
    double reserved_shared_bytes;
    /// Of four bytes each. Threads that meet in one take turns.
    std::uint32_t shared_banks;
    /// What a copy that is too large for any cache loads and stores.
    double memory_bytes_per_cycle;
    /// The least that a load takes from memory.
    std::uint32_t sector_bytes;
    /// Enough threads to hide the latency of memory.
    std::int64_t filling_threads;
    /// The size of a threadgroup, and the most in a matmul's.
    std::uint32_t group_threads;
    /// A launch that waits for the one before it.
    double launch_cycles;
  };

  /// The terms of the estimate in kernels/tiling_choice.cpp.
  struct Matmul {
    /// Through whichever cache holds them.
    double result_bytes_per_cycle;
    double operand_bytes_per_cycle;
    double packed_operand_bytes_per_cycle;
    /// How many times faster than the lanes matrix units multiply, where there are any.
    double matrix_unit_speed;
    /// For 32 threads to read 16 bytes each from shared memory.
    double shared_read_cycles;
    double packed_shared_read_cycles;
    /// For a thread to stage a word, as it is or widened from 16 bits, and for the rest of a step.
    double staging_instructions;
    double widening_instructions;
    double step_instructions;
    /// A thread's registers for each sum, and besides those with a light or a heavy epilogue.
    double registers_per_sum;
    double light_registers;
    double heavy_registers;
    /// What a light one moves at most for each sum.
    int light_epilogue_bytes;
    /// The share of its further bytes that an epilogue waits for again in each later patch.
    double patch_wait_share;
    double tile_patch_wait_share;
    /// For a sum to pass through shared memory.
    double gathering_cycles;
    /// The latencies of a threadgroup that has its core to itself.
    double load_cycles;
    double instruction_cycles;
    double barrier_cycles;
    double slice_cycles;
    double epilogue_byte_cycles;
    double start_cycles;
    /// What one more sum or staged word of a thread costs in compiling, where that counts.
    double compile_cycles;
    /// How much faster than their estimate matrix tiles are taken to be until they are timed.
    double untimed_tile_speed;
    /// How much faster than their estimate 16-bit tiles are, beside float32 ones.
    double packed_tile_speed;
    /// Whether register tiles are left to the matmuls that no matrix tile fits into.
    bool defaults_to_matrix_tiles;
    /// Split-K: the shortest part, the bytes that summing moves for each partial sum, and the share
    /// of the whole matmul's time that the parts must stay below, as they need memory.
    std::int64_t shortest_part;
    double part_bytes;
    double split_margin;
  };

  /// Which tilings are offered, and how their threads are laid out.
  struct Tilings {
    /// A tile, and a thread's or a subgroup's part. It has a thread for each row and each column.
    struct Extra {
      std::uint32_t rows;
      std::uint32_t columns;
      std::uint32_t depth;
      std::uint32_t part_rows;
      std::uint32_t part_columns;
    };

    /// A square tile, and the rows and columns of a thread's or a subgroup's part.
    struct Generic {
      std::uint32_t side;
      std::uint32_t depth;
      std::uint32_t part_rows;
      std::uint32_t part_columns;
      std::uint32_t slices = 1;
    };

    /// What generic kernels have. The plain tiling must need no variant, and the sliced one serves
    /// light work.
    Generic generic_plain;
    Generic generic_sliced;
    std::array<Generic, 2> generic_registers;
    Generic generic_matrix;
    Generic generic_packed;
    std::uint32_t fewest_threads;
    /// Offered besides, in registers and in matrix tiles. They may have fewer threads, and sides
    /// such as 48 or 96.
    std::span<const Extra> extra_registers;
    std::span<const Extra> extra_matrix;
    /// A thread holds its share of the next step in registers while it works on this one.
    std::uint32_t most_staged_entries;
    /// Of a thread in one unrolled step.
    std::uint32_t most_step_products;
    /// The points that a thread stores at once. Their loads overlap, and take a register each.
    std::uint32_t patch_points;
    /// The same, where it takes them from its own elements of matrix tiles. Lanes then trade
    /// elements until one store of the subgroup fills this many bytes of a row.
    std::uint32_t tile_patch_points;
    std::uint32_t store_row_bytes;
    /// The entries of 16 bytes that neighbouring threads load along the K axis: a cache line.
    std::uint32_t line_entries;
    /// The 4x4 blocks that neighbouring threads take, down and across.
    std::uint32_t near_rows;
    std::uint32_t near_columns;
    /// A matmul with no more steps than these starts its epilogue's loads before the first one.
    std::int64_t short_steps;
  };

  struct Attention {
    /// With fewer queries or keys than this, matmuls and a softmax run.
    std::int64_t fewest_rows;
    /// Without matrix units, whether to pass the scores' gradient through memory is faster than to
    /// compute it twice.
    bool stores_score_gradients;
    /// Up to this many threadgroups for each core, the longest of all batches start first.
    std::int64_t groups_per_unit;
    /// Split-K aims at this many blocks of `split_rows` rows for each core.
    std::int64_t split_groups;
    std::int64_t split_rows;
    std::int64_t shortest_part;

    /// In registers. A team has as many members as leave each this many features, or else the most.
    std::uint32_t threads;
    std::uint32_t thread_features;
    std::uint32_t most_thread_features;
    std::uint32_t largest_team;
    /// With more features, matmuls and a softmax are faster.
    std::int64_t most_fast_features;
    /// A thread takes fewer rows where its operands and sums would exceed `thread_elements`, or a
    /// core would get fewer than `busy_threads` for each of them.
    std::uint32_t thread_rows;
    std::uint32_t thread_elements;
    std::int64_t busy_threads;
    /// The most rows times features of one operand in a stage.
    std::uint32_t stage_features;
    /// The keys between one rescaling of the forward sums and the next.
    std::uint32_t chunk_lines;

    /// Of a threadgroup, in matrix tiles. From `long_rows` on it has twice as many.
    std::uint32_t subgroups;
    std::int64_t long_rows;
    /// The most features that a subgroup holds in the gradients, and half of those going forward.
    std::uint32_t subgroup_features;
    /// What a thread loads of one operand for a stage there, and half as much in the gradients.
    std::uint32_t thread_stage_bytes;
    std::uint32_t most_stage_bytes;

    /// Up to this many queries take the kernel for few rows, from this many keys on.
    std::int64_t few_rows;
    std::int64_t fewest_keys;
    /// What a thread has there.
    std::uint32_t few_thread_rows;
    std::uint32_t few_thread_features;
    std::uint32_t keys_in_flight;
  };

  struct Map {
    /// Memory reaches its full speed only with this many elements in flight for each thread,
    std::uint32_t elements_in_flight;
    /// which a map can afford if it fills the device this many times.
    std::int64_t long_fillings;
  };

  struct Reduce {
    /// A thread with no more points than this keeps their values in registers from one reduction to
    /// the next, so that a softmax or a norm reads its input once.
    std::int64_t resident_points;
    /// The steps whose loads overlap.
    std::int64_t steps_in_flight;
    /// The threads that a row gets if it has work for them.
    std::uint32_t team_threads;
    /// Shorter rows are not read in vectors. In generic kernels, longer ones get a threadgroup.
    std::int64_t short_row;
    std::int64_t long_row;
    /// The most threads that are counted on to share a row, when neighbours lie along the rows.
    std::int64_t most_row_threads;
    /// One threadgroup reads this many elements in about the time that a second launch would take.
    std::int64_t group_elements;
    /// Of a split sum.
    std::int64_t shortest_part;
    std::int64_t most_parts;
  };

  /// Reductions whose windows overlap, such as depthwise convolutions.
  struct Stencil {
    /// The most sums and loaded values that a thread holds, and the most terms that it unrolls.
    int thread_values;
    int thread_terms;
    /// The longest side of a thread's block.
    int longest_block;
    /// In the time of one term: a load, and each element that it brings.
    double access_cost;
    double element_cost;
    /// A core with fewer threads waits for their loads.
    std::int64_t core_threads;
    /// Neighbouring threads take up to this many channels, and then the next place of the image.
    std::int64_t adjacent_channels;
  };

  /// A step of a recurrent layer in one launch.
  struct Recurrent {
    /// A thread's sums: samples, by gates times hidden units.
    std::uint32_t thread_rows;
    std::uint32_t thread_columns;
    /// Threads share out the inner axis until each core has this many, and in teams of at least so
    /// many, so that their loads coalesce.
    std::int64_t core_threads;
    std::uint32_t smallest_team;
    /// A step whose products take the lanes longer than this many launches is left to a matmul,
    double longest_step_launches;
    /// and sooner where that has matrix units.
    double longest_step_launches_with_matrix_units;
  };

  struct Scatter {
    /// A dispatch takes no more updates than this, and a thread no more rows, which keeps it short.
    std::int64_t dispatch_updates;
    std::int64_t largest_band;
    /// Targets are loaded this many at a time, as a thread mostly waits for them.
    int updates_in_flight;
    /// How many updates a thread passes over with one branch. A multiple of those in flight, and a
    /// divisor of those of a dispatch.
    int screened_updates;
    std::int64_t shortest_part;
    /// The elements of all the parts' tables, for each thread that the device needs.
    std::int64_t table_elements;
  };

  /// Sort and prefix scan.
  struct Lines {
    std::uint32_t most_thread_elements;
    /// The shared memory that a tile leaves free.
    std::uint32_t spare_shared_bytes;
    /// A scan across lines takes this many side by side.
    std::int64_t coalesced_lines;
    /// A merge probes two to this power points of a diagonal at once.
    std::uint32_t probe_bits;
    /// The plain operations that an element amounts to in each kernel.
    int sort_operations;
    int merge_operations;
    int scan_operations;
  };

  /// See slab_allocator.hpp.
  struct Slabs {
    std::uint64_t small_bytes;
    std::uint64_t medium_bytes;
    /// When a new slab is needed, the empty ones did not fit. Of those that do not recur, this much
    /// stays.
    std::uint64_t kept_empty_bytes;
    /// A gigabyte takes a driver as long as a step, so a slab for a growing tensor gets its size
    /// over this besides.
    std::uint64_t headroom_divisor;
    std::uint64_t upload_bytes;
    /// Room for the batches of the steps that can be in flight.
    std::uint64_t most_upload_bytes;
  };

  struct Submissions {
    /// What one costs the GPU.
    double seconds;
    /// Less work than this takes the host longer to submit than the GPU to do.
    double least_seconds;
    /// Less work than this waits as long after a submission. A host that can barely feed the GPU
    /// would fall further behind if it submitted each small step.
    double pause_seconds;
    /// Small steps travel together until they are this long.
    double worthwhile_seconds;
    /// macOS ends a submission that holds the GPU for long, and the screen waits for it too.
    double longest_seconds;
    /// A grid is cut into no smaller pieces than this many threadgroups for each core.
    double fewest_core_groups;
    /// A launch's time, within a few times.
    double launch_seconds;
    double products_per_core_second;
    double expressions_per_core_second;
    /// How long an idle GPU takes to reach its full clock.
    double warming_seconds;
  };

  std::string_view name;
  /// Whether the numbers were fitted together on a GPU of the family. If not, the first use
  /// corrects them by what it measures.
  bool is_fitted;
  Core core;
  Matmul matmul;
  Tilings tilings;
  Attention attention;
  Map map;
  Reduce reduce;
  Stencil stencil;
  Recurrent recurrent;
  Scatter scatter;
  Lines lines;
  Slabs slabs;
  Submissions submissions;
  compiler::DeviceCosts costs;
  /// See `compiler::Target` for these three.
  double wait_cost;
  double transform_cost;
  std::int64_t largest_summing_matmul;
};

/// Measured over estimated, for one GPU.
struct Corrections {
  double bandwidth = 1;
  double launch_time = 1;
  double packed_tile_speed = 1;
};

/// For a GPU of that many cores. A fitted profile takes no corrections.
Profile profile_of(Family family, std::uint32_t cores, const Corrections& corrections = {});

/// Where the system does not tell: about the least that each class of chip is sold with.
std::uint32_t guess_cores(const DeviceInfo& info);

}  // namespace winesap::gpu
