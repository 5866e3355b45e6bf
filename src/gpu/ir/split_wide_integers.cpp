#include "gpu/ir/split_wide_integers.hpp"

#include <algorithm>

#include "gpu/ir/word_pair.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"

namespace winesap::gpu::ir {
namespace {

bool is_64_bit(Element element) { return size_bytes(element) == 8; }

class IntegerSplitter {
 public:
  explicit IntegerSplitter(const Kernel& kernel)
      : kernel_(kernel), builder_(kernel.name, kernel.group_threads) {}

  Kernel run() {
    builder_.set_tile_shape(kernel_.tile_shape);
    for (const BufferDeclaration& buffer : kernel_.buffers) {
      builder_.add_buffer(is_64_bit(buffer.element) ? Element::U32 : buffer.element);
    }
    for (const SharedArray& array : kernel_.shared_arrays) {
      if (is_64_bit(array.type.element)) {
        builder_.add_shared_array({Element::U32, 2}, array.count * array.type.lanes);
      } else {
        builder_.add_shared_array(array.type, array.count);
      }
    }
    for (const Instruction& instruction : kernel_.instructions) {
      parts_.push_back(involves_64_bits(instruction) ? split(instruction) : keep(instruction));
    }
    Kernel result = builder_.finish();
    result.parameter_count = kernel_.parameter_count;
    return result;
  }

 private:
  /// What stands for one value: itself, or the low and the high word of each of its lanes.
  using Parts = std::vector<Value>;

  static Parts parts_of(WordPair pair) { return {pair.low, pair.high}; }
  static WordPair lane_of(const Parts& parts, std::size_t lane) {
    return {parts[2 * lane], parts[(2 * lane) + 1]};
  }

  Type type_of(ValueId id) const { return kernel_.instructions[id].type; }
  WordPair pair(ValueId id) const { return lane_of(parts_[id], 0); }
  /// The value, or its low word.
  Value word(ValueId id) const { return parts_[id][0]; }

  bool involves_64_bits(const Instruction& instruction) const {
    return is_64_bit(instruction.type.element) ||
           std::any_of(instruction.operands.begin(), instruction.operands.end(),
                       [&](ValueId id) { return is_64_bit(type_of(id).element); });
  }

  /// Copies an instruction, with any 64-bit index cut to its low word.
  Parts keep(const Instruction& instruction) {
    Parts operands;
    for (const ValueId id : instruction.operands) operands.push_back(word(id));
    if (instruction.opcode == Opcode::Parameter) {
      return {builder_.parameter(static_cast<std::uint32_t>(instruction.immediate))};
    }
    if (instruction.opcode == Opcode::Store) {
      builder_.store(static_cast<int>(instruction.immediate), operands[0], operands[1]);
      return {};
    }
    return {builder_.emit(instruction.opcode, instruction.type, operands, instruction.immediate)};
  }

  Parts split(const Instruction& instruction) {
    const std::vector<ValueId>& operands = instruction.operands;
    const std::uint64_t immediate = instruction.immediate;
    switch (instruction.opcode) {
      case Opcode::Constant:
        return {builder_.constant(kU32, immediate), builder_.constant(kU32, immediate >> 32U)};
      case Opcode::Not: return {~pair(operands[0]).low, ~pair(operands[0]).high};
      case Opcode::Select:
        return parts_of(choose(word(operands[0]), pair(operands[1]), pair(operands[2])));
      case Opcode::Convert: return split_conversion(operands[0], instruction.type);
      case Opcode::Bitcast:
      case Opcode::Vector: return joined(operands);
      case Opcode::Lane: return parts_of(lane_of(parts_[operands[0]], immediate));
      case Opcode::Load:
      case Opcode::Store:
        return is_64_bit(kernel_.buffers[immediate].element) ? split_access(instruction)
                                                             : keep(instruction);
      case Opcode::SharedLoad:
      case Opcode::SharedStore: return split_access(instruction);
      case Opcode::Variable:
      case Opcode::Read:
      case Opcode::Write:
      case Opcode::And:
      case Opcode::Or:
      case Opcode::Xor: return {on_word(instruction, 0), on_word(instruction, 1)};
      case Opcode::Loop: return split_loop(pair(operands[0]), pair(operands[1]), pair(operands[2]));
      default:
        return split_binary(instruction.opcode, pair(operands[0]), pair(operands[1]),
                            is_signed(type_of(operands[0]).element));
    }
  }

