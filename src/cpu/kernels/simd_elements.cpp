/// Arithmetic, comparisons and selection on 4-byte values, alone and fused in twos and threes.
#include "cpu/kernels/simd_targets.hpp"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/simd_elements.cpp"
#include <hwy/foreach_target.h>

#include "cpu/kernels/simd_loop-inl.hpp"
#include "cpu/kernels/versions.hpp"

HWY_BEFORE_NAMESPACE();
namespace winesap::cpu::HWY_NAMESPACE {
namespace {

using Binary = Floats (*)(Floats, Floats);
using Test = Truths (*)(Floats, Floats);

HWY_INLINE Floats negate(Floats a) { return hn::Neg(a); }
HWY_INLINE Floats absolute(Floats a) { return hn::Abs(a); }
HWY_INLINE Floats square_root(Floats a) { return hn::Sqrt(a); }
HWY_INLINE Floats subtract(Floats a, Floats b) { return hn::Sub(a, b); }
HWY_INLINE Floats divide(Floats a, Floats b) { return hn::Div(a, b); }

/// Rounded by itself. GCC would merge a plain product into the sum that follows, and then a value
/// would depend on which ops happened to share a kernel.
HWY_INLINE Floats multiply(Floats a, Floats b) { return hn::MulAdd(a, b, splat(-0.0F)); }

HWY_INLINE Floats bit_not(Floats a) { return hn::Not(a); }
HWY_INLINE Floats bit_and(Floats a, Floats b) { return hn::And(a, b); }
HWY_INLINE Floats bit_or(Floats a, Floats b) { return hn::Or(a, b); }
HWY_INLINE Floats where(Floats condition, Floats a, Floats b) {
  return hn::Or(hn::And(condition, a), hn::AndNot(condition, b));
}
HWY_INLINE Floats truth_to_float(Floats a) { return hn::And(a, splat(1)); }
HWY_INLINE Floats integer_to_float(Floats a) { return hn::ConvertTo(kFloats, as_integers(a)); }

HWY_INLINE Truths equal(Floats a, Floats b) { return hn::Eq(a, b); }
HWY_INLINE Truths less(Floats a, Floats b) { return hn::Lt(a, b); }
HWY_INLINE Truths less_equal(Floats a, Floats b) { return hn::Le(a, b); }
HWY_INLINE Truths equal_integers(Floats a, Floats b) {
  return hn::RebindMask(kFloats, hn::Eq(as_integers(a), as_integers(b)));
}
HWY_INLINE Truths less_integers(Floats a, Floats b) {
  return hn::RebindMask(kFloats, hn::Lt(as_integers(a), as_integers(b)));
}

template <Test kTest>
HWY_INLINE Floats compare(Floats a, Floats b) {
  return hn::VecFromMask(kFloats, kTest(a, b));
}

template <Test kTest>
HWY_INLINE Floats select(Floats a, Floats b, Floats if_true, Floats if_false) {
  return hn::IfThenElse(kTest(a, b), if_true, if_false);
}

template <Binary kOuter, Binary kInner>
HWY_INLINE Floats first_fused(Floats a, Floats b, Floats c) {
  return kOuter(kInner(a, b), c);
}

template <Binary kOuter, Binary kInner>
HWY_INLINE Floats second_fused(Floats a, Floats b, Floats c) {
  return kOuter(a, kInner(b, c));
}

template <Binary kOuter, Binary kInner>
HWY_INLINE Floats both_fused(Floats a, Floats b, Floats c, Floats d) {
  return kOuter(kInner(a, b), kInner(c, d));
}

ElementKernel float_kernel(Op op) {
  switch (op) {
    case Op::Negate: return loop<negate>;
    case Op::Abs: return loop<absolute>;
    case Op::Sqrt: return loop<square_root, 1>;
    case Op::Add: return loop<add>;
    case Op::Subtract: return loop<subtract>;
    case Op::Multiply: return loop<multiply>;
    case Op::Divide: return loop<divide, 1>;
    case Op::Maximum: return loop<maximum>;
    case Op::Minimum: return loop<minimum>;
    case Op::Equal: return loop<compare<equal>>;
    case Op::Less: return loop<compare<less>>;
    case Op::LessEqual: return loop<compare<less_equal>>;
    default: return nullptr;
  }
}

ElementKernel integer_kernel(Op op, DType dtype) {
  switch (op) {
    case Op::Not: return loop<bit_not>;
    case Op::And: return loop<bit_and>;
    case Op::Or: return loop<bit_or>;
    case Op::Equal: return loop<compare<equal_integers>>;
    case Op::Less: return dtype == DType::Int32 ? loop<compare<less_integers>> : nullptr;
    default: return nullptr;
  }
}

ElementKernel find_element_kernel(Op op, DType dtype) {
  if (value_bytes(dtype) != sizeof(float)) return nullptr;
  if (op == Op::Where) return loop<where>;
  return dtype == DType::Float32 ? float_kernel(op) : integer_kernel(op, dtype);
}

ElementKernel find_cast_kernel(DType from, DType to) {
  if (from == DType::Bool && to == DType::Float32) return loop<truth_to_float>;
  if (from == DType::Int32 && to == DType::Float32) return loop<integer_to_float>;
  return nullptr;
}

ElementKernel find_fused_kernel(const Fusion& fusion) {
  struct Entry {
    Fusion fusion;
    ElementKernel kernel;
  };
  static constexpr Entry kEntries[] = {
      {{Op::Add, Op::Multiply, Op::Multiply}, loop<both_fused<add, multiply>>},
      {{Op::Add, Op::Multiply}, loop<first_fused<add, multiply>>},
      {{Op::Subtract, Op::Multiply}, loop<first_fused<subtract, multiply>>},
      {{Op::Subtract, Op::Identity, Op::Multiply}, loop<second_fused<subtract, multiply>>},
      {{Op::Multiply, Op::Multiply}, loop<first_fused<multiply, multiply>>},
      {{Op::Multiply, Op::Subtract}, loop<first_fused<multiply, subtract>>},
      {{Op::Maximum, Op::Add}, loop<first_fused<maximum, add>>},
      {{Op::Where, Op::Equal}, loop<select<equal>>},
      {{Op::Where, Op::Less}, loop<select<less>>},
      {{Op::Where, Op::LessEqual}, loop<select<less_equal>>},
      {{Op::Where, Op::Equal, Op::Identity, DType::Int32}, loop<select<equal_integers>>},
  };
  for (const Entry& entry : kEntries) {
    if (entry.fusion == fusion) return entry.kernel;
  }
  return nullptr;
}

}  // namespace
}  // namespace winesap::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace winesap::cpu {

HWY_EXPORT(find_element_kernel);
HWY_EXPORT(find_cast_kernel);
HWY_EXPORT(find_fused_kernel);

ElementKernel simd::element_kernel(Op op, DType dtype) {
  return HWY_DYNAMIC_DISPATCH(find_element_kernel)(op, dtype);
}

ElementKernel simd::cast_kernel(DType from, DType to) {
  return HWY_DYNAMIC_DISPATCH(find_cast_kernel)(from, to);
}

ElementKernel fused_kernel(const Fusion& fusion) {
  return HWY_DYNAMIC_DISPATCH(find_fused_kernel)(fusion);
}

}  // namespace winesap::cpu
#endif
