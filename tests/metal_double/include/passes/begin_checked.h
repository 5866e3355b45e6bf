// Opens the copy of the source that is only type-checked. Its functions are internal and unused, so
// no code is made for them.
#define kernel
#define thread
#define device __attribute__((address_space(1)))
#define constant const __attribute__((address_space(2)))
#define threadgroup __attribute__((address_space(3)))

#define __THREADGROUP_VARIABLE(name, ...) __type_of_##name& name = __declared<__type_of_##name>();

// Clang's vectors have no constructors. The bare names stay types, as these macros need brackets.
#define __MAKE(scalar, lanes, ...) __make<vec<scalar, lanes>>(__VA_ARGS__)
#define char2(...) __MAKE(char, 2, __VA_ARGS__)
#define char3(...) __MAKE(char, 3, __VA_ARGS__)
#define char4(...) __MAKE(char, 4, __VA_ARGS__)
#define uchar2(...) __MAKE(uchar, 2, __VA_ARGS__)
#define uchar3(...) __MAKE(uchar, 3, __VA_ARGS__)
#define uchar4(...) __MAKE(uchar, 4, __VA_ARGS__)
#define short2(...) __MAKE(short, 2, __VA_ARGS__)
#define short3(...) __MAKE(short, 3, __VA_ARGS__)
#define short4(...) __MAKE(short, 4, __VA_ARGS__)
#define ushort2(...) __MAKE(ushort, 2, __VA_ARGS__)
#define ushort3(...) __MAKE(ushort, 3, __VA_ARGS__)
#define ushort4(...) __MAKE(ushort, 4, __VA_ARGS__)
#define int2(...) __MAKE(int, 2, __VA_ARGS__)
#define int3(...) __MAKE(int, 3, __VA_ARGS__)
#define int4(...) __MAKE(int, 4, __VA_ARGS__)
#define uint2(...) __MAKE(uint, 2, __VA_ARGS__)
#define uint3(...) __MAKE(uint, 3, __VA_ARGS__)
#define uint4(...) __MAKE(uint, 4, __VA_ARGS__)
#define long2(...) __MAKE(long, 2, __VA_ARGS__)
#define long3(...) __MAKE(long, 3, __VA_ARGS__)
#define long4(...) __MAKE(long, 4, __VA_ARGS__)
#define ulong2(...) __MAKE(ulong, 2, __VA_ARGS__)
#define ulong3(...) __MAKE(ulong, 3, __VA_ARGS__)
#define ulong4(...) __MAKE(ulong, 4, __VA_ARGS__)
#define half2(...) __MAKE(half, 2, __VA_ARGS__)
#define half3(...) __MAKE(half, 3, __VA_ARGS__)
#define half4(...) __MAKE(half, 4, __VA_ARGS__)
#define float2(...) __MAKE(float, 2, __VA_ARGS__)
#define float3(...) __MAKE(float, 3, __VA_ARGS__)
#define float4(...) __MAKE(float, 4, __VA_ARGS__)
#define bfloat2(...) __MAKE(bfloat, 2, __VA_ARGS__)
#define bfloat3(...) __MAKE(bfloat, 3, __VA_ARGS__)
#define bfloat4(...) __MAKE(bfloat, 4, __VA_ARGS__)

namespace checked {
namespace {
