#include "gpu/kernels/operations.hpp"

#include <array>
#include <cmath>

#include "gpu/kernels/maths.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"

namespace winesap::gpu::kernels {
namespace {

using ir::Value;

[[noreturn]] void refuse_primitive(Op op, ir::Type type) {
  throw InternalError(text("a GPU kernel has no {} on {}", to_string(op), to_string(type)));
}

int bit_count(ir::Type type) { return 8 * ir::size_bytes(type.element); }
ir::Type unsigned_type(ir::Type type) { return bit_count(type) == 32 ? ir::kU32 : ir::kU64; }
Value integer_magnitude(Value x) { return select(x < 0, -x, x); }

Value truncate_saturating(Value x, ir::Type type) {
  const int bits = bit_count(type) - (ir::is_signed(type.element) ? 1 : 0);
  const double beyond = std::ldexp(1.0, bits);
  const double lowest = ir::is_signed(type.element) ? -beyond : 0;
  const Value is_too_large = x >= beyond;
  const Value held = select(is_too_large | not_equal(x, x), 0, maximum(x, lowest));
  return select(is_too_large, UINT64_MAX >> (64 - bits), convert(held, type));
}

Value floored_quotient(Value a, Value b) {
  const ir::Type bits = unsigned_type(a.type);
  const Value top = bitcast(integer_magnitude(a), bits);
  const Value bottom = maximum(bitcast(integer_magnitude(b), bits), 1);
  const Value whole = top / bottom;
  const Value below = -whole - convert(not_equal(whole * bottom, top), bits);
  return bitcast(select((a < 0) ^ (b < 0), below, whole), a.type);
}

Value shift(Op op, Value x, Value count) {
  const int bits = bit_count(x.type);
  const Value fits = bitcast(count, unsigned_type(x.type)) < bits;
  const Value held = select(fits, count, bits - 1);
  if (op == Op::ShiftLeft) return select(fits, x << held, 0);
  return ir::is_signed(x.type.element) ? x >> held : select(fits, x >> held, 0);
}

Value philox_word(Value seed, Value stream, Value position) {
  const std::array<Value, 4> words = philox_words(seed, stream, position >> 2);
  const Value low = convert(position, ir::kU32);
  const Value is_even = equal(low & 1, 0);
  return select(equal(low & 2, 0), select(is_even, words[0], words[1]),
                select(is_even, words[2], words[3]));
}

Value apply_to_floats(Op op, Value a, Value b) {
  switch (op) {
    case Op::Abs: return abs(a);
    case Op::Exp: return maths::exp(a);
    case Op::Expm1: return maths::expm1(a);
    case Op::Log: return maths::log(a);
    case Op::Log1p: return maths::log1p(a);
    case Op::Sqrt: return sqrt(a);
    case Op::Sin: return maths::sin(a);
    case Op::Cos: return maths::cos(a);
    case Op::Tanh: return maths::tanh(a);
    case Op::Erf: return maths::erf(a);
    case Op::Floor: return floor(a);
    case Op::Round: return round_even(a);
    case Op::Divide: return maths::divide(a, b);
    case Op::QuickDivide: return a / b;
    case Op::Remainder: return maths::fmod(a, b);
    case Op::Power: return maths::pow(a, b);
    case Op::Maximum: return select((a > b) | not_equal(a, a), a, b);
    case Op::Minimum: return select((a < b) | not_equal(a, a), a, b);
    default: refuse_primitive(op, a.type);
  }
}

Value apply_to_integers(Op op, Value a, Value b) {
  const auto quotient = [&] {
    return ir::is_signed(a.type.element) ? floored_quotient(a, b) : a / maximum(b, 1);
  };
  switch (op) {
    case Op::Abs: return integer_magnitude(a);
    case Op::Divide: return select(equal(b, 0), 0, quotient());
    case Op::Remainder: return select(equal(b, 0), 0, a - quotient() * b);
    case Op::Maximum: return maximum(a, b);
    case Op::Minimum: return minimum(a, b);
    case Op::ShiftLeft:
    case Op::ShiftRight: return shift(op, a, b);
    default: refuse_primitive(op, a.type);
  }
}

Value apply_to_numbers(Op op, Value a, Value b) {
  switch (op) {
    case Op::Negate: return -a;
    case Op::Add: return a + b;
    case Op::Subtract: return a - b;
    case Op::Multiply: return a * b;
    case Op::Equal: return equal(a, b);
    case Op::Less: return a < b;
    case Op::LessEqual: return a <= b;
    default: return a.type == ir::kF32 ? apply_to_floats(op, a, b) : apply_to_integers(op, a, b);
  }
}

}  // namespace

std::array<Value, 4> philox_words(Value seed, Value stream, Value counter) {
  const auto low = [](Value x) { return convert(x, ir::kU32); };
  const auto high = [](Value x) { return convert(x >> 32, ir::kU32); };
  constexpr std::array<std::uint32_t, 2> kMultipliers{0xD2511F53, 0xCD9E8D57};
  constexpr std::array<std::uint32_t, 2> kKeySteps{0x9E3779B9, 0xBB67AE85};
  std::array words{low(counter), high(counter), low(stream), high(stream)};
  for (std::uint32_t round = 0; round < 10; ++round) {
    words = {
        multiply_high(words[2], kMultipliers[1]) ^ words[1] ^ (low(seed) + round * kKeySteps[0]),
        words[2] * kMultipliers[1],
        multiply_high(words[0], kMultipliers[0]) ^ words[3] ^ (high(seed) + round * kKeySteps[1]),
        words[0] * kMultipliers[0]};
  }
  return words;
}

Value apply_primitive(Op op, ir::Type type, const std::vector<Value>& operands) {
  const Value a = operands.front();
  const Value b = operands.back();
  switch (op) {
    case Op::Identity:
    case Op::StopGradient: return a;
    case Op::Cast:
      return a.type == ir::kF32 && ir::is_integer(type.element) ? truncate_saturating(a, type)
                                                                : convert(a, type);
    case Op::Not: return ~a;
    case Op::And: return a & b;
    case Op::Or: return a | b;
    case Op::Xor: return a ^ b;
    case Op::Where: return select(a, operands[1], b);
    case Op::SafeIndex: return select((a >= 0) & (a < b), a, 0);
    case Op::RandomBits: return philox_word(a, operands[1], b);
    default: break;
  }
  if (a.type != ir::kBool) return apply_to_numbers(op, a, b);
  return convert(apply_to_numbers(op, convert(a, ir::kU32), convert(b, ir::kU32)), type);
}

}  // namespace winesap::gpu::kernels
