#include "gpu/ir/remove_dead_code.hpp"

#include <utility>

namespace winesap::gpu::ir {
namespace {

constexpr ValueId kNone = UINT32_MAX;

bool has_effect(Opcode opcode) {
  return opcode == Opcode::Store || opcode == Opcode::SharedStore || opcode == Opcode::TileStore ||
         opcode == Opcode::Barrier;
}

/// What a live instruction keeps alive besides its operands.
struct Links {
  /// The If, Else or Loop that it stands in, or that it closes.
  ValueId opener = kNone;
  /// From a Variable through its Writes, and from an If or a Loop to its end.
  ValueId next = kNone;
};

std::vector<Links> link(const std::vector<Instruction>& instructions) {
  std::vector<Links> links(instructions.size());
  ValueId opener = kNone;
  for (ValueId id = 0; id < instructions.size(); ++id) {
    const Opcode opcode = instructions[id].opcode;
    if (is_leaf(opcode)) continue;
    links[id].opener = opener;
    if (opcode == Opcode::If || opcode == Opcode::Else || opcode == Opcode::Loop) {
      opener = id;
    } else if (opcode == Opcode::EndIf || opcode == Opcode::EndLoop) {
      if (instructions[opener].opcode == Opcode::Else) opener = links[opener].opener;
      links[id].opener = opener;
      links[opener].next = id;
      opener = links[opener].opener;
    } else if (opcode == Opcode::Write) {
      links[id].next = std::exchange(links[instructions[id].operands[0]].next, id);
    }
  }
  return links;
}

std::vector<bool> find_live(const std::vector<Instruction>& instructions) {
  const std::vector<Links> links = link(instructions);
  std::vector<bool> live(instructions.size());
  std::vector<ValueId> pending;
  const auto mark = [&](ValueId id) {
    if (id == kNone || live[id]) return;
    live[id] = true;
    pending.push_back(id);
  };
  for (ValueId id = 0; id < instructions.size(); ++id) {
    if (has_effect(instructions[id].opcode)) mark(id);
  }
  while (!pending.empty()) {
    const ValueId id = pending.back();
    pending.pop_back();
    for (const ValueId operand : instructions[id].operands) mark(operand);
    mark(links[id].opener);
    mark(links[id].next);
  }
  return live;
}

}  // namespace

Kernel remove_dead_code(Kernel kernel) {
  std::vector<Instruction> all = std::exchange(kernel.instructions, {});
  const std::vector<bool> live = find_live(all);
  std::vector<ValueId> new_ids(all.size(), kNone);
  for (const bool leaves : {true, false}) {
    for (ValueId id = 0; id < all.size(); ++id) {
      if (!live[id] || new_ids[id] != kNone || is_leaf(all[id].opcode) != leaves) continue;
      for (ValueId& operand : all[id].operands) operand = new_ids[operand];
      new_ids[id] = static_cast<ValueId>(kernel.instructions.size());
      kernel.instructions.push_back(std::move(all[id]));
    }
  }
  return kernel;
}

}  // namespace winesap::gpu::ir
