#include "instructions.hpp"

#include <algorithm>

namespace winesap::python::pytorch {
namespace {

std::vector<bool> find_live(const std::vector<Record>& records, const Integers& wanted) {
  std::int64_t end = 0;
  for (const Record& record : records) end += record.result_count;
  std::vector<bool> is_needed(end);
  const auto need = [&](std::int64_t slot) {
    if (slot >= 0) is_needed[slot] = true;
  };
  std::ranges::for_each(wanted, need);
  std::vector<bool> is_live(records.size());
  for (std::size_t i = records.size(); i-- > 0; end -= records[i].result_count) {
    const auto last = is_needed.begin() + end;
    is_live[i] =
        !records[i].instruction || std::find(last - records[i].result_count, last, true) != last;
    if (is_live[i]) std::ranges::for_each(records[i].slots, need);
  }
  return is_live;
}

}  // namespace

LiveCode::LiveCode(std::vector<Record> all, Tensors all_inputs, const Integers& wanted)
    : input_count_(std::ssize(all_inputs)), new_slots_(all_inputs.size()) {
  const std::vector<bool> is_live = find_live(all, wanted);
  records.reserve(all.size());
  std::int64_t next_slot = 0;
  for (std::size_t i = 0; i < all.size(); ++i) {
    for (std::int64_t made = 0; made < all[i].result_count; ++made) {
      new_slots_.push_back(is_live[i] ? next_slot++ : 0);
    }
    if (!is_live[i]) continue;
    for (std::int64_t& slot : all[i].slots) {
      if (slot < 0 && renumbered(slot) == 0) {
        inputs.push_back(std::move(all_inputs[-slot - 1]));
        new_slots_[slot + input_count_] = -std::ssize(inputs);
      }
      slot = renumbered(slot);
    }
    append(std::move(all[i]));
  }
}

void LiveCode::append(Record record) {
  const Instruction* const instruction = record.instruction.get();
  append_bytes(structure, instruction != nullptr ? instruction->id : 0);
  append_bytes(structure, record.builds_result);
  append_bytes(structure, record.slots);
  integers.insert(integers.end(), record.integers.begin(), record.integers.end());
  numbers.insert(numbers.end(), record.numbers.begin(), record.numbers.end());
  if (instruction != nullptr) {
    if (instruction->draws) random_keys.push_back(record.random_key);
    weight += instruction->weight;
  }
  records.push_back(std::move(record));
}

}  // namespace winesap::python::pytorch
