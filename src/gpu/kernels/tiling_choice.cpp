/// Estimates how long a product takes with each tiling, and chooses by that.
///
/// The model is a core with 128 lanes, 64K registers and four schedulers, which describes NVIDIA's
/// and Apple's cores alike. Its constants are fitted to timings on an H100.
#include <algorithm>
#include <cmath>

#include "gpu/kernels/tiling.hpp"
#include "platform/arithmetic.hpp"

namespace winesap::gpu::kernels {
namespace {

constexpr double kLaunchCycles = 4500;
constexpr double kMemoryLatency = 600;
constexpr double kBytesPerCycle = 32;

/// What one step of one group costs.
struct StepCost {
  /// The instructions of one thread.
  double instructions = 0;
  /// The time for which it keeps its core's busiest part occupied.
  double occupied = 0;
};

double ceiling(std::int64_t count, std::int64_t divisor) {
  return static_cast<double>(divide_up(count, divisor));
}

StepCost cost_of_step(const Machine& machine, const Tiling& tiling) {
  const double threads = tiling.threads(machine);
  const double staged = (tiling.rows + tiling.columns) * tiling.depth / threads;
  const double products =
      static_cast<double>(tiling.rows) * tiling.columns * tiling.depth / threads;
  // A thread's share of a matrix tile is two elements, which it reads at once.
  const double reads = products * (tiling.part_rows + tiling.part_columns) /
                       (tiling.part_rows * tiling.part_columns) * (tiling.matrix_tiles ? 1 : 0.25);
  const double instructions = products + reads + 3 * staged + 20;
  const double arithmetic = instructions * threads / 128;
  const double shared = (2 * reads + staged) * threads / 32;
  const double memory = staged * threads * 4 / kBytesPerCycle;
  return {instructions,
          std::cbrt(std::pow(arithmetic, 3) + std::pow(shared, 3) + std::pow(memory, 3))};
}

double resident_groups(const Machine& machine, const Tiling& tiling) {
  const std::uint32_t threads = tiling.threads(machine);
  const std::uint32_t sums = tiling.rows * tiling.columns * tiling.slices / threads;
  const std::uint32_t registers =
      sums * 5 / 4 + (tiling.rows + tiling.columns) * tiling.depth / threads + 32;
  const std::uint32_t vectors =
      std::max(tiling.stages(machine) * tiling.stage_vectors(), tiling.sum_vectors());
  return std::max(1U, std::min(65536 / (threads * registers),
                               machine.capabilities.shared_memory_bytes * 4 / (vectors * 16)));
}

/// What the length of a kernel costs a software device, which compiles far slower than it runs.
double compile_cycles(const Machine& machine, const Tiling& tiling) {
  const double held =
      tiling.rows * tiling.columns * tiling.slices + (tiling.rows + tiling.columns) * tiling.depth;
  return machine.unrolls ? 0 : 2e4 * held / tiling.threads(machine);
}

Tiling fastest(const Machine& machine, const ProductWork& work,
               const std::vector<Tiling>& tilings) {
  Tiling best;
  double least = INFINITY;
  for (const Tiling& tiling : tilings) {
    const double cycles = estimate_cycles(machine, work, tiling) + compile_cycles(machine, tiling);
    if (cycles < least) best = tiling;
    least = std::min(least, cycles);
  }
  return best;
}

}  // namespace

double estimate_cycles(const Machine& machine, const ProductWork& work, const Tiling& tiling) {
  const compiler::ProductSize& size = work.size;
  const double threads = tiling.threads(machine);
  const double groups = static_cast<double>(size.batches) * ceiling(size.rows, tiling.rows) *
                        ceiling(size.columns, tiling.columns);
  const double steps = ceiling(size.inner, tiling.depth);
  const double in_core = std::ceil(groups / machine.capabilities.compute_units);
  const double waves = std::ceil(in_core / resident_groups(machine, tiling));
  const StepCost step = cost_of_step(machine, tiling);

  const double sums = tiling.rows * tiling.columns;
  const double gathering = tiling.gathers_sums() ? sums * tiling.slices / 12 : 0;
  const double storing = sums * work.accesses_per_sum * 4 / kBytesPerCycle + gathering + threads;
  const double busy = in_core * (steps * step.occupied + storing);
  const double batches_of_stores = work.accesses_per_sum > 1 ? std::ceil(sums / threads / 16) : 1;
  const double waiting =
      waves * (steps * (std::max(kMemoryLatency, step.instructions) + 100) +
               batches_of_stores * kMemoryLatency + step.instructions + 8.0 * tiling.slices);
  return std::hypot(busy, waiting) / machine.family_speeds.at(tiling.family());
}

std::vector<Tiling> rank_tilings(const Machine& machine, const ProductWork& work) {
  std::vector<Tiling> tilings = possible_tilings(machine);
  std::stable_sort(tilings.begin(), tilings.end(), [&](const Tiling& a, const Tiling& b) {
    return estimate_cycles(machine, work, a) < estimate_cycles(machine, work, b);
  });
  return tilings;
}

Tiling choose_tiling(const Machine& machine, const ProductWork& work) {
  return fastest(machine, work, possible_tilings(machine));
}

Tiling choose_generic_tiling(const Machine& machine, const ProductWork& work) {
  std::vector<Tiling> tilings = possible_tilings(machine);
  const std::vector<Tiling> common{{32, 32, 16, 4, 4, 1},
                                   {16, 16, 64, 4, 4, 16},
                                   {64, 64, 16, 8, 4, 1},
                                   {128, 128, 8, 8, 8, 1},
                                   {64, 64, 16, 32, 32, 1, true}};
  std::erase_if(tilings, [&](const Tiling& tiling) {
    return std::find(common.begin(), common.end(), tiling) == common.end();
  });
  return fastest(machine, work, tilings);
}

std::int64_t choose_product_parts(const Machine& machine, const compiler::ProductSize& size) {
  // Longer sums lose precision, and software drivers end a loop that runs much longer.
  const std::int64_t longest = machine.unrolls ? 1 << 16 : 1 << 13;
  constexpr std::int64_t kShortest = 64;
  const std::int64_t fewest = divide_up(size.inner, longest);
  const auto sums = static_cast<double>(size.batches * size.rows * size.columns);
  const std::vector<Tiling> tilings = possible_tilings(machine);
  std::int64_t best = fewest;
  double least = INFINITY;
  for (std::int64_t wanted = fewest; wanted == fewest || wanted <= size.inner / kShortest;
       wanted += divide_up<std::int64_t>(wanted, 4)) {
    const std::int64_t length =
        round_up(divide_up(size.inner, wanted), compiler::Target::kPartMultiple);
    const std::int64_t parts = divide_up(size.inner, length);
    const ProductWork work{
        {size.batches * parts, size.rows, size.columns, std::min(length, size.inner)}};
    const double summing =
        sums * static_cast<double>(parts) * 8 / kBytesPerCycle / machine.capabilities.compute_units;
    double multiplying = INFINITY;
    for (const Tiling& tiling : tilings) {
      multiplying = std::min(multiplying, estimate_cycles(machine, work, tiling));
    }
    const double cycles =
        multiplying + (parts > 1 ? kLaunchCycles + 2 * kMemoryLatency + summing : 0);
    if (cycles < least) best = wanted;
    least = std::min(least, cycles);
    if (summing > least) break;
  }
  return best;
}

}  // namespace winesap::gpu::kernels
