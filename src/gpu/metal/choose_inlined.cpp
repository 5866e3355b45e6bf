#include "gpu/metal/choose_inlined.hpp"

#include <algorithm>

namespace winesap::gpu::metal {
namespace {

using ir::Opcode;

/// Deeper expressions are hard to read.
constexpr int kMaxInlinedDepth = 2;

struct Usage {
  int count = 0;
  std::size_t last_user = 0;
  /// Whether any use is in another branch or loop, or is a loop's bound, which is read in each
  /// iteration.
  bool is_far = false;
};

std::vector<Usage> find_usage(const std::vector<ir::Instruction>& instructions) {
  std::vector<Usage> usage(instructions.size());
  std::vector<std::size_t> scope_of;
  std::vector<std::size_t> open_scopes = {instructions.size()};
  for (std::size_t place = 0; place < instructions.size(); ++place) {
    const Opcode opcode = instructions[place].opcode;
    for (const ir::ValueId id : instructions[place].operands) {
      ++usage[id].count;
      usage[id].last_user = place;
      usage[id].is_far |= scope_of[id] != open_scopes.back() || opcode == Opcode::Loop;
    }
    if (opcode == Opcode::Else || opcode == Opcode::EndIf || opcode == Opcode::EndLoop) {
      open_scopes.pop_back();
    }
    if (opcode == Opcode::If || opcode == Opcode::Else || opcode == Opcode::Loop) {
      open_scopes.push_back(place);
    }
    scope_of.push_back(open_scopes.back());
  }
  return usage;
}

}  // namespace

std::vector<bool> choose_inlined(const ir::Kernel& kernel) {
  const std::vector<ir::Instruction>& instructions = kernel.instructions;
  const std::vector<Usage> usage = find_usage(instructions);
  const auto has_one_near_use = [&](std::size_t id) {
    return usage[id].count == 1 && !usage[id].is_far;
  };
  std::vector<bool> inlined(instructions.size());
  std::vector<int> depths(instructions.size());
  for (std::size_t id = 0; id < instructions.size(); ++id) {
    const Opcode opcode = instructions[id].opcode;
    if (opcode < Opcode::Add || opcode > Opcode::Lane || !has_one_near_use(id)) continue;
    int depth = 0;
    for (const ir::ValueId operand : instructions[id].operands) {
      depth = std::max(depth, depths[operand]);
    }
    if (opcode != Opcode::Lane) ++depth;
    inlined[id] = depth <= kMaxInlinedDepth;
    if (inlined[id]) depths[id] = depth;
  }

  // A variable stands for a read of it unless it is written before the statement that uses it.
  std::vector<std::size_t> statement_of(instructions.size());
  std::vector<std::size_t> next_write(instructions.size(), instructions.size());
  for (std::size_t id = instructions.size(); id-- > 0;) {
    const ir::Instruction& instruction = instructions[id];
    if (instruction.opcode == Opcode::Write) next_write[instruction.operands[0]] = id;
    if (instruction.opcode == Opcode::Read && has_one_near_use(id)) {
      inlined[id] = next_write[instruction.operands[0]] >= statement_of[usage[id].last_user];
    }
    statement_of[id] = inlined[id] ? statement_of[usage[id].last_user] : id;
  }
  return inlined;
}

}  // namespace winesap::gpu::metal
