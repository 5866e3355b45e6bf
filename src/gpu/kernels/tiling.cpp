#include "gpu/kernels/tiling.hpp"

#include <algorithm>
#include <array>

#include "support/text.hpp"

namespace winesap::gpu::kernels {
namespace {

constexpr std::uint32_t kEntryBytes = 16;

std::span<const Profile::Tilings::Extra> extras(const Machine& machine, Multiplier multiplier) {
  const Profile::Tilings& offered = machine.profile.tilings;
  return multiplier == Multiplier::Registers ? offered.extra_registers : offered.extra_matrix;
}

Tiling extra_tiling(const Profile::Tilings::Extra& extra, std::uint32_t stages,
                    Multiplier multiplier) {
  return {extra.rows, extra.columns, extra.depth, extra.part_rows, extra.part_columns,
          1,          stages,        multiplier};
}

bool is_extra(const Machine& machine, const Tiling& tiling) {
  return std::ranges::any_of(extras(machine, tiling.multiplier), [&](const auto& extra) {
    return extra_tiling(extra, tiling.stages, tiling.multiplier) == tiling;
  });
}

// Gathering the sums takes powers of two, and so does an epilogue reduction in several rounds.
bool can_run_extra(const Machine& machine, const Tiling& tiling) {
  if (tiling.threads(machine) < std::max(tiling.rows, tiling.columns)) return false;
  const ir::TileShape& shape = machine.capabilities.tile_shape;
  return !tiling.has_matrix_tiles() ||
         (machine.reaches_into_tiles() && tiling.part_rows % shape.rows == 0 &&
          tiling.part_columns % shape.columns == 0 && tiling.depth % shape.depth == 0);
}

bool is_possible(const Machine& machine, const Tiling& tiling) {
  if (tiling.rows < tiling.part_rows || tiling.columns < tiling.part_columns) return false;
  const std::uint32_t threads = tiling.threads(machine);
  const Profile::Tilings& offered = machine.profile.tilings;
  if (threads > machine.group_threads()) return false;
  if (is_extra(machine, tiling) ? !can_run_extra(machine, tiling)
                                : threads < offered.fewest_threads)
    return false;
  const std::uint32_t step_products =
      tiling.part_rows * tiling.part_columns * tiling.depth / tiling.slices;
  const auto is_dropped = [&](Variant variant) {
    return !machine.allows(variant) && uses_variant(tiling, variant);
  };
  // Beside its sums a thread holds operands, and an epilogue may need as many registers again.
  const bool fits_thread =
      step_products <= offered.most_step_products &&
      3 * tiling.part_rows * tiling.part_columns <= machine.profile.core.thread_registers;
  return (tiling.has_matrix_tiles() || fits_thread) &&
         (tiling.rows + tiling.columns) * tiling.depth <=
             offered.most_staged_entries * tiling.entry_elements() * threads &&
         tiling.shared_entries(machine.profile) * kEntryBytes <=
             machine.capabilities.shared_memory_bytes &&
         std::none_of(kVariants.begin(), kVariants.end(), is_dropped);
}

void add_register_tilings(std::vector<Tiling>& tilings, Tiling tiling) {
  constexpr std::array<std::array<std::uint32_t, 2>, 4> kParts{{{4, 4}, {8, 4}, {4, 8}, {8, 8}}};
  for (const auto [part_rows, part_columns] : kParts) {
    tiling.part_rows = part_rows;
    tiling.part_columns = part_columns;
    for (tiling.slices = 1; tiling.slices <= 64; tiling.slices *= 2) {
      for (std::uint32_t depth = tiling.slices == 1 ? 8 : 4; depth <= 32; depth *= 2) {
        tiling.depth = tiling.slices * depth;
        tilings.push_back(tiling);
      }
    }
  }
}

void add_matrix_tilings(std::vector<Tiling>& tilings, Tiling tiling, const ir::TileShape& shape) {
  for (tiling.part_rows = Tiling::kRoundRows; tiling.part_rows <= 4 * shape.rows;
       tiling.part_rows *= 2) {
    for (tiling.part_columns = 16; tiling.part_columns <= 4 * shape.columns;
         tiling.part_columns *= 2) {
      for (tiling.depth = 16; tiling.depth <= 4 * shape.depth; tiling.depth *= 2)
        tilings.push_back(tiling);
    }
  }
}

}  // namespace

bool has_tiles_for(const Machine& machine, DType dtype) {
  ir::Element element = dtype == DType::Float16 ? ir::Element::F16 : ir::Element::F32;
  if (dtype == DType::BFloat16) element = ir::Element::BF16;
  const std::vector<ir::Element>& elements = machine.capabilities.tile_elements;
  return std::find(elements.begin(), elements.end(), element) != elements.end();
}

std::uint32_t Tiling::shared_entries(const Profile& profile) const {
  const std::uint32_t padding = has_matrix_tiles()
                                    ? std::max(rows, depth) + std::max(columns, depth)
                                    : 2 * (std::max(depth, profile.core.shared_banks) / 4);
  return std::max(stages * ((rows + columns) * depth / entry_elements() + padding), sum_entries());
}

std::string to_string(const Tiling& tiling) {
  std::string method = tiling.multiplier == Multiplier::PackedTiles ? "packed" : "matrix";
  if (!tiling.has_matrix_tiles()) method = std::to_string(tiling.slices);
  return text("{}x{}x{}/{}x{}/{}/{}", tiling.rows, tiling.columns, tiling.depth, tiling.part_rows,
              tiling.part_columns, method, tiling.stages);
}

bool uses_variant(const Tiling& tiling, Variant variant) {
  switch (variant) {
    case Variant::SlicedK: return tiling.slices > 1;
    case Variant::LargeThreadTiles:
      return !tiling.has_matrix_tiles() && tiling.part_rows * tiling.part_columns > 16;
    case Variant::MatrixTiles: return tiling.multiplier == Multiplier::MatrixTiles;
    case Variant::PackedTiles: return tiling.multiplier == Multiplier::PackedTiles;
    default: return false;
  }
}

bool can_run(const Machine& machine, const Tiling& tiling, DType dtype) {
  if (!is_possible(machine, tiling)) return false;
  if (tiling.multiplier == Multiplier::PackedTiles)
    return dtype != DType::Float32 && has_tiles_for(machine, dtype);
  return !tiling.has_matrix_tiles() || has_tiles_for(machine, DType::Float32);
}

std::vector<Tiling> possible_tilings(const Machine& machine, DType dtype) {
  const ir::TileShape& shape = machine.capabilities.tile_shape;
  std::vector<Tiling> tilings;
  std::vector<Tiling> candidates;
  for (std::uint32_t rows = 8; rows <= 256; rows *= 2) {
    for (std::uint32_t columns = 8; columns <= 256; columns *= 2) {
      for (const std::uint32_t stages : {1, 2}) {
        Tiling tiling{.rows = rows, .columns = columns, .stages = stages};
        add_register_tilings(candidates, tiling);
        for (const Multiplier multiplier : {Multiplier::MatrixTiles, Multiplier::PackedTiles}) {
          tiling.multiplier = multiplier;
          add_matrix_tilings(candidates, tiling, shape);
        }
      }
      std::copy_if(candidates.begin(), candidates.end(), std::back_inserter(tilings),
                   [&](const Tiling& tiling) { return can_run(machine, tiling, dtype); });
      candidates.clear();
    }
  }
  for (const Multiplier multiplier :
       {Multiplier::Registers, Multiplier::MatrixTiles, Multiplier::PackedTiles}) {
    for (const Profile::Tilings::Extra& extra : extras(machine, multiplier)) {
      for (const std::uint32_t stages : {1, 2}) {
        const Tiling tiling = extra_tiling(extra, stages, multiplier);
        if (can_run(machine, tiling, dtype)) tilings.push_back(tiling);
      }
    }
  }
  return tilings;
}

}  // namespace winesap::gpu::kernels
