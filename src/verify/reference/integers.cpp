/// Elementwise primitives on integers and bools. They are computed in 64 bits and then wrapped.

#include "graph/scalar.hpp"
#include "support/text.hpp"
#include "verify/reference/primitives.hpp"
#include "winesap/error.hpp"

namespace winesap::verify {
namespace {

/// A number in two's complement.
struct Word {
  explicit Word(Scalar value)
      : bits(value.as<std::uint64_t>()),
        negative(value.dtype() == DType::Int64 && value.as<std::int64_t>() < 0) {}

  std::uint64_t magnitude() const { return negative ? 0 - bits : bits; }
  bool operator<(const Word& other) const {
    return negative == other.negative ? bits < other.bits : negative;
  }

  std::uint64_t bits;
  bool negative;
};

std::uint64_t floored_quotient(Word a, Word b) {
  const std::uint64_t quotient = a.magnitude() / b.magnitude();
  if (a.negative == b.negative) return quotient;
  return 0 - quotient - (a.magnitude() % b.magnitude() == 0 ? 0 : 1);
}

std::uint64_t shifted_right(Word a, std::uint64_t count, std::uint64_t width) {
  const std::uint64_t sign = a.negative ? ~std::uint64_t{0} : 0;
  return count >= width ? sign : ((a.bits ^ sign) >> count) ^ sign;
}

std::uint64_t apply_integer(Op op, Word a, Word b, DType dtype) {
  const std::uint64_t width = 8 * size_bytes(dtype);
  switch (op) {
    case Op::Negate: return 0 - a.bits;
    case Op::Abs: return a.magnitude();
    case Op::Not: return dtype == DType::Bool ? a.bits ^ 1U : ~a.bits;
    case Op::Add: return a.bits + b.bits;
    case Op::Subtract: return a.bits - b.bits;
    case Op::Multiply: return a.bits * b.bits;
    case Op::Divide: return b.bits == 0 ? 0 : floored_quotient(a, b);
    case Op::Remainder: return b.bits == 0 ? 0 : a.bits - floored_quotient(a, b) * b.bits;
    case Op::Maximum: return a < b ? b.bits : a.bits;
    case Op::Minimum: return a < b ? a.bits : b.bits;
    case Op::And: return a.bits & b.bits;
    case Op::Or: return a.bits | b.bits;
    case Op::Xor: return a.bits ^ b.bits;
    case Op::ShiftLeft: return b.bits >= width ? 0 : a.bits << b.bits;
    case Op::ShiftRight: return shifted_right(a, b.bits, width);
    default: throw InternalError(text("the reference has no {} on integers", to_string(op)));
  }
}

}  // namespace

Scalar compute_integer(Op op, Scalar first, Scalar second, DType dtype) {
  const Word a(first);
  const Word b(second);
  switch (op) {
    case Op::Equal: return a.bits == b.bits;
    case Op::Less: return a < b;
    case Op::LessEqual: return !(b < a);
    default: return convert_scalar(apply_integer(op, a, b, dtype), dtype);
  }
}

std::array<std::uint32_t, 4> philox_block(std::array<std::uint32_t, 4> counter,
                                          std::array<std::uint32_t, 2> key) {
  const auto high = [](std::uint64_t word) { return static_cast<std::uint32_t>(word >> 32U); };
  const auto low = [](std::uint64_t word) { return static_cast<std::uint32_t>(word); };
  for (int round = 0; round < 10; ++round) {
    const std::uint64_t first = std::uint64_t{0xD2511F53} * counter[0];
    const std::uint64_t second = std::uint64_t{0xCD9E8D57} * counter[2];
    counter = {high(second) ^ counter[1] ^ key[0], low(second), high(first) ^ counter[3] ^ key[1],
               low(first)};
    key[0] += 0x9E3779B9;
    key[1] += 0xBB67AE85;
  }
  return counter;
}

}  // namespace winesap::verify
