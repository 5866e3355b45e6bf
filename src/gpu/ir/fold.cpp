#include "gpu/ir/fold.hpp"

#include <bit>

namespace winesap::gpu::ir {
namespace {

using Bits = std::uint64_t;

std::int64_t sign_extended(Bits bits, Type type) {
  return type == kI32 ? static_cast<std::int32_t>(bits) : static_cast<std::int64_t>(bits);
}

bool is_less(Bits a, Bits b, Type type) {
  return is_signed(type.element) ? sign_extended(a, type) < sign_extended(b, type) : a < b;
}

/// Gives nothing where the IR leaves the result open: such code may sit in a branch that never
/// runs.
std::optional<Bits> evaluate(Opcode opcode, Type type, Bits a, Bits b) {
  const bool count_fits = b < static_cast<Bits>(std::popcount(bit_mask(type)));
  switch (opcode) {
    case Opcode::Add: return a + b;
    case Opcode::Subtract: return a - b;
    case Opcode::Multiply: return a * b;
    case Opcode::Divide: return b == 0 ? std::nullopt : std::optional(a / b);
    case Opcode::Remainder: return b == 0 ? std::nullopt : std::optional(a % b);
    case Opcode::MultiplyHigh: return (a * b) >> 32U;
    case Opcode::Minimum: return is_less(a, b, type) ? a : b;
    case Opcode::Maximum: return is_less(a, b, type) ? b : a;
    case Opcode::And: return a & b;
    case Opcode::Or: return a | b;
    case Opcode::Xor: return a ^ b;
    case Opcode::ShiftLeft: return count_fits ? std::optional(a << b) : std::nullopt;
    case Opcode::ShiftRight:
      if (!count_fits) return std::nullopt;
      return is_signed(type.element) ? static_cast<Bits>(sign_extended(a, type) >> b) : a >> b;
    case Opcode::Equal: return a == b;
    case Opcode::NotEqual: return a != b;
    case Opcode::Less: return is_less(a, b, type);
    case Opcode::LessEqual: return !is_less(b, a, type);
    default: return std::nullopt;
  }
}

class Folder {
 public:
  Folder(Builder& builder, const Kernel& kernel, const Instruction& instruction)
      : builder_(builder),
        kernel_(kernel),
        instruction_(instruction),
        opcode_(instruction.opcode) {}

  std::optional<Value> run() const {
    if (opcode_ < Opcode::Add || opcode_ > Opcode::Lane) return std::nullopt;
    if (opcode_ == Opcode::Select) return fold_select();
    if (opcode_ == Opcode::Vector) return fold_vector();
    if (instruction_.operands.size() == 1) return fold_unary(operand(0));
    if (operand(0).type == kF32) return std::nullopt;
    return fold_binary(operand(0), operand(1));
  }

 private:
  Value value(ValueId id) const { return {&builder_, id, kernel_.instructions[id].type}; }
  Value operand(std::size_t number) const { return value(instruction_.operands[number]); }
  std::optional<Bits> bits(Value x) const { return constant_bits(kernel_, x.id); }
  /// The reference lasts only until the next instruction is made.
  const Instruction& source(Value x) const { return kernel_.instructions[x.id]; }
  Value result(Bits number) const {
    return builder_.emit(Opcode::Constant, instruction_.type, {},
                         number & bit_mask(instruction_.type));
  }

  std::optional<Value> fold_select() const {
    if (const auto condition = bits(operand(0))) return operand(*condition != 0 ? 1 : 2);
    if (operand(1).id == operand(2).id) return operand(1);
    return std::nullopt;
  }

  /// A vector that was taken apart and is put together again.
  std::optional<Value> fold_vector() const {
    if (source(operand(0)).opcode != Opcode::Lane) return std::nullopt;
    const Value whole = value(source(operand(0)).operands[0]);
    for (std::size_t i = 0; i < instruction_.operands.size(); ++i) {
      const Instruction& part = source(operand(i));
      if (part.opcode != Opcode::Lane || part.immediate != i || part.operands[0] != whole.id) {
        return std::nullopt;
      }
    }
    return whole.type == instruction_.type ? std::optional(whole) : std::nullopt;
  }

  std::optional<Value> fold_unary(Value x) const {
    const Instruction& inner = source(x);
    if (opcode_ == Opcode::Lane && inner.opcode == Opcode::Vector) {
      return value(inner.operands[instruction_.immediate]);
    }
    if (opcode_ == Opcode::Not && inner.opcode == Opcode::Not) return value(inner.operands[0]);
    if (opcode_ == Opcode::Bitcast && inner.opcode == Opcode::Bitcast) {
      return bitcast(value(inner.operands[0]), instruction_.type);
    }
    // A value that was rounded for its dtype need not be rounded again to be stored.
    if (opcode_ == Opcode::Convert && inner.opcode == Opcode::Convert &&
        is_narrow(instruction_.type.element) &&
        value(inner.operands[0]).type == instruction_.type) {
      return value(inner.operands[0]);
    }
    const auto known = bits(x);
    if (!known) return std::nullopt;
    if (opcode_ == Opcode::Not) return result(~*known);
    if (opcode_ == Opcode::Bitcast) return result(*known);
    const Element target = instruction_.type.element;
    if (opcode_ == Opcode::Convert && x.type != kF32 && is_integer(target) && !is_narrow(target)) {
      return result(static_cast<Bits>(sign_extended(*known, x.type)));
    }
    return std::nullopt;
  }

