/// The inner loops of matmuls.
///
/// One operand is read an element at a time and broadcast, and the other as whole vectors. The
/// rows or columns of an operand are its lines. Both are reached through lists of offsets, so a
/// convolution reads its image where it lies.
#pragma once

#include <array>
#include <cstdint>

#include "cpu/kernels/lookahead.hpp"
#include "winesap/dtype.hpp"

namespace winesap::cpu {

/// Element (line, step) lies at `data[lines[line] + steps[step]]`.
struct Panel {
  const void* data = nullptr;
  const std::int64_t* lines = nullptr;
  const std::int64_t* steps = nullptr;
};

constexpr std::int64_t kLookaheadSteps = 16;

struct TileArguments {
  Panel broadcast;
  /// A tile for each of these panels, side by side. A panel's lines follow each other in memory,
  /// so `lines` is not used.
  const Panel* panels = nullptr;
  std::int64_t panel_count = 0;
  std::int64_t step_count = 0;
  /// A row for each broadcast line.
  void* out = nullptr;
  std::int64_t out_stride = 0;
  /// Whether the sums are added to `out`, or replace it.
  bool accumulates = false;
  /// If there is one, it is advanced once for every `kLookaheadSteps` of a tile, or part of that.
  Lookahead* lookahead = nullptr;
};

/// Sums tiles of matmuls in registers.
struct TileKernel {
  std::int64_t line_count = 0;
  void (*run)(const TileArguments&) = nullptr;
};

constexpr std::int64_t kMostTileLines = 8;
constexpr std::int64_t kMostTileVectors = 4;

struct MatmulKernels {
  std::int64_t element_bytes = 0;
  std::int64_t lanes = 0;
  /// The widest tile, in vectors.
  std::int64_t tile_vectors = 0;
  /// For each width from one vector up: the tallest tile, and a short one for the edge.
  std::array<TileKernel, kMostTileVectors> tall;
  std::array<TileKernel, kMostTileVectors> edge;

  /// Sets `out[step * out_stride + line]`, with zeros after the last line up to a whole vector.
  void (*pack)(const Panel& from, std::int64_t line_count, std::int64_t step_count, void* out,
               std::int64_t out_stride) = nullptr;
  /// The same for many panels of `width` lines, which lie `panel_stride` apart. It is for lines
  /// that are mostly neighbours, and reads them in the order of memory. Unless `width` is whole
  /// vectors, it may write a vector past the end of each panel.
  void (*pack_panels)(const Panel& from, std::int64_t line_count, std::int64_t step_count,
                      void* out, std::int64_t width, std::int64_t panel_stride) = nullptr;
};

/// For float32 or float64.
MatmulKernels matmul_kernels(DType dtype);

}  // namespace winesap::cpu
