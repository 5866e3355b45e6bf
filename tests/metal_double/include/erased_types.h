/// Scalars and vectors for the pass that runs. Vectors are classes, so that a comparison gives
/// bools and no conversion between them is implicit.
#pragma once

namespace erased {

template <class T>
constexpr bool __is_number = __is_arithmetic(T) || __is_same(T, half);

struct bfloat {
  bfloat() = default;
  template <class T, class = __if<__is_number<T>>>
  explicit bfloat(T value) {
    const uint bits = __builtin_bit_cast(uint, float(value));
    __bits = value != value ? 0x7FC0 : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
  }
  operator float() const { return __builtin_bit_cast(float, uint(__bits) << 16); }

  friend bfloat operator+(bfloat a, bfloat b) { return bfloat(float(a) + float(b)); }
  friend bfloat operator-(bfloat a, bfloat b) { return bfloat(float(a) - float(b)); }
  friend bfloat operator*(bfloat a, bfloat b) { return bfloat(float(a) * float(b)); }
  friend bfloat operator/(bfloat a, bfloat b) { return bfloat(float(a) / float(b)); }

  ushort __bits;
};

template <class T, int N>
struct __lanes;
template <class T>
struct __lanes<T, 2> {
  T x, y;
};
template <class T>
struct __lanes<T, 3> {
  T x, y, z;
};
template <class T>
struct __lanes<T, 4> {
  T x, y, z, w;
};

template <class T, int N, bool Packed = false>
struct vec;
template <class T, int N>
using __packed = vec<T, N, true>;

template <class T>
constexpr int __lane_count = 1;
template <class T, int N, bool Packed>
constexpr int __lane_count<vec<T, N, Packed>> = N;

template <class T, int N, bool Packed>
struct alignas(sizeof(T) * (Packed   ? 1
                            : N == 3 ? 4
                                     : N)) vec : __lanes<T, N> {
  vec() = default;
  vec(T all) {
    for (int i = 0; i < N; ++i) (*this)[i] = all;
  }
  vec(vec<T, N, !Packed> other) : __lanes<T, N>(other) {}
  template <class U, bool OtherPacked>
  explicit vec(vec<U, N, OtherPacked> other) {
    put(0, other);
  }
  /// From a scalar for each lane.
  template <class... Parts,
            __if<sizeof...(Parts) == N && (__lane_count<Parts> + ...) == N, int> = 0>
  __UNWATCHED vec(Parts... parts) : __lanes<T, N>{T(parts)...} {}
  /// From shorter vectors and scalars.
  template <class... Parts,
            __if<(sizeof...(Parts) > 1 && sizeof...(Parts) < N) && (__lane_count<Parts> + ...) == N,
                 bool> = true>
  vec(Parts... parts) {
    int next = 0;
    ((next = put(next, parts)), ...);
  }

  T& operator[](int lane) { return (&this->x)[checked_lane(lane)]; }
  T operator[](int lane) const { return (&this->x)[checked_lane(lane)]; }

  /// What `v.zyx` is rewritten as, and `v.zyx =`.
  template <int... Lanes>
  vec<T, sizeof...(Lanes)> get_lanes() const {
    static_assert(((Lanes < N) && ...), "the vector has no such component");
    return {(*this)[Lanes]...};
  }
  template <int... Lanes>
  auto put_lanes() {
    struct Target {
      void operator=(vec<T, sizeof...(Lanes)> value) {
        int next = 0;
        ((whole[Lanes] = value[next++]), ...);
      }
      vec& whole;
    };
    return Target{*this};
  }

 private:
  static int checked_lane(int lane) {
    if (lane < 0 || lane >= N) metal_double_undefined("a vector's index is out of bounds");
    return lane;
  }

  template <class Part>
  int put(int next, Part part) {
    if constexpr (__lane_count<Part> == 1) {
      (*this)[next] = T(part);
    } else {
      for (int i = 0; i < __lane_count<Part>; ++i) (*this)[next + i] = T(part[i]);
    }
    return next + __lane_count<Part>;
  }
};

__ALL_VECTOR_NAMES
using bool2 = vec<bool, 2>;
using bool3 = vec<bool, 3>;
using bool4 = vec<bool, 4>;

/// A vector of what `function` gives for each lane's number.
template <class T, int N, class Function>
vec<T, N> __each_lane(Function function) {
  vec<T, N> result;
  for (int i = 0; i < N; ++i) result[i] = T(function(i));
  return result;
}

/// What each cast of a pointer passes through.
template <class Void>
struct __pointer_into {
  __UNWATCHED __pointer_into(const volatile void* pointer) : address(ulong(pointer)) {}
  __UNWATCHED __pointer_into(ulong number) : address(number) {}
  template <class T>
  __UNWATCHED operator T*() const {
    if (address % alignof(T) != 0) metal_double_undefined("a misaligned pointer");
    return (T*)address;
  }
  ulong address;
};

/// `a % b` is rewritten as `a % __remainder_check() % b`.
struct __remainder_check {};
template <class T>
struct __dividend {
  template <class U>
  auto operator%(U divisor) const {
    if (value < 0 || divisor < 0) metal_double_undefined("% of a negative number");
    return value % divisor;
  }
  T value;
};
template <class T>
__attribute__((always_inline)) constexpr auto operator%(T value, __remainder_check) {
  if constexpr (__is_same(T, int) || __is_same(T, long) || __is_same(T, short)) {
    return __dividend<T>{value};
  } else {
    return value;
  }
}

#define __DEFINE_OPERATOR(symbol, Result, on_lanes)                           \
  template <class T, int N, bool Packed>                                      \
  vec<Result, N> operator symbol(vec<T, N, Packed> a, __same<vec<T, N>> b) {  \
    return __each_lane<Result, N>([&](int i) { return a[i] on_lanes b[i]; }); \
  }                                                                           \
  template <class T, int N, bool Packed>                                      \
  vec<Result, N> operator symbol(__same<T> a, vec<T, N, Packed> b) {          \
    return vec<T, N>(a) symbol b;                                             \
  }
#define __DEFINE_COMPARISON(symbol) __DEFINE_OPERATOR(symbol, bool, symbol)
#define __DEFINE_ARITHMETIC(symbol)                                                  \
  __DEFINE_OPERATOR(symbol, T, symbol)                                               \
  template <class T, int N, bool Packed>                                             \
  vec<T, N, Packed>& operator symbol##=(vec<T, N, Packed>& a, __same<vec<T, N>> b) { \
    return a = a symbol b;                                                           \
  }
