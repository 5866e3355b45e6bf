/// Loads, stores and reductions of values that take 4 bytes in a block.
#include "cpu/kernels/simd_targets.hpp"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/simd_blocks.cpp"
#include <hwy/foreach_target.h>

#include <algorithm>

#include "cpu/kernels/simd_shorts-inl.hpp"
#include "cpu/kernels/versions.hpp"

HWY_BEFORE_NAMESPACE();
namespace winesap::cpu::HWY_NAMESPACE {
namespace {

HWY_INLINE void copy_run(float* to, const float* from, std::int64_t width) {
  std::int64_t i = 0;
  for (; i + 4 * kLanes <= width; i += 4 * kLanes) {
    Floats values[4];
    for (int j = 0; j < 4; ++j) values[j] = hn::LoadU(kFloats, from + i + j * kLanes);
    for (int j = 0; j < 4; ++j) hn::StoreU(values[j], kFloats, to + i + j * kLanes);
  }
  if (i == width) return;
  for (; i + kLanes <= width; i += kLanes)
    hn::StoreU(hn::LoadU(kFloats, from + i), kFloats, to + i);
  if (i < width) store_first(load_first(from + i, width - i), to + i, width - i);
}

HWY_INLINE void fill_run(float* to, Floats value, std::int64_t width) {
  std::int64_t i = 0;
  for (; i + 4 * kLanes <= width; i += 4 * kLanes) {
    for (int j = 0; j < 4; ++j) hn::StoreU(value, kFloats, to + i + j * kLanes);
  }
  for (; i + kLanes <= width; i += kLanes) hn::StoreU(value, kFloats, to + i);
  if (i < width) store_first(value, to + i, width - i);
}

void load_runs(void* values, const void* buffer, const Runs& runs) {
  const auto [starts, count, width, stride] = runs;
  auto* out = static_cast<float*>(values);
  const auto* const in = static_cast<const float*>(buffer);
  if (width == 1) {
    for (std::int64_t i = 0; i < count; ++i) out[i] = starts[i] == kMaskedRun ? 0 : in[starts[i]];
    return;
  }
  for (std::int64_t run = 0; run < count; ++run, out += width) {
    const std::int64_t start = starts[run];
    if (start == kMaskedRun) {
      fill_run(out, hn::Zero(kFloats), width);
    } else if (stride == 1) {
      copy_run(out, in + start, width);
    } else if (stride == 0) {
      fill_run(out, splat(in[start]), width);
    } else if (run > 0 && start == starts[run - 1]) {
      copy_run(out, out - width, width);
    } else {
      for (std::int64_t i = 0; i < width; ++i) out[i] = in[start + i * stride];
    }
  }
}

struct Boolean {
  std::uint8_t byte;
};

HWY_INLINE void store_narrow(Floats truths, Boolean* to) {
  const hn::Rebind<std::uint8_t, hn::ScalableTag<std::int32_t>> bytes;
  const auto ones = hn::And(as_integers(truths), hn::Set(kIntegers, 1));
  hn::StoreU(hn::DemoteTo(bytes, ones), bytes, reinterpret_cast<std::uint8_t*>(to));
}

/// Integers of under 4 bytes, such as the pixels of a batch.
template <std::integral Stored>
HWY_INLINE Floats load_narrow(const Stored* from) {
  const hn::Rebind<Stored, hn::ScalableTag<std::int32_t>> narrow;
  return hn::BitCast(kFloats, hn::PromoteTo(kIntegers, hn::LoadU(narrow, from)));
}

HWY_INLINE Floats load_narrow(const Boolean* from) {
  const auto bytes = as_integers(load_narrow(reinterpret_cast<const std::uint8_t*>(from)));
  return hn::BitCast(kFloats, hn::VecFromMask(kIntegers, hn::Gt(bytes, hn::Zero(kIntegers))));
}

HWY_INLINE Floats load_narrow(const BFloat16* from) { return load_wide(from); }
HWY_INLINE Floats load_narrow(const Float16* from) { return load_wide(from); }

template <class Stored, DType kStored>
void load_widening(void* values, const void* buffer, const Runs& runs) {
  const auto [starts, count, width, stride] = runs;
  if (stride != 1 || width < kLanes) return portable::load_kernel(kStored)(values, buffer, runs);
  auto* out = static_cast<float*>(values);
  for (std::int64_t run = 0; run < count; ++run, out += width) {
    if (starts[run] == kMaskedRun) {
      fill_run(out, hn::Zero(kFloats), width);
      continue;
    }
    const Stored* const in = static_cast<const Stored*>(buffer) + starts[run];
    for (std::int64_t i = 0; i < width; i += kLanes) {
      // The last vector overlaps the one before it, so nothing beyond the run is read.
      const std::int64_t first = std::min(i, width - kLanes);
      hn::StoreU(load_narrow(in + first), kFloats, out + first);
    }
  }
}

template <class Stored, DType kStored>
void store_narrowing(void* buffer, const void* values, const Runs& runs) {
  const auto [starts, count, width, stride] = runs;
  if (stride != 1 || width < kLanes) return portable::store_kernel(kStored)(buffer, values, runs);
  const auto* in = static_cast<const float*>(values);
  for (std::int64_t run = 0; run < count; ++run, in += width) {
    Stored* const out = static_cast<Stored*>(buffer) + starts[run];
    for (std::int64_t i = 0; i < width; i += kLanes) {
      const std::int64_t first = std::min(i, width - kLanes);
      store_narrow(hn::LoadU(kFloats, in + first), out + first);
    }
  }
}

void store_runs(void* buffer, const void* values, const Runs& runs) {
  const auto [starts, count, width, stride] = runs;
  const auto* in = static_cast<const float*>(values);
  auto* const out = static_cast<float*>(buffer);
  if (width == 1) {
    for (std::int64_t i = 0; i < count; ++i) out[starts[i]] = in[i];
    return;
  }
  for (std::int64_t run = 0; run < count; ++run, in += width) {
    const std::int64_t start = starts[run];
    if (stride == 1) {
      copy_run(out + start, in, width);
    } else {
      for (std::int64_t i = 0; i < width; ++i) out[start + i * stride] = in[i];
    }
  }
}

void list_positions(void* values, const void* /*buffer*/, const Runs& runs) {
  const auto [starts, count, width, stride] = runs;
  if (width == 1) {
    auto* const out = static_cast<std::uint32_t*>(values);
    for (std::int64_t i = 0; i < count; ++i) out[i] = static_cast<std::uint32_t>(starts[i]);
    return;
  }
  const auto ramp =
      hn::Mul(hn::Iota(kWords, 0), hn::Set(kWords, static_cast<std::uint32_t>(stride)));
  const auto step = hn::Set(kWords, static_cast<std::uint32_t>(stride * kLanes));
  auto* out = static_cast<float*>(values);
  for (std::int64_t run = 0; run < count; ++run, out += width) {
    auto positions = hn::Add(ramp, hn::Set(kWords, static_cast<std::uint32_t>(starts[run])));
    std::int64_t i = 0;
    for (; i + kLanes <= width; i += kLanes, positions = hn::Add(positions, step)) {
      hn::StoreU(hn::BitCast(kFloats, positions), kFloats, out + i);
    }
    if (i < width) store_first(hn::BitCast(kFloats, positions), out + i, width - i);
  }
}

using Combine = Floats (*)(Floats, Floats);

/// Leaves the combination of all lanes in the first.
template <Combine kCombine>
HWY_INLINE Floats combine_lanes(Floats values) {
#if HWY_TARGET != HWY_SCALAR
  for (std::int64_t left = kLanes; left > 1; left /= 2) {
    values =
        kCombine(hn::ConcatEven(kFloats, values, values), hn::ConcatOdd(kFloats, values, values));
  }
#endif
  return values;
}

/// `kIdempotent` says that a value may be counted twice. Otherwise zero must be the identity.
template <Combine kCombine, bool kIdempotent>
void fold_rows_outside(void* totals, const void* values, std::int64_t rows, std::int64_t columns) {
  auto* const out = static_cast<float*>(totals);
  const auto* in = static_cast<const float*>(values);
  for (std::int64_t row = 0; row < rows; ++row, in += columns) {
    const Floats padding = kIdempotent ? splat(*in) : hn::Zero(kFloats);
    Floats even = padding;
    Floats odd = padding;
    std::int64_t i = 0;
    for (; i + 2 * kLanes <= columns; i += 2 * kLanes) {
      even = kCombine(even, hn::LoadU(kFloats, in + i));
      odd = kCombine(odd, hn::LoadU(kFloats, in + i + kLanes));
    }
    for (; i < columns; i += kLanes) {
      const std::int64_t left = std::min(kLanes, columns - i);
      even = kCombine(even, hn::IfThenElse(hn::FirstN(kFloats, static_cast<std::size_t>(left)),
                                           load_first(in + i, left), padding));
    }
    out[row] = hn::GetLane(kCombine(splat(out[row]), combine_lanes<kCombine>(kCombine(even, odd))));
  }
}

template <Combine kCombine>
void fold_rows_inside(void* totals, const void* values, std::int64_t rows, std::int64_t columns) {
  auto* const out = static_cast<float*>(totals);
  const auto* const in = static_cast<const float*>(values);
  std::int64_t row = 0;
  for (; row + kLanes <= rows; row += kLanes) {
    Floats total = hn::LoadU(kFloats, in + row);
    for (std::int64_t column = 1; column < columns; ++column) {
      total = kCombine(total, hn::LoadU(kFloats, in + column * rows + row));
    }
    hn::StoreU(kCombine(hn::LoadU(kFloats, out + row), total), kFloats, out + row);
  }
  const std::int64_t left = rows - row;
  if (left == 0) return;
  Floats total = load_first(in + row, left);
  for (std::int64_t column = 1; column < columns; ++column) {
    total = kCombine(total, load_first(in + column * rows + row, left));
  }
  store_first(kCombine(load_first(out + row, left), total), out + row, left);
}

template <Combine kCombine, bool kIdempotent>
FoldKernel fold_for(FoldLayout layout) {
  return layout == FoldLayout::RowsInside ? fold_rows_inside<kCombine>
                                          : fold_rows_outside<kCombine, kIdempotent>;
}

FoldKernel find_fold_kernel(Op combine, DType dtype, FoldLayout layout) {
  if (dtype == DType::Float32) {
    if (combine == Op::Add) return fold_for<add, false>(layout);
    if (combine == Op::Maximum) return fold_for<maximum, true>(layout);
    if (combine == Op::Minimum) return fold_for<minimum, true>(layout);
  }
  if (dtype == DType::Int32) {
    if (combine == Op::Maximum) return fold_for<maximum_integers, true>(layout);
    if (combine == Op::Minimum) return fold_for<minimum_integers, true>(layout);
  }
  return nullptr;
}

bool is_word(DType dtype) {
  return dtype == DType::Float32 || dtype == DType::Int32 || dtype == DType::UInt32;
}

LoadKernel find_load_kernel(DType stored) {
  switch (stored) {
    case DType::Int8: return load_widening<std::int8_t, DType::Int8>;
    case DType::UInt8: return load_widening<std::uint8_t, DType::UInt8>;
    case DType::Int16: return load_widening<std::int16_t, DType::Int16>;
    case DType::UInt16: return load_widening<std::uint16_t, DType::UInt16>;
    case DType::Bool: return load_widening<Boolean, DType::Bool>;
    case DType::Float16: return load_widening<Float16, DType::Float16>;
    case DType::BFloat16: return load_widening<BFloat16, DType::BFloat16>;
    default: return is_word(stored) ? load_runs : nullptr;
  }
}

StoreKernel find_store_kernel(DType stored) {
  switch (stored) {
    case DType::Bool: return store_narrowing<Boolean, DType::Bool>;
    case DType::Float16: return store_narrowing<Float16, DType::Float16>;
    case DType::BFloat16: return store_narrowing<BFloat16, DType::BFloat16>;
    default: return is_word(stored) ? store_runs : nullptr;
  }
}

ElementKernel find_narrow_kernel(DType narrow) {
  if (narrow == DType::BFloat16) return loop<round_to_bfloat>;
  return narrow == DType::Float16 ? loop<round_to_half> : nullptr;
}

LoadKernel find_position_kernel(DType dtype) { return is_word(dtype) ? list_positions : nullptr; }

}  // namespace
}  // namespace winesap::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace winesap::cpu {

HWY_EXPORT(find_load_kernel);
HWY_EXPORT(find_store_kernel);
HWY_EXPORT(find_narrow_kernel);
HWY_EXPORT(find_position_kernel);
HWY_EXPORT(find_fold_kernel);

LoadKernel simd::load_kernel(DType stored) {
  return HWY_DYNAMIC_DISPATCH(find_load_kernel)(stored);
}

StoreKernel simd::store_kernel(DType stored) {
  return HWY_DYNAMIC_DISPATCH(find_store_kernel)(stored);
}

ElementKernel simd::narrow_kernel(DType narrow) {
  return HWY_DYNAMIC_DISPATCH(find_narrow_kernel)(narrow);
}

LoadKernel simd::position_kernel(DType dtype) {
  return HWY_DYNAMIC_DISPATCH(find_position_kernel)(dtype);
}

FoldKernel simd::fold_kernel(Op combine, DType dtype, FoldLayout layout) {
  return HWY_DYNAMIC_DISPATCH(find_fold_kernel)(combine, dtype, layout);
}

}  // namespace winesap::cpu
#endif
