/// Elementwise ops and reductions as plain loops, for every dtype.
#include <algorithm>
#include <array>
#include <cmath>

#include "cpu/kernels/portable_loop.hpp"
#include "cpu/kernels/scalar_ops.hpp"
#include "cpu/kernels/versions.hpp"

namespace winesap::cpu::portable {
namespace {

template <class T>
Truth equal(T a, T b) {
  return truth(a == b);
}
template <class T>
Truth less(T a, T b) {
  return truth(a < b);
}
template <class T>
Truth less_equal(T a, T b) {
  return truth(a <= b);
}
template <class T>
T bit_not(T a) {
  return ~a;
}
template <class T>
T bit_and(T a, T b) {
  return a & b;
}
template <class T>
T bit_or(T a, T b) {
  return a | b;
}
template <class T>
T bit_xor(T a, T b) {
  return a ^ b;
}
template <class T>
T where(Truth condition, T a, T b) {
  return condition != 0 ? a : b;
}
template <class T>
T power(T a, T b) {
  return std::pow(a, b);
}
template <class T>
T truncated_remainder(T a, T b) {
  return std::fmod(a, b);
}
template <class T>
Truth to_truth(T a) {
  return truth(a != 0);
}
template <class T>
T from_truth(Truth a) {
  return static_cast<T>(a & 1U);
}

template <class T, Op kOp>
T function(T a) {
  if constexpr (kOp == Op::Exp) return std::exp(a);
  if constexpr (kOp == Op::Expm1) return std::expm1(a);
  if constexpr (kOp == Op::Log) return std::log(a);
  if constexpr (kOp == Op::Log1p) return std::log1p(a);
  if constexpr (kOp == Op::Sqrt) return std::sqrt(a);
  if constexpr (kOp == Op::Sin) return std::sin(a);
  if constexpr (kOp == Op::Cos) return std::cos(a);
  if constexpr (kOp == Op::Tanh) return std::tanh(a);
  if constexpr (kOp == Op::Erf) return std::erf(a);
  if constexpr (kOp == Op::Floor) return std::floor(a);
  if constexpr (kOp == Op::Round) return std::nearbyint(a);
}

template <class T>
void safe_index(const ElementArguments& arguments) {
  for (std::int64_t i = 0; i < arguments.count; ++i) {
    const T index = *arguments.in[0].from<T>(i);
    const bool inside = index >= 0 && index < *arguments.in[1].from<T>(i);
    static_cast<T*>(arguments.out)[i] = inside ? index : 0;
  }
}

/// The seed, the stream and the number of a block of four words.
using PhiloxInput = std::array<std::uint64_t, 3>;

std::array<std::uint32_t, 4> philox(const PhiloxInput& input) {
  const auto low = [](std::uint64_t bits) { return static_cast<std::uint32_t>(bits); };
  const auto high = [](std::uint64_t bits) { return static_cast<std::uint32_t>(bits >> 32U); };
  std::array key = {low(input[0]), high(input[0])};
  std::array words = {low(input[2]), high(input[2]), low(input[1]), high(input[1])};
  for (int round = 0; round < 10; ++round) {
    const std::uint64_t first = std::uint64_t{0xD2511F53} * words[0];
    const std::uint64_t second = std::uint64_t{0xCD9E8D57} * words[2];
    words = {high(second) ^ words[1] ^ key[0], low(second), high(first) ^ words[3] ^ key[1],
             low(first)};
    key = {key[0] + 0x9E3779B9U, key[1] + 0xBB67AE85U};
  }
  return words;
}

void random_bits(const ElementArguments& arguments) {
  PhiloxInput held = {};
  std::array<std::uint32_t, 4> words = {};
  for (std::int64_t i = 0; i < arguments.count; ++i) {
    const std::uint64_t seed = *arguments.in[0].from<std::uint64_t>(i);
    const std::uint64_t stream = *arguments.in[1].from<std::uint64_t>(i);
    const std::uint64_t position = *arguments.in[2].from<std::uint64_t>(i);
    if (i == 0 || held[2] != position / 4 || held[0] != seed || held[1] != stream) {
      held = {seed, stream, position / 4};
      words = philox(held);
    }
    static_cast<std::uint32_t*>(arguments.out)[i] = words[position % 4];
  }
}

template <class T>
ElementKernel float_kernel(Op op) {
  switch (op) {
    case Op::Exp: return loop<function<T, Op::Exp>>;
    case Op::Expm1: return loop<function<T, Op::Expm1>>;
    case Op::Log: return loop<function<T, Op::Log>>;
    case Op::Log1p: return loop<function<T, Op::Log1p>>;
    case Op::Sqrt: return loop<function<T, Op::Sqrt>>;
    case Op::Sin: return loop<function<T, Op::Sin>>;
    case Op::Cos: return loop<function<T, Op::Cos>>;
    case Op::Tanh: return loop<function<T, Op::Tanh>>;
    case Op::Erf: return loop<function<T, Op::Erf>>;
    case Op::Floor: return loop<function<T, Op::Floor>>;
    case Op::Round: return loop<function<T, Op::Round>>;
    case Op::Power: return loop<power<T>>;
    case Op::Remainder: return loop<truncated_remainder<T>>;
    default: return nullptr;
  }
}

template <class T>
ElementKernel integer_kernel(Op op) {
  using Bits = Wrapping<T>;
  switch (op) {
    case Op::Not: return loop<bit_not<Bits>>;
    case Op::And: return loop<bit_and<Bits>>;
    case Op::Or: return loop<bit_or<Bits>>;
    case Op::Xor: return loop<bit_xor<Bits>>;
    case Op::ShiftLeft: return loop<shift_left<Bits>>;
    case Op::ShiftRight: return loop<shift_right<T>>;
    case Op::Remainder: return loop<floor_remainder<T>>;
    case Op::SafeIndex: return safe_index<std::make_signed_t<T>>;
    case Op::RandomBits: return random_bits;
    default: return nullptr;
  }
}

template <class T>
ElementKernel typed_kernel(Op op) {
  switch (op) {
    case Op::Negate: return loop<negate<Wrapping<T>>>;
    case Op::Abs: return loop<absolute<T>>;
    case Op::Add: return loop<add<Wrapping<T>>>;
    case Op::Subtract: return loop<subtract<Wrapping<T>>>;
    case Op::Multiply: return loop<multiply<Wrapping<T>>>;
    case Op::Divide: return loop<divide<T>>;
    case Op::Maximum: return loop<maximum<T>>;
    case Op::Minimum: return loop<minimum<T>>;
    case Op::Equal: return loop<equal<Wrapping<T>>>;
    case Op::Less: return loop<less<T>>;
    case Op::LessEqual: return loop<less_equal<T>>;
    case Op::Where: return loop<where<Wrapping<T>>>;
    default: break;
  }
  if constexpr (std::is_floating_point_v<T>) {
    return float_kernel<T>(op);
  } else {
    return integer_kernel<T>(op);
  }
}

template <class T, T (*kCombine)(T, T), FoldLayout kLayout>
void fold(void* totals, const void* values, std::int64_t rows, std::int64_t columns) {
  const bool outside = kLayout == FoldLayout::RowsOutside;
  for (std::int64_t row = 0; row < rows; ++row) {
    const T* const first = static_cast<const T*>(values) + (outside ? row * columns : row);
    T total = *first;
    for (std::int64_t column = 1; column < columns; ++column) {
      total = kCombine(total, first[outside ? column : column * rows]);
    }
    static_cast<T*>(totals)[row] = kCombine(static_cast<T*>(totals)[row], total);
  }
}

template <class T, FoldLayout kLayout>
FoldKernel typed_fold_kernel(Op combine) {
  switch (combine) {
    case Op::Add: return fold<Wrapping<T>, add, kLayout>;
    case Op::Multiply: return fold<Wrapping<T>, multiply, kLayout>;
    case Op::Maximum: return fold<T, maximum, kLayout>;
    case Op::Minimum: return fold<T, minimum, kLayout>;
    default: return nullptr;
  }
}

}  // namespace

ElementKernel element_kernel(Op op, DType dtype) {
  return with_value_type(dtype, [op]<class T>(T) { return typed_kernel<T>(op); });
}

ElementKernel cast_kernel(DType from, DType to) {
  if (from == DType::Bool) {
    return with_value_type(
        to, []<class To>(To) -> ElementKernel { return loop<from_truth<Wrapping<To>>>; });
  }
  return with_value_type(from, [to]<class From>(From) -> ElementKernel {
    if (to == DType::Bool) return loop<to_truth<Wrapping<From>>>;
    return with_value_type(to, []<class To>(To) -> ElementKernel {
      return loop<convert<From, std::conditional_t<std::is_integral_v<From>, Wrapping<To>, To>>>;
    });
  });
}

FoldKernel fold_kernel(Op combine, DType dtype, FoldLayout layout) {
  return with_value_type(dtype, [=]<class T>(T) {
    return layout == FoldLayout::RowsOutside
               ? typed_fold_kernel<T, FoldLayout::RowsOutside>(combine)
               : typed_fold_kernel<T, FoldLayout::RowsInside>(combine);
  });
}

}  // namespace winesap::cpu::portable