  Parts joined(const std::vector<ValueId>& ids) const {
    Parts all;
    for (const ValueId id : ids) all.insert(all.end(), parts_[id].begin(), parts_[id].end());
    return all;
  }

  Value on_word(const Instruction& instruction, std::size_t which) {
    Parts operands;
    for (const ValueId id : instruction.operands) operands.push_back(parts_[id][which]);
    return builder_.emit(instruction.opcode, instruction.type == kVoid ? kVoid : kU32, operands);
  }

  static Parts split_binary(Opcode opcode, WordPair a, WordPair b, bool has_sign) {
    switch (opcode) {
      case Opcode::Add: return parts_of(a + b);
      case Opcode::Subtract: return parts_of(a - b);
      case Opcode::Multiply: return parts_of(a * b);
      case Opcode::Divide: return parts_of(divide(a, b).quotient);
      case Opcode::Remainder: return parts_of(divide(a, b).remainder);
      case Opcode::Minimum: return parts_of(choose(is_less(a, b, has_sign), a, b));
      case Opcode::Maximum: return parts_of(choose(is_less(a, b, has_sign), b, a));
      case Opcode::ShiftLeft: return parts_of(shift_left(a, b.low));
      case Opcode::ShiftRight: return parts_of(shift_right(a, b.low, has_sign));
      case Opcode::Equal: return {is_equal(a, b)};
      case Opcode::NotEqual: return {~is_equal(a, b)};
      case Opcode::Less: return {is_less(a, b, has_sign)};
      case Opcode::LessEqual: return {~is_less(b, a, has_sign)};
      default: throw InternalError(text("'{}' takes no 64-bit integer", to_string(opcode)));
    }
  }

  Parts split_conversion(ValueId source, Type target) const {
    const Element from = type_of(source).element;
    if (!is_64_bit(from)) return parts_of(to_pair(word(source)));
    if (is_64_bit(target.element)) return parts_[source];
    return {target == kF32 ? to_float(pair(source), is_signed(from))
                           : bitcast(word(source), target)};
  }

  /// Each lane moves as one vector of two words.
  Parts split_access(const Instruction& access) {
    const bool loads = access.type != kVoid;
    const bool is_shared = access.opcode >= Opcode::SharedLoad;
    const auto number = static_cast<int>(access.immediate);
    Value first = word(access.operands[0]);
    if (is_shared) {
      first = first * kernel_.shared_arrays[access.immediate].type.lanes;
      if (access.operands.size() == (loads ? 2U : 3U)) first = first + word(access.operands[1]);
    }
    Parts loaded;
    const Type moved = loads ? access.type : type_of(access.operands.back());
    for (std::size_t i = 0; i < moved.lanes; ++i) {
      const Value index = is_shared ? first + i : (first + i) * 2;
      if (loads) {
        const Value words =
            is_shared ? builder_.shared_load(number, index) : builder_.load(number, index, 2);
        loaded.insert(loaded.end(), {lane(words, 0), lane(words, 1)});
        continue;
      }
      const Value words = make_vector(parts_of(lane_of(parts_[access.operands.back()], i)));
      if (is_shared) {
        builder_.shared_store(number, index, words);
      } else {
        builder_.store(number, index, words);
      }
    }
    return loaded;
  }

  Parts split_loop(WordPair begin, WordPair end, WordPair step) {
    const Value zero = builder_.u32(0);
    const Value one = builder_.u32(1);
    const Value last_iteration = divide(end - begin - WordPair{one, zero}, step).quotient.low;
    const Value iterations = select(is_less(begin, end, false), last_iteration + 1, 0);
    const Value iteration = builder_.emit(Opcode::Loop, kU32, {zero, iterations, one});
    return parts_of(begin + (step * WordPair{iteration, zero}));
  }

  const Kernel& kernel_;
  Builder builder_;
  std::vector<Parts> parts_;
};

}  // namespace

Kernel split_wide_integers(const Kernel& kernel) { return IntegerSplitter(kernel).run(); }

}  // namespace winesap::gpu::ir
