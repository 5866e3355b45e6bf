/// How a product is cut into tiles, and the estimate by which one cut is chosen over another.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "compiler/target.hpp"
#include "gpu/kernels/machine.hpp"

namespace winesap::gpu::kernels {

/// A group computes `rows` x `columns` sums. In each step it stages `depth` of the inner axis in
/// shared memory. All sizes are powers of two.
struct Tiling {
  std::uint32_t rows = 32;
  std::uint32_t columns = 32;
  std::uint32_t depth = 16;
  /// The sums that one thread holds or, with matrix tiles, one subgroup.
  std::uint32_t part_rows = 4;
  std::uint32_t part_columns = 4;
  /// Each slice of the threads holds all the sums, over its own share of each step's depth.
  std::uint32_t slices = 1;
  bool matrix_tiles = false;

  bool operator==(const Tiling&) const = default;

  std::uint32_t parts() const { return (rows / part_rows) * (columns / part_columns); }
  std::uint32_t threads(const Machine& machine) const {
    return parts() * slices * (matrix_tiles ? machine.capabilities.subgroup_width : 1);
  }
  /// Tilings that ask alike of a GPU: 16, 32 or 64 sums to a thread, and smaller or larger parts
  /// in matrix tiles.
  std::size_t family() const {
    const std::uint32_t sums = part_rows * part_columns;
    if (matrix_tiles) return sums <= 512 ? 3 : 4;
    return sums / 32;
  }
  /// Whether the sums pass through shared memory on their way to the stores.
  bool gathers_sums() const { return slices > 1 || matrix_tiles; }
  /// The vectors of four that one step takes in shared memory, at most, and that the sums take.
  std::uint32_t stage_vectors() const;
  std::uint32_t sum_vectors() const { return gathers_sums() ? slices * rows * columns / 4 : 0; }
  /// With two stages, the next step is stored while this one is still being read.
  std::uint32_t stages(const Machine& machine) const;
};

/// Such as "128x128x16/8x8/1".
std::string to_string(const Tiling& tiling);

bool uses_variant(const Tiling& tiling, Variant variant);

/// Every tiling that the machine can run.
std::vector<Tiling> possible_tilings(const Machine& machine);

/// A product, and the elements that its stores load and store beside each sum.
struct ProductWork {
  compiler::ProductSize size;
  int accesses_per_sum = 1;
};

/// Roughly in cycles. It is meant for ranking.
double estimate_cycles(const Machine& machine, const ProductWork& work, const Tiling& tiling);

/// The possible tilings, those estimated to be fastest first.
std::vector<Tiling> rank_tilings(const Machine& machine, const ProductWork& work);
Tiling choose_tiling(const Machine& machine, const ProductWork& work);
/// The choice among the few tilings that generic kernels have.
Tiling choose_generic_tiling(const Machine& machine, const ProductWork& work);

/// See `compiler::Target::product_parts`.
std::int64_t choose_product_parts(const Machine& machine, const compiler::ProductSize& size);

}  // namespace winesap::gpu::kernels
