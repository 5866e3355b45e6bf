/// Decides where each value of a listing lives.
///
/// A contiguous load is not copied: its value is the buffer itself. So a step may write straight
/// to a buffer only once every value loaded from that buffer is dead.
#include <algorithm>

#include "cpu/listing.hpp"

namespace winesap::cpu {
namespace {

/// The last step that reads each value. Stores count as one step after all the others.
std::vector<int> find_last_uses(const Listing& listing) {
  const auto step_count = static_cast<int>(listing.steps.size());
  std::vector<int> last_uses(listing.steps.size());
  for (int id = 0; id < step_count; ++id) {
    last_uses[id] = id;
    for (const int operand : listing.steps[id].operands) last_uses[operand] = id;
  }
  for (const StoreStep& store : listing.stores) last_uses[store.value] = step_count;
  return last_uses;
}

void plan_direct_store(Listing& listing, int number, const std::vector<int>& last_uses) {
  const StoreStep& store = listing.stores[number];
  const auto step_count = static_cast<int>(listing.steps.size());
  int needed_until = 0;
  for (int id = 0; id < step_count; ++id) {
    Instruction& step = listing.steps[id];
    if (step.kind != Instruction::Kind::Load || step.buffer != store.buffer) continue;
    needed_until = std::max(needed_until, last_uses[id]);
    // Another store wants the old elements, as in a swap.
    if (last_uses[id] == step_count) step.usable_in_place = false;
  }
  Instruction& producer = listing.steps[store.value];
  const bool reserves = producer.kind == Instruction::Kind::Reserve;
  const bool computes =
      reserves || (producer.kind == Instruction::Kind::Compute && producer.memo < 0);
  if (computes && store.usable_in_place &&
      needed_until <= (reserves ? producer.writer : store.value)) {
    producer.direct_store = number;
  }
}

void assign_blocks(Listing& listing, const std::vector<int>& last_uses) {
  std::vector<int> free_blocks;
  std::vector<bool> released(listing.steps.size());
  for (int id = 0; id < static_cast<int>(listing.steps.size()); ++id) {
    Instruction& step = listing.steps[id];
    if (step.reach == Reach::Once) continue;
    const auto release_operands = [&](bool only_same_size) {
      for (const int operand : step.operands) {
        const Instruction& dying = listing.steps[operand];
        if (dying.reach == Reach::Once || dying.memo >= 0) continue;
        if (last_uses[operand] != id || released[operand]) continue;
        const bool same_size = dying.value_bytes == step.value_bytes && dying.reach == step.reach;
        if (only_same_size && (!same_size || dying.kind == Instruction::Kind::Reserve)) continue;
        released[operand] = true;
        free_blocks.push_back(dying.block);
      }
    };
    if (step.memo >= 0) {
      step.block = listing.block_count++;
      continue;
    }
    release_operands(true);
    if (free_blocks.empty()) free_blocks.push_back(listing.block_count++);
    step.block = free_blocks.back();
    // A fold gives no value, and needs its block only to spread a uniform operand.
    if (step.kind != Instruction::Kind::Fold) free_blocks.pop_back();
    release_operands(false);
  }
}

}  // namespace

void place_values(Listing& listing) {
  const std::vector<int> last_uses = find_last_uses(listing);
  for (int number = 0; number < static_cast<int>(listing.stores.size()); ++number) {
    plan_direct_store(listing, number, last_uses);
  }
  assign_blocks(listing, last_uses);
}

}  // namespace winesap::cpu
