/// What the SIMD files share. Highway includes it once for each instruction set.
#if defined(WINESAP_CPU_SIMD_LOOP_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef WINESAP_CPU_SIMD_LOOP_INL
#undef WINESAP_CPU_SIMD_LOOP_INL
#else
#define WINESAP_CPU_SIMD_LOOP_INL
#endif

#include <hwy/highway.h>

#include <array>
#include <cstring>
#include <utility>

#include "cpu/kernels/kernels.hpp"

HWY_BEFORE_NAMESPACE();
namespace winesap::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
constexpr auto kLanesOf = static_cast<std::int64_t>(hn::MaxLanes(hn::ScalableTag<T>()));

/// Every 4-byte value travels as a float, and is cast where its type matters.
using Floats = hn::Vec<hn::ScalableTag<float>>;
using Truths = hn::Mask<hn::ScalableTag<float>>;
constexpr hn::ScalableTag<float> kFloats;
constexpr hn::ScalableTag<std::int32_t> kIntegers;
constexpr std::int64_t kLanes = kLanesOf<float>;

HWY_INLINE Floats splat(float value) { return hn::Set(kFloats, value); }

/// The first `count` values, and then zeros. It touches no memory beyond them.
template <class T>
HWY_INLINE auto load_first(const T* from, std::int64_t count) {
  const hn::ScalableTag<T> tag;
#if HWY_MEM_OPS_MIGHT_FAULT
  std::array<T, kLanesOf<T>> lanes = {};
  std::memcpy(lanes.data(), from, static_cast<std::size_t>(count) * sizeof(T));
  return hn::LoadU(tag, lanes.data());
#else
  return hn::MaskedLoad(hn::FirstN(tag, static_cast<std::size_t>(count)), tag, from);
#endif
}

HWY_INLINE void store_first(Floats values, float* to, std::int64_t count) {
#if HWY_MEM_OPS_MIGHT_FAULT
  std::array<float, kLanes> lanes = {};
  hn::StoreU(values, kFloats, lanes.data());
  std::memcpy(to, lanes.data(), static_cast<std::size_t>(count) * sizeof(float));
#else
  hn::BlendedStore(values, hn::FirstN(kFloats, static_cast<std::size_t>(count)), kFloats, to);
#endif
}

/// A whole vector if `count` is that many, and otherwise the first values.
HWY_INLINE Floats load_some(const float* from, std::int64_t count) {
  return count == kLanes ? hn::LoadU(kFloats, from) : load_first(from, count);
}

HWY_INLINE void store_some(Floats values, float* to, std::int64_t count) {
  if (count == kLanes) return hn::StoreU(values, kFloats, to);
  store_first(values, to, count);
}

template <auto kFunction, int kUnroll, std::size_t... kPlace>
HWY_INLINE void loop_over(const ElementArguments& arguments,
                          std::index_sequence<kPlace...> /*places*/) {
  static_assert(kUnroll * kLanes <= kUniformCopies);
  const std::array<Operand, sizeof...(kPlace)> in = {arguments.in[kPlace]...};
  auto* const out = static_cast<float*>(arguments.out);
  const std::int64_t count = arguments.count;
  std::int64_t i = 0;
  for (; kUnroll > 1 && i + kUnroll * kLanes <= count; i += kUnroll * kLanes) {
    for (std::int64_t lane = 0; lane < kUnroll * kLanes; lane += kLanes) {
      hn::StoreU(kFunction(hn::LoadU(kFloats, in[kPlace].template from<float>(i) + lane)...),
                 kFloats, out + i + lane);
    }
  }
  for (; i + kLanes <= count; i += kLanes) {
    hn::StoreU(kFunction(hn::LoadU(kFloats, in[kPlace].template from<float>(i))...), kFloats,
               out + i);
  }
  if (kLanes > 1 && i < count) {
    store_first(kFunction(load_first(in[kPlace].template from<float>(i), count - i)...), out + i,
                count - i);
  }
}

template <class... In>
constexpr std::size_t operand_count(Floats (* /*function*/)(In...)) {
  return sizeof...(In);
}

constexpr int kUsualUnroll = kLanes > 1 ? 4 : 1;

/// Turns a function of vectors into an ElementKernel.
template <auto kFunction, int kUnroll = kUsualUnroll>
void loop(const ElementArguments& arguments) {
  loop_over<kFunction, kUnroll>(arguments, std::make_index_sequence<operand_count(kFunction)>());
}

// What both elementwise kernels and reductions combine values with.

HWY_INLINE Floats add(Floats a, Floats b) { return hn::Add(a, b); }
HWY_INLINE Floats maximum(Floats a, Floats b) {
  return hn::IfThenElse(hn::Or(hn::Gt(a, b), hn::IsNaN(a)), a, b);
}
HWY_INLINE Floats minimum(Floats a, Floats b) {
  return hn::IfThenElse(hn::Or(hn::Lt(a, b), hn::IsNaN(a)), a, b);
}

HWY_INLINE auto as_integers(Floats a) { return hn::BitCast(kIntegers, a); }
HWY_INLINE Floats maximum_integers(Floats a, Floats b) {
  return hn::BitCast(kFloats, hn::Max(as_integers(a), as_integers(b)));
}
HWY_INLINE Floats minimum_integers(Floats a, Floats b) {
  return hn::BitCast(kFloats, hn::Min(as_integers(a), as_integers(b)));
}

}  // namespace winesap::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
