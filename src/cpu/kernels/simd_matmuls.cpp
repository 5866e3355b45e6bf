#include "cpu/kernels/simd_targets.hpp"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/simd_matmuls.cpp"
#include <hwy/foreach_target.h>

#include <algorithm>
#include <type_traits>

#include "cpu/kernels/matmul_kernels.hpp"
#include "cpu/kernels/simd_shorts-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace winesap::cpu::HWY_NAMESPACE {
namespace {

constexpr bool kHas32Registers = HWY_ARCH_ARM_A64 != 0 || HWY_TARGET == HWY_AVX3;

template <class T>
using Vector = hn::Vec<hn::ScalableTag<T>>;

// The loops over a tile must be unrolled, or its sums would not stay in registers.
template <class T, int kLines, int kVectors>
HWY_INLINE void add_step(const T* (&lines)[kLines], std::int64_t offset, const T* row,
                         Vector<T> (&sums)[kLines][kVectors]) {
  const hn::ScalableTag<T> tag;
  Vector<T> vectors[kVectors];
  HWY_UNROLL(4)
  for (int i = 0; i < kVectors; ++i) vectors[i] = hn::LoadU(tag, row + i * kLanesOf<T>);
  HWY_UNROLL(8)
  for (int line = 0; line < kLines; ++line) {
    const Vector<T> factor = hn::Set(tag, lines[line][offset]);
    HWY_UNROLL(4)
    for (int i = 0; i < kVectors; ++i) {
      sums[line][i] = hn::MulAdd(factor, vectors[i], sums[line][i]);
    }
  }
}

template <class T, int kLines, int kVectors>
HWY_INLINE void multiply_tile(const TileArguments& tile, const T* (&lines)[kLines],
                              const Panel& panel, T* out) {
  const hn::ScalableTag<T> tag;
  Vector<T> sums[kLines][kVectors];
  HWY_UNROLL(8)
  for (int line = 0; line < kLines; ++line) {
    HWY_UNROLL(4)
    for (int i = 0; i < kVectors; ++i) sums[line][i] = hn::Zero(tag);
  }
  const T* const vectors = static_cast<const T*>(panel.data);
  const std::int64_t* const vector_steps = panel.steps;
  const std::int64_t* const broadcast_steps = tile.broadcast.steps;
  for (std::int64_t step = 0; step < tile.step_count;) {
    std::int64_t end = tile.step_count;
    if (tile.lookahead != nullptr) {
      tile.lookahead->advance();
      end = std::min(end, step + kLookaheadSteps);
    }
    do {
      add_step<T>(lines, broadcast_steps[step], vectors + vector_steps[step], sums);
    } while (++step < end);
  }
  const std::int64_t out_stride = tile.out_stride;
  const bool accumulates = tile.accumulates;
  HWY_UNROLL(8)
  for (int line = 0; line < kLines; ++line, out += out_stride) {
    HWY_UNROLL(4)
    for (int i = 0; i < kVectors; ++i) {
      T* const to = out + i * kLanesOf<T>;
      hn::StoreU(accumulates ? hn::Add(sums[line][i], hn::LoadU(tag, to)) : sums[line][i], tag, to);
    }
  }
}

template <class T, int kLines, int kVectors>
void multiply_tiles(const TileArguments& tile) {
  const T* lines[kLines];
  HWY_UNROLL(8)
  for (int line = 0; line < kLines; ++line) {
    lines[line] = static_cast<const T*>(tile.broadcast.data) + tile.broadcast.lines[line];
  }
  for (std::int64_t panel = 0; panel < tile.panel_count; ++panel) {
    T* const out = static_cast<T*>(tile.out) + panel * kVectors * kLanesOf<T>;
    multiply_tile<T, kLines, kVectors>(tile, lines, tile.panels[panel], out);
  }
}

/// Each round rotates the bits of (vector, lane) by one place, so log2(lanes) rounds swap the two.
template <class T>
HWY_INLINE void transpose([[maybe_unused]] Vector<T> (&square)[kLanesOf<T>]) {
#if HWY_TARGET != HWY_SCALAR
  const hn::ScalableTag<T> tag;
  constexpr std::int64_t kHalf = kLanesOf<T> / 2;
  HWY_UNROLL(4)
  for (std::int64_t left = kLanesOf<T>; left > 1; left /= 2) {
    Vector<T> next[kLanesOf<T>];
    HWY_UNROLL(8)
    for (std::int64_t i = 0; i < kHalf; ++i) {
      next[i] = hn::ConcatEven(tag, square[2 * i + 1], square[2 * i]);
      next[i + kHalf] = hn::ConcatOdd(tag, square[2 * i + 1], square[2 * i]);
    }
    HWY_UNROLL(16)
    for (std::int64_t i = 0; i < kLanesOf<T>; ++i) square[i] = next[i];
  }
#endif
}

bool is_consecutive(const std::int64_t* offsets, std::int64_t count) {
  std::int64_t differences = 0;
  for (std::int64_t i = 1; i < count; ++i) differences |= offsets[i] - offsets[i - 1] - 1;
  return differences == 0;
}

/// Packs at most one vector's worth of lines, which may lie apart.
template <class Stored, class T>
void pack_scattered(const Panel& from, std::int64_t line_count, std::int64_t step_count, T* out,
                    std::int64_t out_stride) {
  const hn::ScalableTag<T> tag;
  constexpr std::int64_t kSide = kLanesOf<T>;
  const auto* const data = static_cast<const Stored*>(from.data);
  if (line_count == kSide && is_consecutive(from.lines, kSide)) {
    for (std::int64_t step = 0; step < step_count; ++step)
      hn::StoreU(load_wide(data + (from.lines[0] + from.steps[step])), tag,
                 out + step * out_stride);
    return;
  }
  for (std::int64_t first = 0; first < step_count; first += kSide) {
    const std::int64_t count = std::min(kSide, step_count - first);
    if (count == kSide && is_consecutive(from.steps + first, kSide)) {
      Vector<T> square[kSide];
      HWY_UNROLL(16)
      for (std::int64_t line = 0; line < kSide; ++line) {
        square[line] = line < line_count ? load_wide(data + (from.lines[line] + from.steps[first]))
                                         : hn::Zero(tag);
      }
      transpose<T>(square);
      HWY_UNROLL(16)
      for (std::int64_t i = 0; i < kSide; ++i)
        hn::StoreU(square[i], tag, out + (first + i) * out_stride);
      continue;
    }
    for (std::int64_t step = first; step < first + count; ++step) {
      T* const to = out + step * out_stride;
      const std::int64_t offset = from.steps[step];
      hn::StoreU(hn::Zero(tag), tag, to);
      for (std::int64_t line = 0; line < line_count; ++line)
        to[line] = widen(data[from.lines[line] + offset]);
    }
  }
}

template <class Stored, class T = WideType<Stored>>
void pack(const Panel& from, std::int64_t line_count, std::int64_t step_count, void* out,
          std::int64_t out_stride) {
  const hn::ScalableTag<T> tag;
  if (!is_consecutive(from.lines, line_count)) {
    for (std::int64_t line = 0; line < line_count; line += kLanesOf<T>) {
      pack_scattered<Stored>({from.data, from.lines + line, from.steps},
                             std::min(kLanesOf<T>, line_count - line), step_count,
                             static_cast<T*>(out) + line, out_stride);
    }
    return;
  }
  for (std::int64_t step = 0; step < step_count; ++step) {
    const Stored* const row =
        static_cast<const Stored*>(from.data) + (from.lines[0] + from.steps[step]);
    T* const to = static_cast<T*>(out) + step * out_stride;
    std::int64_t line = 0;
    for (; line + kLanesOf<T> <= line_count; line += kLanesOf<T>) {
      hn::StoreU(load_wide(row + line), tag, to + line);
    }
    if (line < line_count)
      hn::StoreU(load_first_wide(row + line, line_count - line), tag, to + line);
  }
}

template <class Stored, class T = WideType<Stored>>
void pack_panels(const Panel& from, std::int64_t line_count, std::int64_t step_count, void* out,
                 std::int64_t width, std::int64_t panel_stride) {
  constexpr std::int64_t kStepsAtOnce = 8;
  const hn::ScalableTag<T> tag;
  const std::int64_t reach = round_up(width, kLanesOf<T>);
  const bool all_consecutive = is_consecutive(from.lines, line_count);
  for (std::int64_t first = 0; first < step_count; first += kStepsAtOnce) {
    const std::int64_t end = std::min(first + kStepsAtOnce, step_count);
    T* to = static_cast<T*>(out);
    for (std::int64_t line = 0; line < line_count; line += width, to += panel_stride) {
      const auto* const data = static_cast<const Stored*>(from.data);
      if (line + reach > line_count ||
          !(all_consecutive || is_consecutive(from.lines + line, reach))) {
        for (std::int64_t i = 0; i < width; ++i) {
          for (std::int64_t step = first; step < end; ++step) {
            to[step * width + i] =
                line + i < line_count ? widen(data[from.lines[line + i] + from.steps[step]]) : 0;
          }
        }
        continue;
      }
      for (std::int64_t step = first; step < end; ++step) {
        const Stored* const row = data + (from.lines[line] + from.steps[step]);
        const std::int64_t ahead = std::min(step + kStepsAtOnce, step_count - 1);
        for (std::int64_t i = 0; i < reach; i += kLanesOf<T>) {
          __builtin_prefetch(data + (from.lines[line] + from.steps[ahead] + i));
          hn::StoreU(load_wide(row + i), tag, to + step * width + i);
        }
      }
    }
  }
}

template <class T, int kLines, int kVectors>
constexpr TileKernel kTile = {kLines, multiply_tiles<T, kLines, kVectors>};

template <class T>
MatmulKernels kernels_for() {
  MatmulKernels kernels;
  kernels.element_bytes = sizeof(T);
  kernels.lanes = kLanesOf<T>;
  kernels.pack = pack<T>;
  kernels.pack_panels = pack_panels<T>;
  if constexpr (kHas32Registers && std::is_same_v<T, float>) {
    kernels.tile_vectors = 4;
    kernels.tall = {kTile<T, 8, 1>, kTile<T, 8, 2>, kTile<T, 8, 3>, kTile<T, 6, 4>};
    kernels.edge = {kTile<T, 4, 1>, kTile<T, 4, 2>, kTile<T, 4, 3>, kTile<T, 4, 4>};
  } else {
    kernels.tile_vectors = 2;
    kernels.tall = {kTile<T, 8, 1>, kTile<T, 6, 2>};
    kernels.edge = {kTile<T, 4, 1>, kTile<T, 4, 2>};
  }
  return kernels;
}

PackKernels find_pack_kernels(DType stored) {
  switch (stored) {
    case DType::Float16: return {pack<Float16>, pack_panels<Float16>};
    case DType::BFloat16: return {pack<BFloat16>, pack_panels<BFloat16>};
    case DType::Float64: return {pack<double>, pack_panels<double>};
    default: return {pack<float>, pack_panels<float>};
  }
}

MatmulKernels find_matmul_kernels(DType dtype) {
  return dtype == DType::Float64 ? kernels_for<double>() : kernels_for<float>();
}

}  // namespace
}  // namespace winesap::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace winesap::cpu {

HWY_EXPORT(find_pack_kernels);
HWY_EXPORT(find_matmul_kernels);

PackKernels pack_kernels(DType stored) { return HWY_DYNAMIC_DISPATCH(find_pack_kernels)(stored); }

MatmulKernels matmul_kernels(DType dtype) {
  return HWY_DYNAMIC_DISPATCH(find_matmul_kernels)(dtype);
}

}  // namespace winesap::cpu
#endif
