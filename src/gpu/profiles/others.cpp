/// The GPUs of AMD and Intel, from figures that others have published, and those of which nothing
/// is known. None was timed with Winesap's kernels. A number with no source is a guess, and so is
/// each that is carried over from NVIDIA's.
///
/// [1] github.com/philipturner/metal-benchmarks, README: On-Chip Memory, Operations per Second.
#include "gpu/profiles/families.hpp"

namespace winesap::gpu {

Profile unknown_profile() {
  Profile unknown = nvidia_profile();
  unknown.name = "unknown";
  unknown.is_fitted = false;
  // Few GPUs give a thread as many registers as NVIDIA's do, or have such fast memory.
  unknown.attention.thread_rows = 2;
  unknown.attention.thread_elements = 64;
  unknown.attention.stores_score_gradients = false;
  return unknown;
}

// RDNA 1 and 2. Vega, the other kind in recent Macs, has half the cache line.
Profile amd_profile() {
  Profile amd = unknown_profile();
  amd.name = "AMD";

  Profile::Core& core = amd.core;
  core.cycles_per_second = 1.5e9;     // A guess.
  core.lanes = 64;                    // [1]
  core.registers = 256.0 * 1024 / 4;  // [1]
  core.shared_bytes = 64 * 1024;      // [1]
  core.reserved_shared_bytes = 0;     // A guess.
  core.memory_bytes_per_cycle = 4;    // [1]: 2.8, and 4.0 for RDNA 3.
  core.sector_bytes = 128;            // [1]: a cache line.

  Profile::Matmul& matmul = amd.matmul;
  // The last level of cache: 9.3 in [1], and 22.1 for RDNA 3.
  matmul.operand_bytes_per_cycle = matmul.packed_operand_bytes_per_cycle = 9.3;
  matmul.result_bytes_per_cycle = core.memory_bytes_per_cycle;
  matmul.matrix_unit_speed = 4;  // A guess, for RDNA 3.
  amd.submissions.products_per_core_second /= 2;
  return amd;
}

// Gen9, as in most Intel Macs. A core is a subslice.
Profile intel_profile() {
  Profile intel = unknown_profile();
  intel.name = "Intel";

  Profile::Core& core = intel.core;
  core.cycles_per_second = 1.1e9;     // A guess.
  core.lanes = 64;                    // [1]
  core.registers = 224.0 * 1024 / 4;  // [1]
  core.shared_bytes = 64 * 1024;      // [1]
  core.reserved_shared_bytes = 0;     // A guess.
  core.memory_bytes_per_cycle = 4;    // A guess: 35 GB/s among the cores of `guess_cores`.
  core.sector_bytes = 64;             // [1]: a cache line.

  Profile::Matmul& matmul = intel.matmul;
  matmul.result_bytes_per_cycle = core.memory_bytes_per_cycle;
  // Shared memory gives 64 bytes a cycle, which is half of what NVIDIA's does [1].
  matmul.shared_read_cycles *= 2;
  intel.tilings.line_entries = 4;  // [1]
  intel.submissions.products_per_core_second /= 2;
  return intel;
}

// Its work is to run the kernels that a GPU would get, and so to test them.
Profile software_profile() {
  constexpr double kSlowness = 100;
  Profile software = nvidia_profile();
  software.name = "software";
  // Its subgroups are too narrow for the others' oblong tiles.
  static constexpr std::array<Profile::Tilings::Extra, 2> kOblong{
      {{48, 64, 32, 24, 16}, {64, 48, 32, 16, 24}}};
  software.tilings.extra_matrix = kOblong;
  // It runs no faster for being left alone, or for being busy.
  software.wait_cost = 0;
  // Compiling these kernels takes it longer than they save on small inputs.
  software.attention.fewest_rows = software.attention.fewest_keys = 32;
  software.attention.few_thread_rows = 2;
  software.attention.thread_elements = 64;
  software.submissions.warming_seconds = 0;
  software.submissions.launch_seconds *= kSlowness;
  software.submissions.products_per_core_second /= kSlowness;
  software.submissions.expressions_per_core_second /= kSlowness;
  // Small tests then meet large blocks.
  software.stencil.core_threads /= 4;
  return software;
}

}  // namespace winesap::gpu
