#include "gpu/ir/builder.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <unordered_map>
#include <utility>

#include "gpu/ir/fold.hpp"
#include "gpu/ir/remove_dead_code.hpp"
#include "support/arithmetic.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"

namespace winesap::gpu::ir {
namespace {

bool is_pure(Opcode opcode) { return opcode <= Opcode::Lane || opcode == Opcode::TileZero; }

bool commutes(const Instruction& instruction) {
  switch (instruction.opcode) {
    case Opcode::Add:
    case Opcode::Multiply:
    case Opcode::MultiplyHigh:
    case Opcode::And:
    case Opcode::Or:
    case Opcode::Xor:
    case Opcode::Equal:
    case Opcode::NotEqual: return true;
    case Opcode::Minimum:
    case Opcode::Maximum: return instruction.type != kF32;
    default: return false;
  }
}

/// All of a pure instruction, packed so that looking one up allocates nothing.
using Key = std::array<std::uint64_t, 4>;

Key key_of(const Instruction& instruction) {
  const std::array<std::uint8_t, 4> head = {static_cast<std::uint8_t>(instruction.opcode),
                                            static_cast<std::uint8_t>(instruction.type.element),
                                            instruction.type.lanes,
                                            static_cast<std::uint8_t>(instruction.type.tile)};
  Key key = {std::bit_cast<std::uint32_t>(head), instruction.immediate, 0, 0};
  for (std::size_t i = 0; i < instruction.operands.size(); ++i) {
    key[2 + (i / 2)] |= std::uint64_t{instruction.operands[i]} << (32 * (i % 2));
  }
  return key;
}

struct KeyHash {
  std::size_t operator()(const Key& key) const {
    std::uint64_t hash = 0;
    for (const std::uint64_t word : key) hash = mix_hash(hash, word);
    return hash;
  }
};

std::uint64_t immediate_of(int number) { return static_cast<std::uint64_t>(number); }

}  // namespace

struct Builder::State {
  Kernel kernel;
  std::unordered_map<Key, ValueId, KeyHash> known;
  std::vector<std::size_t> scope_of;
  std::vector<bool> scope_is_open = std::vector<bool>(1, true);
  std::vector<std::size_t> open_scopes = std::vector<std::size_t>(1, 0);

  [[noreturn]] void fail(const std::string& reason) const {
    throw InternalError(text("kernel '{}' is not valid: {}", kernel.name, reason));
  }

  bool is_visible(ValueId id) const { return id < scope_of.size() && scope_is_open[scope_of[id]]; }

  /// Constants go last, so that folding need look at one side only.
  void order_operands(Instruction& instruction) const {
    const auto rank = [&](ValueId id) {
      return std::pair(constant_bits(kernel, id).has_value(), id);
    };
    auto& operands = instruction.operands;
    if (commutes(instruction) && rank(operands[1]) < rank(operands[0])) {
      std::swap(operands[0], operands[1]);
    }
  }

  ValueId append(Instruction instruction) {
    const Opcode opcode = instruction.opcode;
    if (opcode == Opcode::Else || opcode == Opcode::EndIf || opcode == Opcode::EndLoop) {
      if (open_scopes.size() == 1) fail(text("'{}' has nothing to close", to_string(opcode)));
      scope_is_open[open_scopes.back()] = false;
      open_scopes.pop_back();
    }
    if (opcode == Opcode::If || opcode == Opcode::Else || opcode == Opcode::Loop) {
      open_scopes.push_back(scope_is_open.size());
      scope_is_open.push_back(true);
    }
    scope_of.push_back(is_leaf(opcode) ? 0 : open_scopes.back());
    kernel.instructions.push_back(std::move(instruction));
    return static_cast<ValueId>(kernel.instructions.size() - 1);
  }

  ValueId find_or_append(Instruction instruction) {
    ValueId& id = known.try_emplace(key_of(instruction), UINT32_MAX).first->second;
    if (!is_visible(id)) id = append(std::move(instruction));
    return id;
  }

  Type entry_type(int array) const {
    if (immediate_of(array) >= kernel.shared_arrays.size()) fail(text("it has no shared{}", array));
    return kernel.shared_arrays[immediate_of(array)].type;
  }

