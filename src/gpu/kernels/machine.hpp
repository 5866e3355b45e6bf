/// What the templates know about the GPU that they write for.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "gpu/driver.hpp"

namespace winesap::gpu::kernels {

/// A technique that makes kernels faster, and that each template can do without.
enum class Variant : std::uint8_t {
  VectorAccess,      ///< Loads and stores of two or four elements.
  Shuffles,          ///< Reductions within a subgroup that need no shared memory.
  SlicedK,           ///< The threads of a threadgroup share out a matmul's K axis.
  LargeThreadTiles,  ///< A thread holds more than 4x4 of a matmul's sums.
  MatrixTiles,       ///< Subgroups multiply whole tiles of float32.
  PackedTiles,       ///< Subgroups multiply whole tiles of 16-bit floats.
  FusedAttention,    ///< Attention keeps its scores within a threadgroup.
};

/// From the simplest on. The check of a variant may rely on those before it. Stored calibrations
/// have a bit for each, by its value in `Variant`.
inline constexpr std::array kVariants{
    Variant::VectorAccess, Variant::Shuffles,    Variant::SlicedK,       Variant::LargeThreadTiles,
    Variant::MatrixTiles,  Variant::PackedTiles, Variant::FusedAttention};

constexpr std::string_view to_string(Variant variant) {
  constexpr std::array kNames{"vector-access",      "shuffles",     "sliced-k",
                              "large-thread-tiles", "matrix-tiles", "packed-tiles",
                              "fused-attention"};
  return kNames.at(static_cast<std::size_t>(variant));
}

constexpr std::size_t kTilingFamilies = 5;

struct Machine {
  Capabilities capabilities;
  /// A bit for each variant that must not be used.
  std::uint32_t dropped = 0;
  /// For each `Tiling::family`, how much faster than its estimate a matmul runs. Until they have
  /// been timed, matrix tiles are taken to be there for a reason.
  std::array<double, kTilingFamilies> family_speeds{1, 1, 1, 1.5, 1.5};
  /// A software device takes far longer to compile a long kernel than unrolling ever saves it.
  bool unrolls = true;

  static constexpr std::uint32_t bit(Variant variant) { return 1U << static_cast<int>(variant); }
  bool allows(Variant variant) const { return (dropped & bit(variant)) == 0; }

  Machine without_variants() const {
    Machine plain = *this;
    plain.dropped = (1U << kVariants.size()) - 1;
    return plain;
  }

  /// The size of a threadgroup, in every kernel but a matmul.
  std::uint32_t group_threads() const { return capabilities.max_group_threads >= 256 ? 256 : 128; }
  /// Enough threads to hide the latency of memory.
  std::int64_t filling_threads() const { return std::int64_t{capabilities.compute_units} * 1024; }
};

}  // namespace winesap::gpu::kernels
