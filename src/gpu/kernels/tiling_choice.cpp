/// Estimates how long a matmul takes with each tiling, and chooses by that.
///
/// The model is a core with lanes, registers and shared memory, each of which can be what holds a
/// threadgroup back. Its constants are in the machine's profile.
#include <algorithm>
#include <array>
#include <cmath>

#include "gpu/kernels/tiling.hpp"
#include "support/arithmetic.hpp"

namespace winesap::gpu::kernels {
namespace {

Tiling generic_tiling(const Profile::Tilings::Generic& tile,
                      Multiplier multiplier = Multiplier::Registers) {
  return {tile.side,         tile.side,   tile.depth, tile.part_rows,
          tile.part_columns, tile.slices, 1,          multiplier};
}

double ceiling(std::int64_t count, std::int64_t divisor) {
  return static_cast<double>(divide_up(count, divisor));
}

/// What one thread does in one step.
struct StepWork {
  StepWork(const Machine& machine, const MatmulWork& work, const Tiling& tiling)
      : threads(tiling.threads(machine)),
        sums(tiling.rows * tiling.columns * tiling.slices / threads),
        staged_words((tiling.rows + tiling.columns) * tiling.depth * 4.0 / tiling.entry_elements() /
                     threads) {
    const Profile::Matmul& model = machine.profile.matmul;
    const double products = sums * tiling.depth / tiling.slices;
    shared_reads = products * (tiling.part_rows + tiling.part_columns) /
                   (tiling.part_rows * tiling.part_columns * tiling.entry_elements());
    const bool has_matrix_units = tiling.has_matrix_tiles() && machine.has_matrix_units();
    const bool widens =
        work.size.dtype != DType::Float32 && tiling.multiplier != Multiplier::PackedTiles;
    instructions =
        products / (has_matrix_units ? model.matrix_unit_speed : 1) + shared_reads +
        (widens ? model.widening_instructions : model.staging_instructions) * staged_words +
        model.step_instructions;

    const bool is_packed = tiling.multiplier == Multiplier::PackedTiles;
    const double arithmetic = instructions * threads / machine.profile.core.lanes;
    const double shared = (is_packed ? model.packed_shared_read_cycles : model.shared_read_cycles) *
                          shared_reads * threads / 32;
    // A shallow step uses only part of each cache line.
    const double waste = 1 + static_cast<double>(tiling.entry_elements()) / tiling.depth;
    const double memory =
        staged_words * threads * 4 * waste /
        (is_packed ? model.packed_operand_bytes_per_cycle : model.operand_bytes_per_cycle);
    occupied_cycles = std::cbrt(arithmetic * arithmetic * arithmetic + shared * shared * shared +
                                memory * memory * memory);
  }

