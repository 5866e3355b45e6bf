/// The float32 functions, within a few units in the last place.
///
/// Highway's versions hold only on part of the number line. Here they get the rest of it: NaN,
/// the infinities, overflow and the edges of their domains.
#include "cpu/kernels/simd_targets.hpp"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/simd_functions.cpp"
#include <hwy/foreach_target.h>
// After foreach_target.h, so that it is read again for each instruction set.
#include <hwy/contrib/math/math-inl.h>

#include <cmath>
#include <limits>

#include "cpu/kernels/simd_exponential-inl.hpp"
#include "cpu/kernels/versions.hpp"

HWY_BEFORE_NAMESPACE();
namespace winesap::cpu::HWY_NAMESPACE {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNaN = std::numeric_limits<float>::quiet_NaN();

HWY_INLINE Floats keep_nan(Floats x, Floats result) {
  return hn::IfThenElse(hn::IsNaN(x), x, result);
}

/// NaN becomes `low`, so that it never reaches a conversion to an integer.
HWY_INLINE Floats clamp(Floats x, float low, float high) {
  return hn::Min(hn::IfThenElse(hn::Gt(x, splat(low)), x, splat(low)), splat(high));
}

// In two factors, since the result may be subnormal or infinite.
HWY_INLINE Floats exponential(Floats x) {
  const SplitExponential split = split_exponential(clamp(x, -105, 100));
  const auto half = hn::ShiftRight<1>(split.power);
  return keep_nan(x, hn::Mul(hn::Mul(split.fraction, power_of_two(half)),
                             power_of_two(hn::Sub(split.power, half))));
}

HWY_INLINE Floats exponential_minus_one(Floats x) {
  return keep_nan(x, hn::CopySign(hn::Expm1(kFloats, clamp(x, -30, 100)), x));
}

/// `result` inside the domain, which starts at `pole`.
HWY_INLINE Floats finish_logarithm(Floats x, float pole, Floats result) {
  result = hn::IfThenElse(hn::Eq(x, splat(kInfinity)), x, result);
  const Floats outside = hn::IfThenElse(hn::Eq(x, splat(pole)), splat(-kInfinity), splat(kNaN));
  return hn::IfThenElse(hn::Gt(x, splat(pole)), result, outside);
}

HWY_INLINE Floats logarithm(Floats x) { return finish_logarithm(x, 0, hn::Log(kFloats, x)); }

HWY_INLINE Floats logarithm_of_one_plus(Floats x) {
  // The quotient undoes the rounding of the sum.
  const Floats sum = hn::Add(x, splat(1));
  const Floats lost = hn::Div(hn::Sub(x, hn::Sub(sum, splat(1))), sum);
  const Floats result = hn::Add(hn::Log(kFloats, sum), lost);
  return finish_logarithm(x, -1, hn::IfThenElse(hn::Eq(sum, splat(1)), x, result));
}

HWY_INLINE Floats hyperbolic_tangent(Floats x) {
  return keep_nan(x, hn::Tanh(kFloats, clamp(x, -10, 10)));
}

HWY_INLINE Floats error_function(Floats x) {
  // Minimax fits of erf(x) / x in x^2 on [0, 1], and of log(erfc(x)) in x - 1 on [1, 4].
  constexpr std::array kNear = {1.12837911F,    -0.37612626F,     0.112836003F,  -0.0268544443F,
                                0.00518953521F, -0.000802084105F, 7.8891193e-05F};
  constexpr std::array kFar = {-1.84960556F,   -2.6389668F,     -0.84311831F, -0.0415006913F,
                               0.00989089627F, -0.00182616641F, 0.0001855749F};
  const Floats size = clamp(hn::Abs(x), 0, 4);
  const Floats near = hn::Mul(size, polynomial(hn::Mul(size, size), kNear));
  const Truths is_near = hn::Lt(size, splat(1));
  if (hn::AllTrue(kFloats, is_near)) return keep_nan(x, hn::CopySign(near, x));
  const SplitExponential rest = split_exponential(polynomial(hn::Sub(size, splat(1)), kFar));
  const Floats far = hn::NegMulAdd(rest.fraction, power_of_two(rest.power), splat(1));
  return keep_nan(x, hn::CopySign(hn::IfThenElse(is_near, near, far), x));
}

/// Highway's reduction of the angle loses accuracy far from zero, so such lanes go to the C
/// library.
template <bool kSine>
HWY_INLINE Floats sine_or_cosine(Floats x) {
  constexpr float kLargestAngle = 1000;
  const Truths usual = hn::Lt(hn::Abs(x), splat(kLargestAngle));
  const Floats angle = hn::IfThenElseZero(usual, x);
  Floats result = kSine ? hn::Sin(kFloats, angle) : hn::Cos(kFloats, angle);
  if (kSine) result = hn::IfThenElse(hn::Eq(x, splat(0)), x, result);  // Keeps the sign of -0.
  if (hn::AllTrue(kFloats, usual)) return result;
  std::array<float, kLanes> lanes = {};
  hn::StoreU(x, kFloats, lanes.data());
  for (float& lane : lanes) lane = kSine ? std::sin(lane) : std::cos(lane);
  return hn::IfThenElse(usual, result, hn::LoadU(kFloats, lanes.data()));
}

HWY_INLINE Floats round_down(Floats x) { return hn::Floor(x); }
HWY_INLINE Floats round_to_even(Floats x) { return hn::Round(x); }

/// Without SIMD and fused multiply-adds, the C library is both faster and more accurate.
ElementKernel find_function_kernel([[maybe_unused]] Op op) {
  if constexpr (HWY_NATIVE_FMA != 0) {
    switch (op) {
      case Op::Exp: return loop<exponential, 1>;
      case Op::Expm1: return loop<exponential_minus_one, 1>;
      case Op::Log: return loop<logarithm, 1>;
      case Op::Log1p: return loop<logarithm_of_one_plus, 1>;
      case Op::Sin: return loop<sine_or_cosine<true>, 1>;
      case Op::Cos: return loop<sine_or_cosine<false>, 1>;
      case Op::Tanh: return loop<hyperbolic_tangent, 1>;
      case Op::Erf: return loop<error_function, 1>;
      case Op::Floor: return loop<round_down, 1>;
      case Op::Round: return loop<round_to_even, 1>;
      default: break;
    }
  }
  return nullptr;
}

}  // namespace
}  // namespace winesap::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace winesap::cpu {

HWY_EXPORT(find_function_kernel);

ElementKernel simd::float32_function_kernel(Op op) {
  return HWY_DYNAMIC_DISPATCH(find_function_kernel)(op);
}

}  // namespace winesap::cpu
#endif
