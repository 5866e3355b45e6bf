/// metal_stdlib's functions on numbers, for the pass that runs. As in Apple's, each type has an
/// overload, so arguments of mixed types are ambiguous.
#pragma once

namespace erased::__library {

// Each of these extends a function on scalars to vectors.
#define __ON_VECTORS_1(name)                                                       \
  template <class T, int N, bool Packed>                                           \
  auto name(vec<T, N, Packed> a) {                                                 \
    return __each_lane<decltype(name(T())), N>([&](int i) { return name(a[i]); }); \
  }
#define __ON_VECTORS_2(name)                                           \
  template <class T, int N, bool Packed>                               \
  vec<T, N> name(vec<T, N, Packed> a, __same<vec<T, N>> b) {           \
    return __each_lane<T, N>([&](int i) { return name(a[i], b[i]); }); \
  }
#define __ON_VECTORS_3(name)                                                      \
  template <class T, int N, bool Packed>                                          \
  vec<T, N> name(vec<T, N, Packed> a, __same<vec<T, N>> b, __same<vec<T, N>> c) { \
    return __each_lane<T, N>([&](int i) { return name(a[i], b[i], c[i]); });      \
  }

#define __ON_FLOATS_1(name, formula)                        \
  inline float name(float a) { return formula; }            \
  inline half name(half a) { return half(name(float(a))); } \
  __ON_VECTORS_1(name)
#define __ON_FLOATS_2(name, formula)                                          \
  inline float name(float a, float b) { return formula; }                     \
  inline half name(half a, half b) { return half(name(float(a), float(b))); } \
  __ON_VECTORS_2(name)
#define __ON_FLOATS_3(name, formula)                                                            \
  inline float name(float a, float b, float c) { return formula; }                              \
  inline half name(half a, half b, half c) { return half(name(float(a), float(b), float(c))); } \
  __ON_VECTORS_3(name)

#define __FROM_LIBM_1(name) __ON_FLOATS_1(name, __builtin_##name##f(a))
#define __FROM_LIBM_2(name) __ON_FLOATS_2(name, __builtin_##name##f(a, b))

// min and max give the other operand of a NaN, as fmin and fmax do.
#define __DEFINE_MATH                                           \
  __UNARY_MATH(__FROM_LIBM_1)                                   \
  __BINARY_MATH(__FROM_LIBM_2)                                  \
  __ON_FLOATS_1(rsqrt, 1 / sqrt(a))                             \
  __ON_FLOATS_1(fract, fmin(a - floor(a), 0x1.fffffep-1f))      \
  __ON_FLOATS_1(sign, a == 0 ? a : float(a > 0) - float(a < 0)) \
  __ON_FLOATS_1(abs, fabs(a))                                   \
  __ON_FLOATS_2(powr, pow(a, b))                                \
  __ON_FLOATS_2(min, fmin(a, b))                                \
  __ON_FLOATS_2(max, fmax(a, b))                                \
  __ON_FLOATS_3(clamp, fmin(fmax(a, b), c))                     \
  __ON_FLOATS_3(mix, a + (b - a) * c)                           \
  __ON_FLOATS_3(fma, __builtin_fmaf(a, b, c))

#define __ON_INTEGERS(T, Wider)                                                \
  inline T min(T a, T b) { return a < b ? a : b; }                             \
  inline T max(T a, T b) { return a < b ? b : a; }                             \
  inline T clamp(T a, T low, T high) { return min(max(a, low), high); }        \
  inline T abs(T a) { return a < 0 ? T(0ul - a) : a; }                         \
  inline T mulhi(T a, T b) { return T(Wider(a) * Wider(b) >> 8 * sizeof(T)); } \
  inline T popcount(T a) { return T(__builtin_popcountl(ulong(a) << (64 - 8 * sizeof(T)))); }

using __uint128 = unsigned __int128;
__ON_INTEGERS(char, int)
__ON_INTEGERS(uchar, uint)
__ON_INTEGERS(short, int)
__ON_INTEGERS(ushort, uint)
__ON_INTEGERS(int, long)
__ON_INTEGERS(uint, ulong)
__ON_INTEGERS(long, __int128)
__ON_INTEGERS(ulong, __uint128)
__ON_VECTORS_2(mulhi)
__ON_VECTORS_1(popcount)

__DEFINE_MATH

namespace precise {
__DEFINE_MATH
}

// The fast tanh is a quotient of exponentials, which gives NaN once they overflow.
#define __builtin_tanhf(a) (exp(2 * a) - 1) / (exp(2 * a) + 1)
namespace fast {
__DEFINE_MATH
}
#undef __builtin_tanhf

inline bool isnan(float a) { return a != a; }
inline bool isnan(half a) { return a != a; }
inline bool isinf(float a) { return fabs(a) == INFINITY; }
inline bool isinf(half a) { return isinf(float(a)); }
__ON_VECTORS_1(isnan)
__ON_VECTORS_1(isinf)

template <class T, class = __if<__lane_count<T> == 1>>
T select(T if_false, T if_true, bool condition) {
  return condition ? if_true : if_false;
}
template <class T, int N>
vec<T, N> select(vec<T, N> if_false, __same<vec<T, N>> if_true, __same<vec<bool, N>> condition) {
  return __each_lane<T, N>([&](int i) { return condition[i] ? if_true[i] : if_false[i]; });
}

template <class T, int N>
T dot(vec<T, N> a, vec<T, N> b) {
  T sum = 0;
  for (int i = 0; i < N; ++i) sum += a[i] * b[i];
  return sum;
}

template <int N>
bool any(vec<bool, N> flags) {
  return dot(vec<int, N>(flags), vec<int, N>(1)) > 0;
}
template <int N>
bool all(vec<bool, N> flags) {
  return !any(!flags);
}

}  // namespace erased::__library