  double threads;
  double sums;
  double staged_words;
  double shared_reads;
  double instructions;
  /// The time for which a threadgroup keeps the busiest part of its core occupied.
  double occupied_cycles;
};

double resident_groups(const Profile& profile, const StepWork& step, const MatmulWork& work,
                       const Tiling& tiling) {
  const Profile::Matmul& model = profile.matmul;
  const double registers =
      step.sums * model.registers_per_sum + step.staged_words +
      (work.bytes_per_sum > model.light_epilogue_bytes ? model.heavy_registers
                                                       : model.light_registers);
  const double shared_bytes =
      16 * tiling.shared_entries(profile) + profile.core.reserved_shared_bytes;
  return std::max(1.0, std::floor(std::min(profile.core.registers / (step.threads * registers),
                                           profile.core.shared_bytes / shared_bytes)));
}

double cycles_with(const Machine& machine, const MatmulWork& work, const Tiling& tiling,
                   const StepWork& step) {
  const Profile::Matmul& model = machine.profile.matmul;
  const compiler::MatmulSize& size = work.size;
  const double steps = ceiling(size.inner, tiling.depth);
  const double points = tiling.rows * tiling.columns;

  // One threadgroup's claim on its core, and the time that it would take with the core to itself.
  // A thread stores a patch of points at a time, and waits for their loads each time.
  const double patches = std::ceil(points / step.threads / machine.profile.tilings.patch_points);
  const double further_bytes = std::max(work.bytes_per_sum - 4, 0);
  const double wait_share =
      tiling.has_matrix_tiles() ? model.tile_patch_wait_share : model.patch_wait_share;
  const double storing = points *
                         (work.bytes_per_sum + wait_share * further_bytes * (patches - 1)) /
                         model.result_bytes_per_cycle;
  const double gathering =
      tiling.gathers_sums() ? points * tiling.slices * model.gathering_cycles : 0;
  const double busy = steps * step.occupied_cycles + storing + gathering;
  const double alone =
      steps * (std::max(model.load_cycles, model.instruction_cycles * step.instructions) +
               model.barrier_cycles * (3 - tiling.stages)) +
      step.instructions + model.slice_cycles * tiling.slices +
      model.epilogue_byte_cycles * patches * further_bytes + model.start_cycles;

  const double groups = static_cast<double>(size.batches) * ceiling(size.rows, tiling.rows) *
                        ceiling(size.columns, tiling.columns);
  const double in_core = std::ceil(groups / machine.capabilities.compute_units);
  const double resident = resident_groups(machine.profile, step, work, tiling);
  const auto wave = [&](double count) {
    return count > 0 ? std::sqrt(count * busy * count * busy + alone * alone) : 0;
  };
  const double full_waves = std::floor(in_core / resident);
  const double cycles = full_waves * wave(resident) + wave(in_core - full_waves * resident);
  const bool is_packed = tiling.multiplier == Multiplier::PackedTiles;
  return cycles / machine.family_speeds.at(tiling.family()) /
         (is_packed ? model.packed_tile_speed : 1);
}

/// What the length of a kernel costs a software device, which compiles far slower than it runs.
double compile_cycles(const Machine& machine, const MatmulWork& work, const Tiling& tiling) {
  if (machine.unrolls) return 0;
  const StepWork step(machine, work, tiling);
  return machine.profile.matmul.compile_cycles * (step.sums + step.staged_words);
}

std::vector<Tiling> tilings_for(const Machine& machine, const MatmulWork& work) {
  std::vector<Tiling> tilings = possible_tilings(machine, work.size.dtype);
  std::erase_if(tilings, [&](const Tiling& tiling) {
    return work.block_rows > 0 && tiling.rows != work.block_rows;
  });
  return tilings;
}

/// Only the matrix tilings, where those are the default and one of them fits into the matmul. One
/// timing overrules the profile only if it found them at most half as fast as their estimate.
std::vector<Tiling> favoured(const Machine& machine, const compiler::MatmulSize& size,
                             std::vector<Tiling> tilings) {
  const auto fits = [&](const Tiling& tiling) {
    return tiling.has_matrix_tiles() && machine.family_speeds.at(tiling.family()) > 0.5 &&
           tiling.rows <= size.rows && tiling.columns <= size.columns &&
           machine.capabilities.tile_shape.depth <= size.inner;
  };
  if (machine.profile.matmul.defaults_to_matrix_tiles && std::ranges::any_of(tilings, fits))
    std::erase_if(tilings, [](const Tiling& tiling) { return !tiling.has_matrix_tiles(); });
  return tilings;
}

/// Of a launch of its own that moves `bytes`.
double pass_cycles(const Machine& machine, double bytes) {
  return machine.profile.core.launch_cycles +
         bytes / machine.profile.matmul.result_bytes_per_cycle / machine.capabilities.compute_units;
}

Tiling fastest(const Machine& machine, const MatmulWork& work, const std::vector<Tiling>& tilings) {
  Tiling best;
  double least = INFINITY;
  for (const Tiling& tiling : tilings) {
    const double cycles =
        estimate_cycles(machine, work, tiling) + compile_cycles(machine, work, tiling);
    if (cycles < least) best = tiling;
    least = std::min(least, cycles);
  }
  return best;
}

}  // namespace

double estimate_cycles(const Machine& machine, const MatmulWork& work, const Tiling& tiling) {
  return cycles_with(machine, work, tiling, StepWork(machine, work, tiling));
}

std::vector<Tiling> rank_tilings(const Machine& machine, const MatmulWork& work) {
  std::vector<Tiling> tilings = tilings_for(machine, work);
  std::stable_sort(tilings.begin(), tilings.end(), [&](const Tiling& a, const Tiling& b) {
    return estimate_cycles(machine, work, a) < estimate_cycles(machine, work, b);
  });
  return tilings;
}

Tiling choose_tiling(const Machine& machine, const MatmulWork& work) {
  return fastest(machine, work, favoured(machine, work.size, tilings_for(machine, work)));
}

bool suits_blocks(const Machine& machine, const MatmulWork& work) {
  // If the kernel does not compile, the plainest one must be able to take its place.
  if (tilings_for(machine.without_variants(), work).empty()) return false;
  const MatmulWork free{work.size, work.bytes_per_sum};
  const auto bytes = static_cast<double>(work.size.rows * work.size.columns * work.bytes_per_sum);
  const double pass = pass_cycles(machine, bytes);
  return estimate_cycles(machine, work, choose_tiling(machine, work)) <=
         estimate_cycles(machine, free, choose_tiling(machine, free)) + pass;
}

Tiling choose_generic_tiling(const Machine& machine, const MatmulWork& work) {
  const Profile::Tilings& offered = machine.profile.tilings;
  std::vector<Tiling> tilings{generic_tiling(offered.generic_plain),
                              generic_tiling(offered.generic_sliced)};
  for (const auto& tile : offered.generic_registers) tilings.push_back(generic_tiling(tile));
  tilings.push_back(generic_tiling(offered.generic_matrix, Multiplier::MatrixTiles));
  tilings.push_back(generic_tiling(offered.generic_packed, Multiplier::PackedTiles));
  std::erase_if(tilings, [&](const Tiling& x) { return !can_run(machine, x, work.size.dtype); });
  return fastest(machine, work, favoured(machine, work.size, tilings));
}

// Sliced-K keeps a long K axis short. A software device would only pay for its threads.
Tiling light_tiling(const Machine& machine) {
  const Tiling sliced = generic_tiling(machine.profile.tilings.generic_sliced);
  const bool slices = machine.unrolls && can_run(machine, sliced, DType::Float32);
  return slices ? sliced : generic_tiling(machine.profile.tilings.generic_plain);
}

std::int64_t choose_matmul_parts(const Machine& machine, const compiler::MatmulSize& size) {
  // Longer sums lose precision, and software drivers end a loop that runs much longer.
  const std::int64_t longest = machine.unrolls ? 1 << 16 : 1 << 13;
  const Profile::Matmul& model = machine.profile.matmul;
  const std::int64_t fewest = divide_up(size.inner, longest);
  if (size.inner < 4 * model.shortest_part) return 1;
  const auto sums = static_cast<double>(size.batches * size.rows * size.columns);
  const std::vector<Tiling> tilings =
      favoured(machine, size, possible_tilings(machine, size.dtype));
  std::vector<StepWork> steps;
  for (const Tiling& tiling : tilings) steps.emplace_back(machine, MatmulWork{size}, tiling);
  std::int64_t best = fewest;
  double least = INFINITY;
  for (std::int64_t wanted = fewest; wanted == fewest || wanted <= size.inner / model.shortest_part;
       wanted += divide_up<std::int64_t>(wanted, 8)) {
    const std::int64_t length =
        round_up(divide_up(size.inner, wanted), machine.profile.costs.part_multiple);
    const std::int64_t parts = divide_up(size.inner, length);
    const double summing =
        parts == 1 ? 0
                   : pass_cycles(machine, sums * static_cast<double>(parts + 1) * model.part_bytes);
    if (summing > least) break;
    const MatmulWork work{
        {size.batches * parts, size.rows, size.columns, std::min(length, size.inner), size.dtype}};
    for (std::size_t place = 0; place < tilings.size(); ++place) {
      const double cycles = (cycles_with(machine, work, tilings[place], steps[place]) + summing) *
                            (parts == 1 ? model.split_margin : 1);
      if (cycles < least) best = wanted;
      least = std::min(least, cycles);
    }
  }
  return best;
}

}  // namespace winesap::gpu::kernels
