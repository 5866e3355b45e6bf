/// Apple's GPUs, from figures that others have published. Nothing here was timed with Winesap's
/// kernels. A number with no source is a guess, and so is each that is carried over from NVIDIA's.
///
/// [1] github.com/philipturner/metal-benchmarks, README: Overview, On-Chip Memory, Operations per
///     Second.
/// [2] github.com/philipturner/applegpuinfo, AppleGPUInfo.swift: clocks and memory buses.
/// [3] github.com/philipturner/metal-flash-attention, GEMMDescriptor.swift.
/// [4] github.com/antonellof/ferrox, issue 149: the GPU's time for each added dispatch.
#include <array>

#include "gpu/profiles/families.hpp"

namespace winesap::gpu {

Profile apple7_profile() {
  Profile apple = unknown_profile();
  apple.name = "Apple7";

  Profile::Core& core = apple.core;
  core.cycles_per_second = 1.296e9;        // [1]; the plain M1 has 1.278 GHz.
  core.lanes = 128;                        // [1]
  core.registers = 208.0 * 1024 / 4;       // [1]
  core.thread_registers = 128;             // As Mesa's compiler for these GPUs has it.
  core.shared_bytes = 60 * 1024;           // [1]
  core.reserved_shared_bytes = 0;          // A guess.
  core.memory_bytes_per_cycle = 7.7;       // [1]: 7.7 to 9.9.
  core.sector_bytes = 128;                 // [1]: a cache line.
  core.filling_threads = 768;              // [1]: the ALUs are full at 24 SIMD groups.
  core.launch_cycles = 5.16e-6 * 1.296e9;  // [4]

  Profile::Matmul& matmul = apple.matmul;
  // The L2 cache is small, so operands come from the system cache: 15.4 to 19.8 in [1].
  matmul.operand_bytes_per_cycle = matmul.packed_operand_bytes_per_cycle = 17.6;
  matmul.result_bytes_per_cycle = core.memory_bytes_per_cycle;
  // Matrix tiles run on the lanes, as fast with 16 bits as with 32 [1].
  matmul.matrix_unit_speed = 1;
  matmul.packed_shared_read_cycles = matmul.shared_read_cycles;
  // They need fewer registers and so fill the ALUs better [1], which the estimate cannot see.
  matmul.defaults_to_matrix_tiles = true;
  // [3] takes the first two up to the M2, for 32 and for 16 bits, and the last from the M3 on.
  static constexpr std::array<Profile::Tilings::Extra, 3> kSmall{
      {{48, 48, 24, 24, 24}, {48, 48, 32, 24, 24}, {32, 32, 8, 32, 32}}};
  apple.tilings.extra_matrix = kSmall;
  apple.tilings.tile_patch_points = 18;  // All of a 24x24 part.
  apple.tilings.store_row_bytes = 16;    // [3] and MLX store a lane's pair as it is.
  // Mesa's compiler spills with two rows, and takes nearly all registers for longer steps.
  apple.tilings.most_step_products = 512;
  apple.attention.thread_rows = 1;
  apple.attention.chunk_lines = 8;
  // It spills with any more of attention in a thread. Matrix tiles take heads of over 64 features.
  apple.attention.threads = 256;
  apple.attention.thread_elements = 24;
  apple.attention.stage_features = 512;
  apple.attention.most_thread_features = 8;
  apple.attention.keys_in_flight = 2;
  apple.attention.few_thread_rows = 2;
  // A thread's share of the four operands of the keys' gradients then takes 64 registers.
  apple.attention.subgroup_features = 64;
  // As in MLX, 32 queries meet 32 keys of 64 features at a time.
  apple.attention.long_rows = INT64_MAX;
  apple.attention.thread_stage_bytes = 64;
  apple.stencil.thread_values = 56;
  apple.stencil.core_threads = apple.recurrent.core_threads = core.filling_threads;
  apple.recurrent.thread_columns = 4;
  return apple;
}

Profile apple8_profile() {
  Profile apple = apple7_profile();
  apple.name = "Apple8";
  apple.core.cycles_per_second = 1.398e9;  // [1]
  return apple;
}

// No figures of the core itself were found, so those are Apple8's.
Profile apple9_profile() {
  Profile apple = apple8_profile();
  apple.name = "Apple9";
  apple.core.cycles_per_second = 1.38e9;  // [2], for the M3.
  return apple;
}

}  // namespace winesap::gpu