#define __DEFINE_PREFIX(symbol)                                   \
  template <class T, int N, bool Packed>                          \
  vec<T, N> operator symbol(vec<T, N, Packed> a) {                \
    return __each_lane<T, N>([&](int i) { return symbol a[i]; }); \
  }

// clang-format off
__DEFINE_ARITHMETIC(+) __DEFINE_ARITHMETIC(-) __DEFINE_ARITHMETIC(*) __DEFINE_ARITHMETIC(/)
__DEFINE_ARITHMETIC(&) __DEFINE_ARITHMETIC(|) __DEFINE_ARITHMETIC(^)
__DEFINE_ARITHMETIC(<<) __DEFINE_ARITHMETIC(>>)
__DEFINE_OPERATOR(%, T, % __remainder_check() %)
__DEFINE_COMPARISON(==) __DEFINE_COMPARISON(!=) __DEFINE_COMPARISON(<) __DEFINE_COMPARISON(<=)
__DEFINE_COMPARISON(>) __DEFINE_COMPARISON(>=)
__DEFINE_PREFIX(-) __DEFINE_PREFIX(~) __DEFINE_PREFIX(!)

template <class To, class From>
__UNWATCHED To as_type(From value) {
  static_assert(sizeof(To) == sizeof(From), "as_type needs two types of the same size");
  return __builtin_bit_cast(To, value);
}
// clang-format on

}  // namespace erased
