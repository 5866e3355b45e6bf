/// Estimates how long a matmul takes with each tiling, and chooses by that.
///
/// The model is a core with 128 lanes and 64K registers, which describes NVIDIA's and Apple's cores
/// alike. Its constants are fitted to timings of many shapes and tilings on an H100.
#include <algorithm>
#include <array>
#include <cmath>

#include "gpu/kernels/tiling.hpp"
#include "support/arithmetic.hpp"

namespace winesap::gpu::kernels {
namespace {

constexpr double kLaunchCycles = 4500;
constexpr double kResultBytesPerCycle = 20;
/// The shared memory that the threadgroups on one core have between them, and what each takes
/// besides its own. Vulkan kernels get no more than this on an H100, so it often decides their
/// number.
constexpr double kCoreSharedBytes = 49152;
constexpr double kReservedSharedBytes = 1024;

constexpr Tiling kPlainTiling{32, 32, 16, 4, 4};
constexpr Tiling kSlicedTiling{16, 16, 64, 4, 4, 16};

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
    const double products = sums * tiling.depth / tiling.slices;
    shared_reads = products * (tiling.part_rows + tiling.part_columns) /
                   (tiling.part_rows * tiling.part_columns * tiling.entry_elements());
    // Tiles this deep are multiplied by units of their own.
    const bool has_matrix_units =
        tiling.has_matrix_tiles() && machine.capabilities.tile_shape.depth >= 16;
    const bool widens =
        work.size.dtype != DType::Float32 && tiling.multiplier != Multiplier::PackedTiles;
    instructions = products / (has_matrix_units ? 7.4 : 1) + shared_reads +
                   (widens ? 2.5 : 1.3) * staged_words + 58;

