#include "pending.hpp"

#include <algorithm>

namespace winesap::python::pytorch {
namespace {

template <class Item>
Range extend(std::vector<Item>& list, std::span<const Item> more = {}) {
  const auto begin = static_cast<std::uint32_t>(list.size());
  list.insert(list.end(), more.begin(), more.end());
  return {begin, static_cast<std::uint32_t>(list.size())};
}

}  // namespace

void Pending::append(Record head, std::span<const std::int64_t> integers,
                     std::span<const double> numbers) {
  head.operands = extend(code_.operands);
  head.integers = extend(code_.integers, integers);
  head.numbers = extend(code_.numbers, numbers);
  head.results.begin = head.results.end = values_.size();
  weight_ += head.instruction ? head.instruction->weight : 0;
  if (head.backward_pass != kNoBackwardPass) {
    const std::size_t end = backward_end.index;
    if (end > 0 && code_.records[end - 1].backward_pass != head.backward_pass)
      earlier_backward_end = backward_end;
    backward_end = {code_.records.size() + 1, weight_};
  }
  code_.records.push_back(std::move(head));
}

Slot Pending::input_slot(Cell& cell) {
  inputs_.push_back(cell.contents());
  sources_.push_back(cell.weak_from_this());
  cell.slot = -std::ssize(inputs_);
  return Slot(*cell.slot);
}

void Pending::add_operand(Cell& cell) {
  code_.operands.push_back(cell.slot ? Slot(*cell.slot) : input_slot(cell));
  ++code_.records.back().operands.end;
}

void Pending::add_value(const std::shared_ptr<Cell>& cell, std::int64_t elements) {
  if (cell) {
    cell->array = {};
    cell->slot = std::ssize(values_);
  }
  values_.push_back({cell, elements, std::uint32_t(code_.records.size() - 1)});
  ++code_.records.back().results.end;
}

void Pending::add_result(Cell& cell) { add_value(cell.shared_from_this(), cell.packing->size()); }

bool Pending::is_kept(Slot slot) const {
  const std::shared_ptr<Cell> cell = cell_of(slot);
  return cell && cell->slot == slot;
}

Selection Pending::live() const {
  Slots wanted;
  for (Slot slot = 0; slot < std::ssize(values_); ++slot) {
    if (is_kept(slot)) wanted.push_back(slot);
  }
  return code_.needed_for(wanted, conclude.is_valid());
}

std::shared_ptr<Cell> Pending::hold_last() {
  if (code_.records.empty()) return nullptr;
  const Record& last = code_.records.back();
  if (last.results.begin == last.results.end || last.instruction->makes_blank) return nullptr;
  std::shared_ptr<Cell> holder = values_[last.results.begin].cell.lock();
  if (!holder) hold(Slot(last.results.begin), holder);
  return holder;
}

Pending::Remainder Pending::postpone(const Selection& first) {
  Remainder rest{code_, live(), values_, {}, std::exchange(conclude, {})};
  rest.cells.reserve(sources_.size() + values_.size());
  for (auto source = sources_.rbegin(); source != sources_.rend(); ++source)
    rest.cells.push_back(source->lock());
  for (const Value& value : values_) rest.cells.push_back(value.cell.lock());
  rewind(rest.cells, first);

  for (std::size_t i = 0; i < code_.records.size(); ++i) {
    if (first[i]) rest.selection[i] = false;
    if (!rest.selection[i]) continue;
    for (const Slot slot : code_.operands_of(code_.records[i])) {
      if (slot >= 0 && !first[values_[slot].record]) continue;
      hold(slot, rest.cells[slot + std::ssize(inputs_)]);
      if (slot >= 0) values_[slot].is_awaited = true;
    }
  }
  return rest;
}

Pending::Remainder Pending::copy_records(Selection part) {
  Remainder copy{code_, std::move(part), values_, {}, {}};
  copy.cells.resize(inputs_.size() + values_.size());
  for (std::size_t i = 0; i < code_.records.size(); ++i) {
    if (!copy.selection[i]) continue;
    for (const Slot slot : code_.operands_of(code_.records[i])) {
      if (slot >= 0 && copy.selection[values_[slot].record]) continue;
      std::shared_ptr<Cell>& holder = copy.cells[slot + std::ssize(inputs_)];
      holder = cell_of(slot);
      hold(slot, holder);
    }
  }
  return copy;
}

void Pending::rewind(const std::vector<std::shared_ptr<Cell>>& cells, const Selection& first) {
  for (const std::shared_ptr<Cell>& cell : cells) {
    if (cell) cell->slot.reset();
  }
  Slot slot = -Slot(inputs_.size());
  for (const std::shared_ptr<Cell>& cell : cells) {
    if (cell && (slot < 0 || first[values_[slot].record])) {
      cell->slot = slot;
      cell->array = slot < 0 ? inputs_[-slot - 1] : Tensor();
    }
    ++slot;
  }
}

/// A value whose cell has died, or has moved on to a later value, gets a cell of its own.
void Pending::hold(Slot slot, std::shared_ptr<Cell>& holder) {
  if (holder && holder->slot == slot) return;
  holder = std::make_shared<Cell>();
  holder->slot = slot;
  if (slot < 0) holder->array = inputs_[-slot - 1];
  if (slot >= 0) values_[slot].cell = holder;
}

void Pending::take_over(const Remainder& remainder) {
  const Code& code = remainder.code;
  const std::ptrdiff_t input_count = std::ssize(remainder.cells) - code.slot_count();
  std::vector<std::optional<Slot>> new_slots(remainder.cells.size());
  for (std::size_t i = 0; i < code.records.size(); ++i) {
    if (!remainder.selection[i]) continue;
    const Record& record = code.records[i];
    append(record, record.integers.of(code.integers), record.numbers.of(code.numbers));
    for (const Slot slot : code.operands_of(record)) {
      std::optional<Slot>& known = new_slots[slot + input_count];
      if (!known) known = input_slot(*remainder.cells[slot + input_count]);
      code_.operands.push_back(*known);
      ++code_.records.back().operands.end;
    }
    for (std::uint32_t slot = record.results.begin; slot < record.results.end; ++slot) {
      new_slots[slot + input_count] = Slot(values_.size());
      // A cell that only holds a value has no packing to take its size from.
      add_value(remainder.cells[slot + input_count], remainder.values[slot].elements);
      // The first part of a cut tape may be cut again.
      values_.back().is_awaited = remainder.values[slot].is_awaited;
    }
  }
  if (remainder.conclude) conclude = remainder.conclude;
}

void Pending::clear() {
  code_.records.clear();
  code_.operands.clear();
  code_.integers.clear();
  code_.numbers.clear();
  inputs_.clear();
  sources_.clear();
  values_.clear();
  weight_ = 0;
  backward_end = earlier_backward_end = {};
  conclude.reset();
}

Stretch Pending::copy_for(const Slots& results) const {
  Stretch copy{LiveCode(code_, code_.needed_for(results, false), inputs_), {}, {}, {}};
  for (const Slot slot : results) {
    copy.cells.push_back(cell_of(slot));
    copy.outputs.push_back(copy.code.renumbered(slot));
  }
  return copy;
}

Stretch Pending::detach() {
  struct Written {
    std::shared_ptr<Cell> cell;
    Slot slot;
    Slot input;
  };
  std::vector<Written> overwritten;
  for (Slot index = 0; index < std::ssize(sources_); ++index) {
    std::shared_ptr<Cell> cell = sources_[index].lock();
    const auto slot = Slot(cell ? std::exchange(cell->slot, std::nullopt).value_or(-1) : -1);
    if (slot >= 0) overwritten.push_back({std::move(cell), slot, -index - 1});
  }
  std::ranges::sort(overwritten, {}, &Written::slot);

  std::vector<std::shared_ptr<Cell>> cells;
  Slots outputs;
  for (Slot slot = 0; slot < std::ssize(values_); ++slot) {
    std::shared_ptr<Cell> cell = values_[slot].cell.lock();
    if (!cell || cell->slot != slot) continue;
    cell->slot.reset();
    cells.push_back(std::move(cell));
    outputs.push_back(slot);
  }
  for (Written& one : overwritten) {
    cells.push_back(std::move(one.cell));
    outputs.push_back(one.slot);
  }

  const Selection is_live = code_.needed_for(outputs, conclude.is_valid());
  std::int64_t elements = 0;
  for (const Value& value : values_) elements += is_live[value.record] ? value.elements : 0;
  LiveCode code(code_, is_live, std::move(inputs_));
  for (Slot& slot : outputs) slot = code.renumbered(slot);
  std::vector<std::size_t> donated;
  donated.reserve(overwritten.size());
  for (const Written& one : overwritten) donated.push_back(-code.renumbered(one.input) - 1);
  return {std::move(code), std::move(cells), std::move(outputs), std::move(donated), elements};
}

}  // namespace winesap::python::pytorch
