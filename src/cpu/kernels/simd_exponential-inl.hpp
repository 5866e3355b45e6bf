/// The core of e^x. Highway includes it once for each instruction set.
#if defined(WINESAP_CPU_SIMD_EXPONENTIAL_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef WINESAP_CPU_SIMD_EXPONENTIAL_INL
#undef WINESAP_CPU_SIMD_EXPONENTIAL_INL
#else
#define WINESAP_CPU_SIMD_EXPONENTIAL_INL
#endif

#include <numbers>

#include "cpu/kernels/simd_loop-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace winesap::cpu::HWY_NAMESPACE {

/// The coefficients start from the constant term. Taken in pairs, they make a shorter chain of
/// operations that wait for each other, and that chain decides these functions' speed.
HWY_INLINE Floats polynomial(Floats x, const std::array<float, 7>& coefficients) {
  const Floats square = hn::Mul(x, x);
  const Floats low = hn::MulAdd(splat(coefficients[2]), x, splat(coefficients[1]));
  const Floats middle = hn::MulAdd(splat(coefficients[4]), x, splat(coefficients[3]));
  const Floats high = hn::MulAdd(splat(coefficients[6]), x, splat(coefficients[5]));
  return hn::MulAdd(hn::MulAdd(hn::MulAdd(high, square, middle), square, low), x,
                    splat(coefficients[0]));
}

/// e^x as a fraction between 0.7 and 1.42 times a power of 2.
struct SplitExponential {
  Floats fraction;
  hn::Vec<hn::ScalableTag<std::int32_t>> power;
};

HWY_INLINE SplitExponential split_exponential(Floats x) {
  // Adding this leaves the nearest whole number in the low bits.
  constexpr float kRounder = 12582912;
  // The first part of log(2) has few bits, so that its multiples are exact.
  constexpr float kLogTwoHigh = 0.693359375F;
  constexpr float kLogTwoLow = -2.12194440e-4F;
  // A minimax fit of e^x on [-log(2) / 2, log(2) / 2].
  constexpr std::array kFit = {1.0F,         1.0F,           0.49999994F,   0.166665211F,
                               0.041668389F, 0.00836871006F, 0.00138146116F};
  const Floats shifted = hn::MulAdd(x, splat(std::numbers::log2e_v<float>), splat(kRounder));
  const Floats whole = hn::Sub(shifted, splat(kRounder));
  const Floats rest =
      hn::NegMulAdd(whole, splat(kLogTwoLow), hn::NegMulAdd(whole, splat(kLogTwoHigh), x));
  return {polynomial(rest, kFit), hn::Sub(as_integers(shifted), as_integers(splat(kRounder)))};
}

HWY_INLINE Floats power_of_two(hn::Vec<hn::ScalableTag<std::int32_t>> power) {
  return hn::BitCast(kFloats, hn::ShiftLeft<23>(hn::Add(power, hn::Set(kIntegers, 127))));
}

}  // namespace winesap::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
