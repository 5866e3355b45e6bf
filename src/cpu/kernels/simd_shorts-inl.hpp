/// 16-bit floats in memory, as float32 in registers. The overloads for float and double let one
/// template serve every stored type. Highway includes it once for each instruction set.
#if defined(WINESAP_CPU_SIMD_SHORTS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef WINESAP_CPU_SIMD_SHORTS_INL
#undef WINESAP_CPU_SIMD_SHORTS_INL
#else
#define WINESAP_CPU_SIMD_SHORTS_INL
#endif

#include <bit>
#include <concepts>

#include "cpu/kernels/simd_loop-inl.hpp"
#include "graph/scalar.hpp"

HWY_BEFORE_NAMESPACE();
namespace winesap::cpu::HWY_NAMESPACE {

struct BFloat16 {
  std::uint16_t bits;
};
struct Float16 {
  std::uint16_t bits;
};

constexpr hn::Rebind<std::uint16_t, hn::ScalableTag<float>> kShorts;
constexpr hn::ScalableTag<std::uint32_t> kWords;

template <std::floating_point T>
HWY_INLINE T widen(T value) {
  return value;
}
HWY_INLINE float widen(BFloat16 value) {
  return std::bit_cast<float>(static_cast<std::uint32_t>(value.bits) << 16U);
}
HWY_INLINE float widen(Float16 value) { return half_to_float(value.bits); }

template <class Stored>
using WideType = decltype(widen(Stored()));

template <std::floating_point T>
HWY_INLINE auto load_wide(const T* from) {
  return hn::LoadU(hn::ScalableTag<T>(), from);
}

HWY_INLINE Floats load_wide(const BFloat16* from) {
  const auto bits = hn::LoadU(kShorts, reinterpret_cast<const std::uint16_t*>(from));
  return hn::BitCast(kFloats, hn::ShiftLeft<16>(hn::PromoteTo(kWords, bits)));
}

/// To the nearest, with ties to even. Highway's own conversion truncates.
HWY_INLINE Floats round_to_bfloat(Floats values) {
  const auto bits = hn::BitCast(kWords, values);
  const auto odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(kWords, 1));
  const auto raised = hn::Add(hn::Add(bits, odd), hn::Set(kWords, 0x7FFF));
  return hn::IfThenElse(hn::IsNaN(values), hn::BitCast(kFloats, hn::Set(kWords, 0x7FC00000)),
                        hn::BitCast(kFloats, hn::And(raised, hn::Set(kWords, 0xFFFF0000))));
}

HWY_INLINE void store_narrow(Floats values, BFloat16* to) {
  const auto bits = hn::ShiftRight<16>(hn::BitCast(kWords, round_to_bfloat(values)));
  hn::StoreU(hn::DemoteTo(kShorts, hn::BitCast(kIntegers, bits)), kShorts,
             reinterpret_cast<std::uint16_t*>(to));
}

// Where no instruction converts float16, Highway's emulation knows no infinity and no NaN.
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3 || \
    (HWY_ARCH_ARM_A64 && HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128)
constexpr hn::Rebind<hwy::float16_t, hn::ScalableTag<float>> kHalves;

HWY_INLINE Floats load_wide(const Float16* from) {
  const auto bits = hn::LoadU(kShorts, reinterpret_cast<const std::uint16_t*>(from));
  return hn::PromoteTo(kFloats, hn::BitCast(kHalves, bits));
}

HWY_INLINE void store_narrow(Floats values, Float16* to) {
  hn::StoreU(hn::BitCast(kShorts, hn::DemoteTo(kHalves, values)), kShorts,
             reinterpret_cast<std::uint16_t*>(to));
}

HWY_INLINE Floats round_to_half(Floats values) {
  return hn::PromoteTo(kFloats, hn::DemoteTo(kHalves, values));
}
#else
HWY_INLINE Floats load_wide(const Float16* from) {
  std::array<float, kLanes> lanes = {};
  for (float& lane : lanes) lane = widen(*from++);
  return hn::LoadU(kFloats, lanes.data());
}

HWY_INLINE void store_narrow(Floats values, Float16* to) {
  std::array<float, kLanes> lanes = {};
  hn::StoreU(values, kFloats, lanes.data());
  for (const float lane : lanes) *to++ = {float_to_half(lane)};
}

HWY_INLINE Floats round_to_half(Floats values) {
  std::array<Float16, kLanes> lanes = {};
  store_narrow(values, lanes.data());
  return load_wide(lanes.data());
}
#endif

/// The first `count` values, and then zeros. It touches no memory beyond them.
template <class Stored>
HWY_INLINE auto load_first_wide(const Stored* from, std::int64_t count) {
  if constexpr (std::floating_point<Stored>) {
    return load_first(from, count);
  } else {
    std::array<Stored, kLanes> lanes = {};
    std::memcpy(lanes.data(), from, static_cast<std::size_t>(count) * sizeof(Stored));
    return load_wide(lanes.data());
  }
}

}  // namespace winesap::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
