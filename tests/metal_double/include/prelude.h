/// The stand-in for MSL's built-in types and metal_stdlib: the part that compute kernels use. It
/// has no textures, no 4x4 matrices, and no member functions qualified by an address space.
#pragma once

#include "host.h"

/// For a function that touches only its own thread's memory, which needs no checks.
#define __UNWATCHED __attribute__((no_sanitize("address")))

using uchar = unsigned char;
using ushort = unsigned short;
using uint = unsigned int;
using ulong = unsigned long;
using half = _Float16;
using size_t = ulong;
using int8_t = signed char;
using uint8_t = uchar;
using int16_t = short;
using uint16_t = ushort;
using int32_t = int;
using uint32_t = uint;
using int64_t = long;
using uint64_t = ulong;

#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")
#define FLT_MAX __FLT_MAX__
#define FLT_MIN __FLT_MIN__

template <bool Holds, class T>
struct __enable {};
template <class T>
struct __enable<true, T> {
  using type = T;
};
template <bool Holds, class T = void>
using __if = typename __enable<Holds, T>::type;
/// T, in a place where it is not to be deduced.
template <class T>
using __same = typename __enable<true, T>::type;

#define __VECTOR_NAMES(name, scalar)            \
  using name##2 = vec<scalar, 2>;               \
  using name##3 = vec<scalar, 3>;               \
  using name##4 = vec<scalar, 4>;               \
  using packed_##name##2 = __packed<scalar, 2>; \
  using packed_##name##3 = __packed<scalar, 3>; \
  using packed_##name##4 = __packed<scalar, 4>; \
  static_assert(sizeof(name##2) + sizeof(name##3) + sizeof(name##4) == 10 * sizeof(scalar));

#define __ALL_VECTOR_NAMES                                                               \
  __VECTOR_NAMES(char, char)                                                             \
  __VECTOR_NAMES(uchar, uchar)                                                           \
  __VECTOR_NAMES(short, short) __VECTOR_NAMES(ushort, ushort) __VECTOR_NAMES(int, int)   \
      __VECTOR_NAMES(uint, uint) __VECTOR_NAMES(long, long) __VECTOR_NAMES(ulong, ulong) \
          __VECTOR_NAMES(half, half) __VECTOR_NAMES(float, float) __VECTOR_NAMES(bfloat, bfloat)

// The functions on floats that the C library has too. MSL has no erf, expm1 or log1p.
#define __UNARY_MATH(X)                                                                          \
  X(acos)                                                                                        \
  X(asin)                                                                                        \
  X(atan) X(ceil) X(cos) X(cosh) X(exp) X(exp2) X(fabs) X(floor) X(log) X(log10) X(log2) X(rint) \
      X(round) X(sin) X(sinh) X(sqrt) X(tan) X(tanh) X(trunc)
#define __BINARY_MATH(X) X(atan2) X(copysign) X(fmax) X(fmin) X(fmod) X(pow)

/// What both passes' libraries have in common.
namespace __common {

enum class mem_flags : unsigned {
  mem_none = 0,
  mem_device = kDeviceFence,
  mem_threadgroup = kThreadgroupFence,
  mem_texture = 4,
};
constexpr mem_flags operator|(mem_flags a, mem_flags b) { return mem_flags(uint(a) | uint(b)); }

inline void threadgroup_barrier(mem_flags flags, int line = __builtin_LINE()) {
  metal_double_group_barrier(uint(flags), line);
}
inline void simdgroup_barrier(mem_flags flags, int line = __builtin_LINE()) {
  metal_double_simd_barrier(uint(flags), line);
}

/// The other orders came with MSL 4.1.
enum memory_order { memory_order_relaxed };

template <class T>
struct atomic {
  T __value;
};
using atomic_int = atomic<int>;
using atomic_uint = atomic<uint>;
using atomic_float = atomic<float>;

}  // namespace __common

#include "checked.h"

// Each of these needs the one before.
// clang-format off
#include "erased_types.h"
#include "erased_math.h"
#include "erased_groups.h"
// clang-format on
