/// The tilings of the GEMM template, and the cost model that chooses among them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "compiler/target.hpp"
#include "gpu/kernels/machine.hpp"

namespace winesap::gpu::kernels {

/// What multiplies a tile.
enum class Multiplier : std::uint8_t {
  Registers,
  MatrixTiles,
  /// Matrix tiles of 16-bit floats, which stay packed from device memory on.
  PackedTiles,
};

/// A threadgroup computes `rows` x `columns` sums. In each step it stages `depth` of the K axis in
/// shared memory. Sizes are powers of two, but in the profile's extra tilings.
struct Tiling {
  /// Matrix tiles give up their sums this many rows of each part at a time.
  static constexpr std::uint32_t kRoundRows = 16;

  std::uint32_t rows = 32;
  std::uint32_t columns = 32;
  std::uint32_t depth = 16;
  /// The sums that one thread holds or, with matrix tiles, one subgroup.
  std::uint32_t part_rows = 4;
  std::uint32_t part_columns = 4;
  /// Sliced-K: each slice of the threads holds all the sums, over its own share of a step's depth.
  std::uint32_t slices = 1;
  /// Two are double buffering: the next step is stored while this one is still being read.
  std::uint32_t stages = 1;
  Multiplier multiplier = Multiplier::Registers;

  bool operator==(const Tiling&) const = default;

  bool has_matrix_tiles() const { return multiplier != Multiplier::Registers; }
  std::uint32_t threads(const Machine& machine) const {
    return (rows / part_rows) * (columns / part_columns) * slices *
           (has_matrix_tiles() ? machine.capabilities.subgroup_width : 1);
  }
  /// Tilings that ask alike of a GPU: 16, 32 or 64 sums to a thread, and smaller or larger parts
  /// in matrix tiles.
  std::size_t family() const {
    const std::uint32_t sums = part_rows * part_columns;
    if (has_matrix_tiles()) return sums <= 512 ? 3 : 4;
    return sums / 32;
  }

  /// Shared memory is an array of 16-byte entries.
  std::uint32_t entry_elements() const { return multiplier == Multiplier::PackedTiles ? 8 : 4; }
  /// The most that a threadgroup needs.
  std::uint32_t shared_entries(const Profile& profile) const;

  /// Whether the sums may have to pass through shared memory on their way to the stores, and how.
  bool gathers_sums() const { return slices > 1 || has_matrix_tiles(); }
  std::uint32_t sum_rounds() const { return has_matrix_tiles() ? part_rows / kRoundRows : 1; }
  std::uint32_t sum_row_entries() const { return columns / 4 + (has_matrix_tiles() ? 1 : 0); }
  std::uint32_t sum_entries() const {
    return gathers_sums() ? slices * rows / sum_rounds() * sum_row_entries() : 0;
  }
};

/// The largest divisor of `count` that is at most `most`, or 1.
constexpr std::uint32_t largest_divisor(std::uint32_t count, std::uint32_t most) {
  std::uint32_t divisor = std::max(std::min(count, most), 1U);
  while (count % divisor != 0) --divisor;
  return divisor;
}

/// Such as "128x128x16/8x8/1/2": the tile, the part, the slices or the multiplier, and the stages.
std::string to_string(const Tiling& tiling);

bool uses_variant(const Tiling& tiling, Variant variant);

bool has_tiles_for(const Machine& machine, DType dtype);
/// `dtype` is that in which memory holds both operands.
bool can_run(const Machine& machine, const Tiling& tiling, DType dtype);
std::vector<Tiling> possible_tilings(const Machine& machine, DType dtype);

/// A matmul, and the bytes that its epilogue loads and stores for each result.
struct MatmulWork {
  compiler::MatmulSize size;
  int bytes_per_sum = 4;
  /// The rows that a tile must have, or 0.
  std::int64_t block_rows = 0;
};

/// Roughly in cycles. It is meant for ranking.
double estimate_cycles(const Machine& machine, const MatmulWork& work, const Tiling& tiling);

/// The possible tilings, those estimated to be fastest first.
std::vector<Tiling> rank_tilings(const Machine& machine, const MatmulWork& work);
Tiling choose_tiling(const Machine& machine, const MatmulWork& work);
/// Whether tiles of `block_rows` cost less than a pass over the results would.
bool suits_blocks(const Machine& machine, const MatmulWork& work);
/// The choice among the few tilings that generic kernels have.
Tiling choose_generic_tiling(const Machine& machine, const MatmulWork& work);
/// The one of those that serves every small matmul.
Tiling light_tiling(const Machine& machine);

/// See `compiler::Target::matmul_parts`.
std::int64_t choose_matmul_parts(const Machine& machine, const compiler::MatmulSize& size);

}  // namespace winesap::gpu::kernels
