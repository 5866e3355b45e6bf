#include "instructions.hpp"

#include <algorithm>

#include "support/hash.hpp"

namespace winesap::python::pytorch {

const Traits& Instruction::traits() const {
  if (!known_traits) {
    const nb::object told = run_python(call.attr("traits"));
    const std::string name = content_name(nb::cast<std::string>(told[0]));
    known_traits = {std::stoull(name, nullptr, 16), nb::cast<bool>(told[1]),
                    nb::cast<bool>(told[2])};
  }
  return *known_traits;
}

Selection Code::needed_for(const Slots& wanted, bool updates) const {
  std::vector<char> is_needed(slot_count());
  const auto need = [&](Slot slot) {
    if (slot >= 0) is_needed[slot] = 1;
  };
  std::ranges::for_each(wanted, need);
  Selection is_live(records.size());
  for (std::size_t i = records.size(); i-- > 0;) {
    const Record& record = records[i];
    const bool is_wanted =
        record.instruction ? std::ranges::count(record.results.of(is_needed), 1) > 0 : updates;
    if (!is_wanted) continue;
    is_live[i] = true;
    std::ranges::for_each(operands_of(record), need);
  }
  return is_live;
}

LiveCode::LiveCode(const Code& code, const Selection& is_live, Tensors all_inputs)
    : input_count_(Slot(all_inputs.size())), new_slots_(all_inputs.size() + code.slot_count()) {
  records.reserve(code.records.size());
  inputs.reserve(all_inputs.size());
  operands.reserve(code.operands.size());
  integers.reserve(code.integers.size());
  Slot next_slot = 0;
  for (std::size_t i = 0; i < code.records.size(); ++i) {
    if (!is_live[i]) continue;
    const Record& record = code.records[i];
    for (const Slot slot : code.operands_of(record)) {
      if (slot < 0 && renumbered(slot) == 0) {
        inputs.push_back(std::move(all_inputs[-slot - 1]));
        new_slots_[slot + input_count_] = -Slot(inputs.size());
      }
      operands.push_back(renumbered(slot));
    }
    for (std::uint32_t slot = record.results.begin; slot < record.results.end; ++slot) {
      new_slots_[slot + input_count_] = next_slot++;
    }
    append(code, record);
  }
}

void LiveCode::append(const Code& code, const Record& record) {
  records.push_back(&record);
  if (!record.instruction) return;
  const std::span own_integers = record.integers.of(code.integers);
  const std::span own_numbers = record.numbers.of(code.numbers);
  integers.insert(integers.end(), own_integers.begin(), own_integers.end());
  numbers.insert(numbers.end(), own_numbers.begin(), own_numbers.end());
  if (record.instruction->draws) random_keys.push_back(record.random_key);
  weight += record.instruction->weight;
  has_backward |= record.backward_pass != kNoBackwardPass;
}

}  // namespace winesap::python::pytorch
