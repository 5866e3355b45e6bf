/// The inner loops of matmuls.
///
/// One operand is read an element at a time and broadcast, and the other as whole vectors. The
/// rows or columns of an operand are its lines. Both are reached through lists of offsets, so a
/// convolution reads its image where it lies.
#pragma once

#include <array>
#include <cstddef>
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

/// They read one stored type, and write its compute type.
struct PackKernels {
  /// Sets `out[step * out_stride + line]`, with zeros after the last line up to a whole vector.
  void (*pack)(const Panel& from, std::int64_t line_count, std::int64_t step_count, void* out,
               std::int64_t out_stride) = nullptr;
  /// The same for many panels of `width` lines, which lie `panel_stride` apart. It is for lines
  /// that are mostly neighbours, and reads them in the order of memory. Unless `width` is whole
  /// vectors, it may write a vector past the end of each panel.
  void (*pack_panels)(const Panel& from, std::int64_t line_count, std::int64_t step_count,
                      void* out, std::int64_t width, std::int64_t panel_stride) = nullptr;
};

/// For any floating dtype.
PackKernels pack_kernels(DType stored);

/// Its packing is for operands that are stored as they are computed.
struct MatmulKernels : PackKernels {
  std::int64_t element_bytes = 0;
  std::int64_t lanes = 0;
  /// The widest tile, in vectors.
  std::int64_t tile_vectors = 0;
  /// For each width from one vector up: the tallest tile, and a short one for the edge.
  std::array<TileKernel, kMostTileVectors> tall;
  std::array<TileKernel, kMostTileVectors> edge;

  /// Runs `tile` for `line_count` broadcast lines, in panels of so many vectors. It writes up to
  /// three rows of no use after the last, and none if the count is a multiple of 8.
  void multiply_lines(TileArguments tile, std::int64_t line_count, std::int64_t vectors) const {
    const TileKernel& high = tall[vectors - 1];
    const TileKernel& low = edge[vectors - 1];
    for (std::int64_t left = line_count; left > 0;) {
      const bool edges_fit =
          left <= low.line_count || (left > high.line_count && left <= 2 * low.line_count);
      const TileKernel& kernel = edges_fit ? low : high;
      kernel.run(tile);
      tile.broadcast.lines += kernel.line_count;
      tile.out =
          static_cast<std::byte*>(tile.out) + kernel.line_count * tile.out_stride * element_bytes;
      left -= kernel.line_count;
    }
  }
};

/// For float32 or float64.
MatmulKernels matmul_kernels(DType dtype);

constexpr std::int64_t kMostThinRows = 8;

/// Whether the wide operand is contiguous along its steps, or along its lines.
enum class ThinForm : std::uint8_t { Dots, Axpys };

/// A few rows of float32 times a wide operand, which is read in place.
struct ThinArguments {
  const float* rows = nullptr;
  std::int64_t row_count = 0;
  std::int64_t row_stride = 0;
  const void* wide = nullptr;
  /// Along the axis that is not contiguous.
  std::int64_t wide_stride = 0;
  std::int64_t line_count = 0;
  std::int64_t step_count = 0;
  /// A result for each row and line. A row has room for whole vectors.
  float* out = nullptr;
  std::int64_t out_stride = 0;
};
using ThinKernel = void (*)(const ThinArguments&);
/// For a wide operand of float32, float16 or bfloat16.
ThinKernel thin_kernel(DType stored, ThinForm form);

}  // namespace winesap::cpu
