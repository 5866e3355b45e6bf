/// GEMV, and products of a few rows. Each element of the wide operand is read once, where it lies.
#include "cpu/kernels/simd_targets.hpp"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/simd_thin.cpp"
#include <hwy/foreach_target.h>

#include <algorithm>

#include "cpu/kernels/matmul_kernels.hpp"
#include "cpu/kernels/simd_shorts-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace winesap::cpu::HWY_NAMESPACE {
namespace {

constexpr int kDotLines = 4;
constexpr std::int64_t kCacheLineBytes = 64;

template <int kRows>
using DotSums = Floats[kRows][kDotLines];

/// `count` is a whole vector, but for the last step.
template <class Stored, int kRows>
HWY_INLINE void add_to_dots(const float* thin, std::int64_t thin_stride,
                            const Stored* (&lines)[kDotLines], std::int64_t step,
                            std::int64_t count, DotSums<kRows>& sums) {
  Floats factors[kRows];
  HWY_UNROLL(4)
  for (int row = 0; row < kRows; ++row)
    factors[row] = load_some(thin + row * thin_stride + step, count);
  HWY_UNROLL(4)
  for (int line = 0; line < kDotLines; ++line) {
    const Stored* const from = lines[line] + step;
    const Floats wide = count == kLanes ? load_wide(from) : load_first_wide(from, count);
    HWY_UNROLL(4)
    for (int row = 0; row < kRows; ++row)
      sums[row][line] = hn::MulAdd(factors[row], wide, sums[row][line]);
  }
}

/// Adds the sums over the steps from `step` up to `end` to `totals`.
template <class Stored, int kRows>
void add_dots(const float* thin, std::int64_t thin_stride, const Stored* (&lines)[kDotLines],
              std::int64_t step, std::int64_t end, float (*totals)[kDotLines]) {
  constexpr std::int64_t kLineSteps = kCacheLineBytes / std::int64_t{sizeof(Stored)};
  constexpr std::int64_t kStepsAhead = 16 * kLineSteps;
  DotSums<kRows> sums;
  HWY_UNROLL(4)
  for (int row = 0; row < kRows; ++row) {
    HWY_UNROLL(4)
    for (int line = 0; line < kDotLines; ++line) sums[row][line] = hn::Zero(kFloats);
  }
  for (; step + kLineSteps <= end; step += kLineSteps) {
    // The processor's own fetching stops at the end of each page.
    HWY_UNROLL(4)
    for (const Stored* line : lines) __builtin_prefetch(line + step + kStepsAhead);
    HWY_UNROLL(4)
    for (std::int64_t i = 0; i < kLineSteps; i += kLanes)
      add_to_dots<Stored, kRows>(thin, thin_stride, lines, step + i, kLanes, sums);
  }
  for (; step < end; step += kLanes)
    add_to_dots<Stored, kRows>(thin, thin_stride, lines, step, std::min(kLanes, end - step), sums);
  HWY_UNROLL(4)
  for (int row = 0; row < kRows; ++row) {
    HWY_UNROLL(4)
    for (int line = 0; line < kDotLines; ++line)
      totals[row][line] += hn::GetLane(hn::SumOfLanes(kFloats, sums[row][line]));
  }
}

/// Each of a tile's lines comes from its own quarter of all, so memory is read as four long runs.
template <class Stored>
void multiply_by_dots(const ThinArguments& thin) {
  constexpr std::int64_t kStretchSteps = 1024;
  constexpr std::array kByRows{add_dots<Stored, 1>, add_dots<Stored, 2>, add_dots<Stored, 3>};
  const std::int64_t quarter = divide_up<std::int64_t>(thin.line_count, kDotLines);
  for (std::int64_t first = 0; first < quarter; ++first) {
    std::array<std::int64_t, kDotLines> numbers{};
    const Stored* lines[kDotLines];
    for (int i = 0; i < kDotLines; ++i) {
      numbers[i] = std::min(first + i * quarter, thin.line_count - 1);
      lines[i] = static_cast<const Stored*>(thin.wide) + numbers[i] * thin.wide_stride;
    }
    float totals[kMostThinRows][kDotLines] = {};
    for (std::int64_t step = 0; step < thin.step_count; step += kStretchSteps) {
      const std::int64_t end = std::min(step + kStretchSteps, thin.step_count);
      for (std::int64_t row = 0; row < thin.row_count; row += std::ssize(kByRows)) {
        kByRows[std::min<std::int64_t>(std::ssize(kByRows), thin.row_count - row) - 1](
            thin.rows + row * thin.row_stride, thin.row_stride, lines, step, end, totals + row);
      }
    }
    for (std::int64_t row = 0; row < thin.row_count; ++row) {
      for (int i = 0; i < kDotLines; ++i)
        thin.out[row * thin.out_stride + numbers[i]] = totals[row][i];
    }
  }
}

/// Adds `kSteps` steps to the vector of results that starts at `line`, of which `count` exist.
template <class Stored, int kSteps>
HWY_INLINE void add_steps(const ThinArguments& thin, std::int64_t step, std::int64_t line,
                          std::int64_t count) {
  const Stored* from = static_cast<const Stored*>(thin.wide) + step * thin.wide_stride + line;
  Floats wide[kSteps];
  HWY_UNROLL(8)
  for (int i = 0; i < kSteps; ++i, from += thin.wide_stride) {
    __builtin_prefetch(from + kSteps * thin.wide_stride);
    wide[i] = count == kLanes ? load_wide(from) : load_first_wide(from, count);
  }
  for (std::int64_t row = 0; row < thin.row_count; ++row) {
    const float* const factors = thin.rows + row * thin.row_stride + step;
    Floats sum = hn::Zero(kFloats);
    HWY_UNROLL(8)
    for (int i = 0; i < kSteps; ++i) sum = hn::MulAdd(splat(factors[i]), wide[i], sum);
    float* const to = thin.out + row * thin.out_stride + line;
    hn::StoreU(hn::Add(hn::LoadU(kFloats, to), sum), kFloats, to);
  }
}

template <class Stored, int kSteps>
void add_steps_to_all(const ThinArguments& arguments, std::int64_t step) {
  // A copy, which no store can change.
  const ThinArguments thin = arguments;
  std::int64_t line = 0;
  for (; line + kLanes <= thin.line_count; line += kLanes)
    add_steps<Stored, kSteps>(thin, step, line, kLanes);
  if (line < thin.line_count) add_steps<Stored, kSteps>(thin, step, line, thin.line_count - line);
}

template <class Stored>
void multiply_by_axpys(const ThinArguments& thin) {
  constexpr int kSteps = 8;
  for (std::int64_t row = 0; row < thin.row_count; ++row)
    std::fill_n(thin.out + row * thin.out_stride, round_up(thin.line_count, kLanes), 0.0F);
  std::int64_t step = 0;
  for (; step + kSteps <= thin.step_count; step += kSteps)
    add_steps_to_all<Stored, kSteps>(thin, step);
  for (; step < thin.step_count; ++step) add_steps_to_all<Stored, 1>(thin, step);
}

template <class Stored>
ThinKernel thin_kernel_for(ThinForm form) {
  return form == ThinForm::Dots ? multiply_by_dots<Stored> : multiply_by_axpys<Stored>;
}

ThinKernel find_thin_kernel(DType stored, ThinForm form) {
  if (stored == DType::BFloat16) return thin_kernel_for<BFloat16>(form);
  return stored == DType::Float16 ? thin_kernel_for<Float16>(form) : thin_kernel_for<float>(form);
}

}  // namespace
}  // namespace winesap::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace winesap::cpu {

HWY_EXPORT(find_thin_kernel);

ThinKernel thin_kernel(DType stored, ThinForm form) {
  return HWY_DYNAMIC_DISPATCH(find_thin_kernel)(stored, form);
}

}  // namespace winesap::cpu
#endif