  BufferDeclaration& buffer(int number) {
    if (immediate_of(number) >= kernel.buffers.size()) fail(text("it has no buffer{}", number));
    return kernel.buffers[immediate_of(number)];
  }
};

Builder::Builder(std::string name, std::uint32_t group_threads)
    : state_(std::make_unique<State>()) {
  state_->kernel.name = std::move(name);
  state_->kernel.group_threads = group_threads;
}

Builder::~Builder() = default;

Value Builder::emit(Opcode opcode, Type type, const std::vector<Value>& operands,
                    std::uint64_t immediate) {
  Instruction instruction{opcode, type, {}, immediate};
  instruction.operands.reserve(operands.size());
  for (const Value& operand : operands) {
    if (operand.builder != this || !state_->is_visible(operand.id)) {
      state_->fail(text("an operand of '{}' is out of scope", to_string(opcode)));
    }
    instruction.operands.push_back(operand.id);
  }
  verify_types(state_->kernel, instruction);
  if (!is_pure(opcode)) return {this, state_->append(std::move(instruction)), type};
  state_->order_operands(instruction);
  if (const auto simpler = fold(*this, state_->kernel, instruction)) return *simpler;
  return {this, state_->find_or_append(std::move(instruction)), type};
}

Kernel Builder::finish() {
  if (state_->open_scopes.size() > 1) state_->fail("a branch or a loop is never closed");
  Kernel kernel =
      remove_dead_code(std::move(std::exchange(state_, std::make_unique<State>())->kernel));
  verify(kernel);
  return kernel;
}

int Builder::add_buffer(Element element) {
  state_->kernel.buffers.push_back({element, false});
  return static_cast<int>(state_->kernel.buffers.size()) - 1;
}

int Builder::add_shared_array(Type type, std::uint32_t count) {
  state_->kernel.shared_arrays.push_back({type, count});
  return static_cast<int>(state_->kernel.shared_arrays.size()) - 1;
}

Value Builder::constant(Type type, Scalar number) {
  if (type.lanes > 1) {
    return make_vector(std::vector<Value>(type.lanes, constant(Type{type.element}, number)));
  }
  if (is_narrow(type.element)) return convert(constant(Type{widened(type.element)}, number), type);
  if (type == kBool) return emit(Opcode::Constant, type, {}, number.as<bool>() ? 1 : 0);
  if (type == kF32) {
    return emit(Opcode::Constant, type, {}, std::bit_cast<std::uint32_t>(number.as<float>()));
  }
  if (number.dtype() == DType::Float64) {
    const auto real = number.as<double>();
    if (real != std::trunc(real) || std::abs(real) >= 0x1p63) {
      state_->fail(text("{} is not a value of {}", real, to_string(type)));
    }
    number = number.as<std::int64_t>();
  }
  return emit(Opcode::Constant, type, {}, number.as<std::uint64_t>() & bit_mask(type));
}

Value Builder::parameter(std::uint32_t number) {
  state_->kernel.parameter_count = std::max(state_->kernel.parameter_count, number + 1);
  return emit(Opcode::Parameter, kU32, {}, number);
}

Value Builder::group_id() { return emit(Opcode::GroupId, kU32, {}); }

Value Builder::thread_id() {
  return state_->kernel.group_threads == 1 ? u32(0) : emit(Opcode::ThreadId, kU32, {});
}

Value Builder::load(int buffer, Value index, int lanes) {
  const Type type{state_->buffer(buffer).element, static_cast<std::uint8_t>(lanes)};
  return emit(Opcode::Load, type, {index}, immediate_of(buffer));
}

void Builder::store(int buffer, Value index, Value value) {
  state_->buffer(buffer).written = true;
  emit(Opcode::Store, kVoid, {index, value}, immediate_of(buffer));
}

Value Builder::shared_load(int array, Value index) {
  return emit(Opcode::SharedLoad, state_->entry_type(array), {index}, immediate_of(array));
}

Value Builder::shared_load_lane(int array, Value index, Value lane) {
  const Type entry = state_->entry_type(array);
  if (entry.lanes == 1) return shared_load(array, index);
  return emit(Opcode::SharedLoad, Type{entry.element}, {index, lane}, immediate_of(array));
}

void Builder::shared_store(int array, Value index, Value value) {
  emit(Opcode::SharedStore, kVoid, {index, value}, immediate_of(array));
}

void Builder::shared_store_lane(int array, Value index, Value lane, Value value) {
  if (state_->entry_type(array).lanes == 1) {
    shared_store(array, index, value);
  } else {
    emit(Opcode::SharedStore, kVoid, {index, lane, value}, immediate_of(array));
  }
}

void Builder::when(Value condition, const std::function<void()>& body) {
  branch(condition, body, [] {});
}

void Builder::branch(Value condition, const std::function<void()>& if_true,
                     const std::function<void()>& if_false) {
  if (condition.builder == this && condition.type == kBool) {
    if (const auto known = constant_bits(state_->kernel, condition.id)) {
      (*known != 0 ? if_true : if_false)();
      return;
    }
  }
  emit(Opcode::If, kVoid, {condition});
  if_true();
  emit(Opcode::Else, kVoid, {});
  if_false();
  emit(Opcode::EndIf, kVoid, {});
}

void Builder::loop(const Argument& begin, const Argument& end, const Argument& step,
                   const std::function<void(Value)>& body) {
  Type type = kU32;
  for (const Argument* bound : {&begin, &end, &step}) {
    if (bound->value) type = bound->value->type;
  }
  std::vector<Value> bounds;
  for (const Argument* bound : {&begin, &end, &step}) {
    bounds.push_back(bound->value ? *bound->value : constant(type, bound->number));
  }
  const auto is_true = [&](Value condition) {
    return constant_bits(state_->kernel, condition.id) == 1U;
  };
  if (is_true(bounds[0] >= bounds[1])) return;
  if (is_true((bounds[0] < bounds[1]) & (bounds[1] - bounds[0] <= bounds[2]))) {
    body(bounds[0]);
    return;
  }
  body(emit(Opcode::Loop, type, bounds));
  emit(Opcode::EndLoop, kVoid, {});
}

void Builder::barrier() { emit(Opcode::Barrier, kVoid, {}); }

void Builder::set_tile_shape(TileShape shape) { state_->kernel.tile_shape = shape; }

Value Builder::tile_zero() { return emit(Opcode::TileZero, kSumTile, {}); }

Value Builder::tile_load(TileRole role, int array, Value index, std::uint32_t stride,
                         bool transposed, std::optional<Element> element) {
  return emit(transposed ? Opcode::TileLoadTransposed : Opcode::TileLoad,
              Type{element.value_or(state_->entry_type(array).element), 1, role},
              {index, u32(stride)}, immediate_of(array));
}

void Builder::tile_store(int array, Value index, std::uint32_t stride, Value sum) {
  emit(Opcode::TileStore, kVoid, {index, u32(stride), sum}, immediate_of(array));
}

}  // namespace winesap::gpu::ir
