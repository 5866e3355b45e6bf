#include "gpu/kernels/tiling.hpp"

#include <algorithm>
#include <array>

#include "platform/text.hpp"

namespace winesap::gpu::kernels {
namespace {

constexpr std::uint32_t kVectorBytes = 16;
/// A thread holds the next step's elements in registers while it works on this one.
constexpr std::uint32_t kMostStagedElements = 32;

bool is_possible(const Machine& machine, const Tiling& tiling) {
  if (tiling.rows < tiling.part_rows || tiling.columns < tiling.part_columns) return false;
  const std::uint32_t threads = tiling.threads(machine);
  const std::uint32_t slice_depth = tiling.depth / tiling.slices;
  const std::uint32_t step_products = tiling.part_rows * tiling.part_columns * slice_depth;
  const auto is_dropped = [&](Variant variant) {
    return !machine.allows(variant) && uses_variant(tiling, variant);
  };
  return threads >= 64 && threads <= machine.group_threads() && slice_depth >= 4 &&
         (tiling.matrix_tiles || step_products <= 1024) &&
         (tiling.rows + tiling.columns) * tiling.depth <= kMostStagedElements * threads &&
         std::max(tiling.stage_vectors(), tiling.sum_vectors()) * kVectorBytes <=
             machine.capabilities.shared_memory_bytes &&
         std::none_of(kVariants.begin(), kVariants.end(), is_dropped);
}

void add_register_tilings(std::vector<Tiling>& tilings, std::uint32_t rows, std::uint32_t columns) {
  constexpr std::array<std::array<std::uint32_t, 2>, 4> kParts{{{4, 4}, {8, 4}, {4, 8}, {8, 8}}};
  for (const auto [part_rows, part_columns] : kParts) {
    for (std::uint32_t slices = 1; slices <= 64; slices *= 2) {
      for (std::uint32_t slice_depth = slices == 1 ? 8 : 4; slice_depth <= 32; slice_depth *= 2) {
        tilings.push_back({rows, columns, slices * slice_depth, part_rows, part_columns, slices});
      }
    }
  }
}

void add_matrix_tilings(std::vector<Tiling>& tilings, std::uint32_t rows, std::uint32_t columns,
                        const ir::TileShape& shape) {
  for (std::uint32_t part_rows = 2 * shape.rows; part_rows <= 4 * shape.rows; part_rows *= 2) {
    for (std::uint32_t part_columns = 2 * shape.columns; part_columns <= 4 * shape.columns;
         part_columns *= 2) {
      for (const std::uint32_t depth : {2 * shape.depth, 4 * shape.depth}) {
        tilings.push_back({rows, columns, depth, part_rows, part_columns, 1, true});
      }
    }
  }
}

}  // namespace

std::uint32_t Tiling::stage_vectors() const {
  const std::uint32_t padding =
      matrix_tiles ? std::max(rows, depth) + std::max(columns, depth) : 2 * std::max(depth / 4, 8U);
  return (rows + columns) * depth / 4 + padding;
}

std::uint32_t Tiling::stages(const Machine& machine) const {
  return 2 * stage_vectors() * kVectorBytes <= machine.capabilities.shared_memory_bytes ? 2 : 1;
}

std::string to_string(const Tiling& tiling) {
  return text("{}x{}x{}/{}x{}/{}", tiling.rows, tiling.columns, tiling.depth, tiling.part_rows,
              tiling.part_columns, tiling.matrix_tiles ? "matrix" : std::to_string(tiling.slices));
}

bool uses_variant(const Tiling& tiling, Variant variant) {
  switch (variant) {
    case Variant::SlicedProducts: return tiling.slices > 1;
    case Variant::LargeThreadTiles:
      return !tiling.matrix_tiles && tiling.part_rows * tiling.part_columns > 16;
    case Variant::MatrixTiles: return tiling.matrix_tiles;
    default: return false;
  }
}

std::vector<Tiling> possible_tilings(const Machine& machine) {
  const std::vector<ir::Element>& elements = machine.capabilities.tile_elements;
  const bool has_matrix_tiles = std::count(elements.begin(), elements.end(), ir::Element::F32) > 0;
  std::vector<Tiling> tilings;
  for (std::uint32_t rows = 8; rows <= 256; rows *= 2) {
    for (std::uint32_t columns = 8; columns <= 256; columns *= 2) {
      add_register_tilings(tilings, rows, columns);
      if (has_matrix_tiles) {
        add_matrix_tilings(tilings, rows, columns, machine.capabilities.tile_shape);
      }
    }
  }
  std::erase_if(tilings, [&](const Tiling& tiling) { return !is_possible(machine, tiling); });
  return tilings;
}

}  // namespace winesap::gpu::kernels
