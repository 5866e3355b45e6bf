#include "tape.hpp"

#include <nanobind/stl/shared_ptr.h>

#include <algorithm>

#include "graph/node.hpp"

namespace winesap::python::pytorch {
namespace {

constexpr std::uint64_t kSeedSpacing = 0x9E3779B97F4A7C15;

struct OpenComposite {
  Maker maker = kNoMaker;
  int depth = 0;
};
thread_local OpenComposite open_composite;
thread_local RandomState* chosen_random_state = nullptr;

/// PyTorch computes many results, and sums of gradients, by writes in place. Those are not skipped
/// for a bad index, since the unfinished result could then be read.
bool builds_result(const Instruction& instruction, const Operands& operands, Maker maker) {
  for (const std::size_t index : instruction.targets) {
    const Access& target = operands.tensors[index];
    const Maker made_by = target.cell->maker;
    if (made_by == kBlank && target.covers) continue;
    if (maker != kNoMaker && (made_by == maker || made_by == kBlank)) continue;
    return maker >= 0 && !instruction.is_accumulating.is_none() &&
           nb::cast<bool>(run_python(instruction.is_accumulating, target.cell->shared_from_this()));
  }
  return !instruction.targets.empty();
}

}  // namespace

void Tape::record(const std::shared_ptr<const Instruction>& instruction, const Operands& operands,
                  std::span<const std::shared_ptr<Cell>> fresh) {
  ++recorded_;
  if (instruction->makes_zeros && pending_.conclude) {
    // An optimizer makes its state in its first step. As an input of the tape, the state leaves
    // that step the very program of the later ones.
    Cell& cell = *fresh.front();
    const Integers& shape = cell.packing->shape;
    cell.array = make_constant(0, {shape.begin(), shape.end()}, cell.element.stored, home());
    return;
  }
  const std::int64_t pass = backward_pass();
  has_differentiated |= pass >= 0;
  const Maker maker = pass >= 0 ? pass : open_composite.maker;
  const bool builds = builds_result(*instruction, operands, maker);
  const std::uint64_t random_key = instruction->draws ? next_random_key() : 0;
  for (const Access& one : operands.tensors) recipes_.revive(*one.cell, pending_);
  pending_.append({instruction, builds, pass >= 0 ? pass : kNoBackwardPass, random_key},
                  operands.integers, operands.numbers);
  for (const Access& one : operands.tensors) pending_.add_operand(*one.cell);
  for (const std::shared_ptr<Cell>& cell : fresh) {
    cell->maker = instruction->makes_blank ? kBlank : maker;
    add_result(*cell);
  }
  for (const std::size_t index : instruction->targets) {
    Cell& cell = *operands.tensors[index].cell;
    add_result(cell);
    if (cell.maker == kBlank) cell.maker = maker;
  }
}

void Tape::add_result(Cell& cell) {
  cell.is_data_set =
      (is_resuming || steps == 1) && std::ranges::count(data_sizes_, cell.packing->size()) > 0;
  pending_.add_result(cell);
}

void Tape::begin_update(const nb::list& gradients, nb::object conclude) {
  // An optimizer's step may do no more than call that of its base class.
  if (pending_.conclude && pending_.code().records.back().instruction) flush();
  const Exclusive lock;
  std::vector<Cell*> cells;
  for (const nb::handle gradient : gradients) {
    if (Cell* const cell = placement_of(gradient).cell) cells.push_back(cell);
  }
  // This throws for a gradient that is lost, while the tape is still whole.
  for (const Cell* cell : cells) {
    recipes_.revive(*cell, pending_);
    if (!cell->slot) cell->contents();
  }
  pending_.append({}, {}, {});
  for (Cell* cell : cells) pending_.add_operand(*cell);
  pending_.conclude = std::move(conclude);
}

RandomState* Tape::draw_from(RandomState* state) {
  return std::exchange(chosen_random_state, state);
}

std::uint64_t Tape::next_random_key() {
  RandomState& state = chosen_random_state != nullptr ? *chosen_random_state : random;
  return state.seed * kSeedSpacing + state.draws++;
}

void Tape::flush_with_last() {
  std::shared_ptr<Cell> holder;
  {
    const Exclusive lock;
    holder = pending_.hold_last();
  }
  flush();
}

void Tape::enter_composite() {
  if (open_composite.depth++ == 0) open_composite.maker = --last_composite_;
}

void Tape::leave_composite() {
  if (--open_composite.depth == 0) open_composite.maker = kNoMaker;
}

Runner& Tape::runner() {
  if (!runner_) {
    const Device device(nb::cast<std::string>(run_python(hooks_.home)));
    // Another thread may have come here meanwhile.
    if (!runner_) runner_ = std::make_unique<Runner>(device, hooks_.replay);
  }
  return *runner_;
}

Weights Tape::weights() const {
  Weights cells;
  for (const nb::handle weight : run_python(hooks_.weights)) {
    if (const Cell* const cell = placement_of(weight).cell) cells.insert(cell);
  }
  return cells;
}

Jit::Phase Tape::phase() const {
  if (is_resuming) return Jit::Phase::FirstResumedStep;
  return steps == 0 ? Jit::Phase::FirstStep : Jit::Phase::Later;
}

void Tape::reset() {
  flush();
  const Exclusive lock;
  runner_.reset();
  recipes_ = {};
  has_differentiated = has_history = is_resuming = false;
  steps = 0;
  recent_ = {};
  data_sizes_.clear();
  early_tapes_.clear();
  follows_update_ = true;
  ++generation_;
}

Tape::History Tape::save_history() {
  flush();
  const Exclusive lock;
  return {runner().jit.save(), runner().training_stretches,
          follows_update_,     DeviceAccess::backend(home()).calibration(),
          recent_.save(),      data_sizes_};
}

void Tape::load_history(const History& history) {
  flush();
  const Exclusive lock;
  const auto& [programs, training_stretches, follows_update, calibration, recent, data_sizes] =
      history;
  runner().jit.load(programs);
  runner().training_stretches = training_stretches;
  follows_update_ = follows_update;
  recent_ = RecentTapes(recent);
  data_sizes_ = data_sizes;
  early_tapes_.clear();
  has_history = is_resuming = true;
  DeviceAccess::backend(home()).adopt_calibration(calibration);
}

}  // namespace winesap::python::pytorch