    const bool is_packed = tiling.multiplier == Multiplier::PackedTiles;
    const double arithmetic = instructions * threads / 128;
    const double shared = (is_packed ? 2.25 : 0.76) * shared_reads * threads / 32;
    // A shallow step uses only part of each cache line.
    const double waste = 1 + static_cast<double>(tiling.entry_elements()) / tiling.depth;
    const double memory = staged_words * threads * 4 * waste / (is_packed ? 40.6 : 26.4);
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

double resident_groups(const StepWork& step, const MatmulWork& work, const Tiling& tiling) {
  const double registers =
      step.sums * 1.25 + step.staged_words + (work.bytes_per_sum > 8 ? 40 : 24);
  return std::max(1.0, std::floor(std::min(65536 / (step.threads * registers),
                                           kCoreSharedBytes / (16 * tiling.shared_entries() +
                                                               kReservedSharedBytes))));
}

double cycles_with(const Machine& machine, const MatmulWork& work, const Tiling& tiling,
                   const StepWork& step) {
  const compiler::MatmulSize& size = work.size;
  const double steps = ceiling(size.inner, tiling.depth);
  const double points = tiling.rows * tiling.columns;

  // One threadgroup's claim on its core, and the time that it would take with the core to itself.
  // A thread stores 16 points at a time, and waits for their loads each time.
  const double patches = std::ceil(points / step.threads / 16);
  const double further_bytes = std::max(work.bytes_per_sum - 4, 0);
  const double storing = points *
                         (work.bytes_per_sum +
                          (tiling.has_matrix_tiles() ? 0.2 : 0.6) * further_bytes * (patches - 1)) /
                         kResultBytesPerCycle;
  const double gathering = tiling.gathers_sums() ? points * tiling.slices * 0.09 : 0;
  const double busy = steps * step.occupied_cycles + storing + gathering;
  const double alone =
      steps * (std::max(280.0, 1.28 * step.instructions) + 120.0 * (3 - tiling.stages)) +
      step.instructions + 30.0 * tiling.slices + 26 * patches * further_bytes + 1570;

  const double groups = static_cast<double>(size.batches) * ceiling(size.rows, tiling.rows) *
                        ceiling(size.columns, tiling.columns);
  const double in_core = std::ceil(groups / machine.capabilities.compute_units);
  const double resident = resident_groups(step, work, tiling);
  const auto wave = [&](double count) {
    return count > 0 ? std::sqrt(count * busy * count * busy + alone * alone) : 0;
  };
  const double full_waves = std::floor(in_core / resident);
  const double cycles = full_waves * wave(resident) + wave(in_core - full_waves * resident);
  return cycles / machine.family_speeds.at(tiling.family());
}

/// What the length of a kernel costs a software device, which compiles far slower than it runs.
double compile_cycles(const Machine& machine, const MatmulWork& work, const Tiling& tiling) {
  if (machine.unrolls) return 0;
  const StepWork step(machine, work, tiling);
  return 2e4 * (step.sums + step.staged_words);
}

std::vector<Tiling> tilings_for(const Machine& machine, const MatmulWork& work) {
  std::vector<Tiling> tilings = possible_tilings(machine, work.size.dtype);
  std::erase_if(tilings, [&](const Tiling& tiling) {
    return work.block_rows > 0 && tiling.rows != work.block_rows;
  });
  return tilings;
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
  return fastest(machine, work, tilings_for(machine, work));
}

bool suits_blocks(const Machine& machine, const MatmulWork& work) {
  // If the kernel does not compile, the plainest one must be able to take its place.
  if (tilings_for(machine.without_variants(), work).empty()) return false;
  const MatmulWork free{work.size, work.bytes_per_sum};
  const auto bytes = static_cast<double>(work.size.rows * work.size.columns * work.bytes_per_sum);
  const double pass =
      kLaunchCycles + bytes / kResultBytesPerCycle / machine.capabilities.compute_units;
  return estimate_cycles(machine, work, choose_tiling(machine, work)) <=
         estimate_cycles(machine, free, choose_tiling(machine, free)) + pass;
}

Tiling choose_generic_tiling(const Machine& machine, const MatmulWork& work) {
  constexpr std::array<Tiling, 6> kCommon{{kPlainTiling,
                                           kSlicedTiling,
                                           {64, 64, 16, 8, 4},
                                           {128, 128, 16, 8, 8},
                                           {64, 64, 16, 32, 32, 1, 1, Multiplier::MatrixTiles},
                                           {64, 64, 32, 32, 32, 1, 1, Multiplier::PackedTiles}}};
  std::vector<Tiling> tilings;
  for (const Tiling& tiling : kCommon) {
    if (can_run(machine, tiling, work.size.dtype)) tilings.push_back(tiling);
  }
  return fastest(machine, work, tilings);
}

// Sliced-K keeps a long K axis short. A software device would only pay for its threads.
Tiling light_tiling(const Machine& machine) {
  const bool slices = machine.unrolls && can_run(machine, kSlicedTiling, DType::Float32);
  return slices ? kSlicedTiling : kPlainTiling;
}

std::int64_t choose_matmul_parts(const Machine& machine, const compiler::MatmulSize& size) {
  // Longer sums lose precision, and software drivers end a loop that runs much longer.
  const std::int64_t longest = machine.unrolls ? 1 << 16 : 1 << 13;
  constexpr std::int64_t kShortest = 64;
  const std::int64_t fewest = divide_up(size.inner, longest);
  if (size.inner < 4 * kShortest) return 1;
  const auto sums = static_cast<double>(size.batches * size.rows * size.columns);
  const std::vector<Tiling> tilings = possible_tilings(machine, size.dtype);
  std::vector<StepWork> steps;
  for (const Tiling& tiling : tilings) steps.emplace_back(machine, MatmulWork{size}, tiling);
  std::int64_t best = fewest;
  double least = INFINITY;
  for (std::int64_t wanted = fewest; wanted == fewest || wanted <= size.inner / kShortest;
       wanted += divide_up<std::int64_t>(wanted, 8)) {
    const std::int64_t length =
        round_up(divide_up(size.inner, wanted), compiler::Target::kPartMultiple);
    const std::int64_t parts = divide_up(size.inner, length);
    const double summing = parts == 1 ? 0
                                      : kLaunchCycles + sums * static_cast<double>(parts + 1) * 6 /
                                                            kResultBytesPerCycle /
                                                            machine.capabilities.compute_units;
    if (summing > least) break;
    const MatmulWork work{
        {size.batches * parts, size.rows, size.columns, std::min(length, size.inner), size.dtype}};
    for (std::size_t place = 0; place < tilings.size(); ++place) {
      // Split-K needs memory for its parts, so it loses a close call.
      const double cycles = (cycles_with(machine, work, tilings[place], steps[place]) + summing) *
                            (parts == 1 ? 0.9 : 1);
      if (cycles < least) best = wanted;
      least = std::min(least, cycles);
    }
  }
  return best;
}

}  // namespace winesap::gpu::kernels