  /// The builder has moved the constant of a commutative instruction to the right.
  std::optional<Value> fold_binary(Value a, Value b) const {
    const auto left = bits(a);
    const auto right = bits(b);
    if (left && right) {
      const auto known = evaluate(opcode_, a.type, *left, *right);
      return known ? std::optional(result(*known)) : std::nullopt;
    }
    if (a.id == b.id) return fold_equal_operands(a);
    if (const auto narrow = fold_widened_comparison(a, b)) return narrow;
    if (left == 0U) return fold_zero_on_left(a);
    if (right == 0U) return fold_zero_on_right(a, b);
    return right ? fold_constant_on_right(a, b, *right) : std::nullopt;
  }

  /// Compares a widened int32 with a constant in 32 bits. That is faster, and it must be done here:
  /// lavapipe of Mesa 22.3 gives the wrong answer to the comparison in 64 bits.
  std::optional<Value> fold_widened_comparison(Value a, Value b) const {
    if (a.type != kI64 || instruction_.type != kBool || (!bits(a) && !bits(b))) return std::nullopt;
    const bool constant_first = bits(a).has_value();
    const Bits number = *bits(constant_first ? a : b);
    const Instruction& widened = source(constant_first ? b : a);
    if (widened.opcode != Opcode::Convert) return std::nullopt;
    const Value x = value(widened.operands[0]);
    if (x.type != kI32) return std::nullopt;
    if (sign_extended(number, kI32) != sign_extended(number, kI64)) {
      // Every int32 lies on the same side of this constant as 0 does.
      return result(
          *evaluate(opcode_, kI64, constant_first ? number : 0, constant_first ? 0 : number));
    }
    const Value limit = builder_.emit(Opcode::Constant, kI32, {}, number & bit_mask(kI32));
    return builder_.emit(opcode_, kBool, {constant_first ? limit : x, constant_first ? x : limit});
  }

  std::optional<Value> fold_equal_operands(Value x) const {
    switch (opcode_) {
      case Opcode::Minimum:
      case Opcode::Maximum:
      case Opcode::And:
      case Opcode::Or: return x;
      case Opcode::Subtract:
      case Opcode::Xor:
      case Opcode::NotEqual:
      case Opcode::Less: return result(0);
      case Opcode::Equal:
      case Opcode::LessEqual: return result(1);
      default: return std::nullopt;
    }
  }

  std::optional<Value> fold_zero_on_left(Value zero) const {
    switch (opcode_) {
      case Opcode::Divide:
      case Opcode::Remainder:
      case Opcode::ShiftLeft:
      case Opcode::ShiftRight: return zero;
      case Opcode::LessEqual:
        return is_signed(zero.type.element) ? std::nullopt : std::optional(result(1));
      default: return std::nullopt;
    }
  }

  std::optional<Value> fold_zero_on_right(Value x, Value zero) const {
    switch (opcode_) {
      case Opcode::Add:
      case Opcode::Subtract:
      case Opcode::Or:
      case Opcode::Xor:
      case Opcode::ShiftLeft:
      case Opcode::ShiftRight: return x;
      case Opcode::Multiply:
      case Opcode::MultiplyHigh:
      case Opcode::And: return zero;
      case Opcode::Less: return is_signed(x.type.element) ? std::nullopt : std::optional(result(0));
      default: return std::nullopt;
    }
  }

  std::optional<Value> fold_constant_on_right(Value x, Value constant, Bits number) const {
    const bool is_power_of_two = std::has_single_bit(number);
    const bool is_all_ones = number == bit_mask(x.type);
    if (opcode_ == Opcode::Multiply && number == 1) return x;
    if (opcode_ == Opcode::Divide && is_power_of_two) return x >> std::countr_zero(number);
    if (opcode_ == Opcode::Remainder && is_power_of_two) return x & (number - 1);
    if (opcode_ == Opcode::And && is_all_ones) return x;
    if (opcode_ == Opcode::Or && is_all_ones) return constant;

    // (y + 2) + 3 is y + 5, which lets unrolled accesses share one base.
    const bool associates =
        opcode_ == Opcode::Add || opcode_ == Opcode::Multiply || opcode_ == Opcode::And;
    if (!associates || source(x).opcode != opcode_) return std::nullopt;
    const Value inner = value(source(x).operands[0]);
    const Value inner_constant = value(source(x).operands[1]);
    if (!bits(inner_constant)) return std::nullopt;
    return builder_.emit(opcode_, x.type,
                         {inner, builder_.emit(opcode_, x.type, {inner_constant, constant})});
  }

  Builder& builder_;
  const Kernel& kernel_;
  const Instruction& instruction_;
  Opcode opcode_;
};

}  // namespace

std::optional<Value> fold(Builder& builder, const Kernel& kernel, const Instruction& instruction) {
  return Folder(builder, kernel, instruction).run();
}

std::optional<std::uint64_t> constant_bits(const Kernel& kernel, ValueId id) {
  const Instruction& instruction = kernel.instructions[id];
  if (instruction.opcode != Opcode::Constant) return std::nullopt;
  return instruction.immediate;
}

std::uint64_t bit_mask(Type type) {
  if (type == kBool) return 1;
  return size_bytes(type.element) == 8 ? UINT64_MAX : UINT32_MAX;
}

}  // namespace winesap::gpu::ir
