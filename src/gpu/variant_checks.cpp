#include "gpu/variant_checks.hpp"

#include <bit>

namespace winesap::gpu {
namespace {

using kernels::Machine;
using kernels::Tiling;
using kernels::Variant;

std::vector<Check> attention_checks(const Machine& machine) {
  std::vector<Check> checks{{attention_probe({1, 3, 20, 150}, true)}};
  for (const DType dtype : {DType::Float32, DType::Float16, DType::BFloat16}) {
    if (dtype != DType::Float32 && !kernels::has_tiles_for(machine, dtype)) continue;
    // Only features in eights are staged as they lie in memory.
    const std::int64_t features = dtype == DType::Float32 ? 20 : 24;
    for (const bool is_forward : {true, false})
      checks.push_back({attention_probe({1, 70, features, 70, dtype}, is_forward)});
  }
  return checks;
}

/// One tiling for each dtype, and some whose sides are no powers of two.
std::vector<Check> tile_element_checks(const Machine& machine) {
  std::vector<Check> checks;
  if (!machine.reaches_into_tiles()) return checks;
  const auto add = [&](DType dtype, const std::function<bool(const Tiling&)>& accepts) {
    const compiler::MatmulSize size{1, 72, 56, 88, dtype};
    if (const std::optional<Tiling> tiling = best_tiling(machine, size, accepts))
      checks.push_back({matmul_probe(size, false), tiling});
  };
  for (const DType dtype : {DType::Float32, DType::Float16, DType::BFloat16}) {
    const Variant variant = dtype == DType::Float32 ? Variant::MatrixTiles : Variant::PackedTiles;
    add(dtype, [&](const Tiling& tiling) { return uses_variant(tiling, variant); });
  }
  for (const DType dtype : {DType::Float32, DType::Float16}) {
    add(dtype, [](const Tiling& tiling) {
      return tiling.has_matrix_tiles() && !std::has_single_bit(tiling.rows);
    });
  }
  return checks;
}

}  // namespace

std::vector<Check> basic_checks() {
  return {{map_probe(1001)},
          {reduce_probe(5, 700, false)},
          {matmul_probe({1, 37, 35, 41}, false)},
          {scatter_probe()}};
}

std::vector<Check> checks_of(const Machine& machine, Variant variant) {
  if (variant == Variant::VectorAccess) {
    return {
        {reduce_probe(5, 704, false)}, {matmul_probe({1, 36, 44, 52}, false)}, {scatter_probe()}};
  }
  if (variant == Variant::Shuffles) {
    return {{reduce_probe(5, 704, false)}, {reduce_probe(20, 300, true)}};
  }
  if (variant == Variant::FusedAttention) return attention_checks(machine);
  if (variant == Variant::TileElements) return tile_element_checks(machine);
  if (variant == Variant::PlainDivision) {
    if (!machine.capabilities.rounds_quotients) return {};
    return {{division_probe()}};
  }
  // Ragged on every side, and several steps long.
  compiler::MatmulSize size{1, 72, 40, variant == Variant::SlicedK ? 300 : 88};
  const auto has_variant = [&](const Tiling& tiling) { return uses_variant(tiling, variant); };
  std::vector<Check> checks;
  for (const DType dtype : {DType::Float32, DType::Float16, DType::BFloat16}) {
    if ((dtype != DType::Float32) != (variant == Variant::PackedTiles)) continue;
    size.dtype = dtype;
    const std::optional<Tiling> tiling = best_tiling(machine, size, has_variant);
    if (!tiling) continue;
    for (const bool transposed : {false, true})
      checks.push_back({matmul_probe(size, transposed), tiling});
  }
  return checks;
}

std::optional<Tiling> best_tiling(const Machine& machine, const compiler::MatmulSize& size,
                                  const std::function<bool(const Tiling&)>& accepts) {
  std::optional<Tiling> best;
  double least = 0;
  for (const Tiling& tiling : possible_tilings(machine, size.dtype)) {
    if (!accepts(tiling)) continue;
    const double cycles = estimate_cycles(machine, {size}, tiling);
    if (best && cycles >= least) continue;
    best = tiling;
    least = cycles;
  }
  return best;
}

}  // namespace winesap::gpu
