#include "tape.hpp"

#include <nanobind/stl/shared_ptr.h>

#include <algorithm>

#include "graph/node.hpp"

namespace winesap::python::pytorch {
namespace {

constexpr std::int64_t kLongestWeight = 20000;
constexpr std::uint64_t kMostUploadedBytes = std::uint64_t{256} << 20U;
constexpr std::int64_t kSlightWeight = 12;
/// A longer tape with a backward pass is taken for a part of a training step.
constexpr std::int64_t kTrainingWeight = 200;
constexpr std::int64_t kMostTapesInStep = 64;
constexpr std::uint64_t kSeedSpacing = 0x9E3779B97F4A7C15;

struct OpenComposite {
  Maker maker = kNoMaker;
  int depth = 0;
};
thread_local OpenComposite open_composite;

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

/// A cell that gets a new array, its index among its kind, and the slot of that array.
struct Written {
  std::shared_ptr<Cell> cell;
  std::int64_t index = 0;
  std::int64_t slot = 0;
};

std::vector<Written> leave_tape(const std::vector<std::weak_ptr<Cell>>& cells) {
  std::vector<Written> written;
  for (std::int64_t index = 0; index < std::ssize(cells); ++index) {
    std::shared_ptr<Cell> cell = cells[index].lock();
    const std::int64_t slot = cell ? std::exchange(cell->slot, std::nullopt).value_or(-1) : -1;
    if (slot >= 0) written.push_back({std::move(cell), index, slot});
  }
  return written;
}

nb::list as_python(const std::vector<Record>& records) {
  nb::list list;
  for (const Record& record : records) {
    const nb::object call = record.instruction ? record.instruction->call : nb::none();
    list.append(nb::make_tuple(call, record.builds_result, record.slots));
  }
  return list;
}

}  // namespace

void Tape::record(const std::shared_ptr<const Instruction>& instruction, const Operands& operands,
                  std::span<const std::shared_ptr<Cell>> fresh) {
  ++recorded_;
  if (instruction->makes_zeros && pending_.conclude) {
    // An optimizer makes its state in its first step. As an input of the tape, the state leaves
    // that step the very program of the later ones.
    Cell& cell = *fresh.front();
    const Integers& shape = cell.packing.shape;
    cell.array = make_constant(0, {shape.begin(), shape.end()}, cell.element.stored, home());
    return;
  }
  const std::int64_t pass = backward_pass();
  has_differentiated |= pass >= 0;
  pending_.has_backward |= pass >= 0;
  const Maker maker = pass >= 0 ? pass : open_composite.maker;
  append(instruction, operands, builds_result(*instruction, operands, maker));
  for (const std::shared_ptr<Cell>& cell : fresh) {
    cell->slot = new_slot();
    cell->maker = instruction->makes_blank ? kBlank : maker;
    pending_.made.push_back(cell);
  }
  for (const std::size_t index : instruction->targets) {
    Cell& cell = *operands.tensors[index].cell;
    cell.array = {};
    cell.slot = new_slot();
    if (cell.maker == kBlank) cell.maker = maker;
  }
}

void Tape::take_input(Cell& cell) {
  if (cell.slot) return;
  pending_.inputs.push_back(cell.contents());
  pending_.sources.push_back(cell.weak_from_this());
  cell.slot = -std::ssize(pending_.inputs);
}

void Tape::append(const std::shared_ptr<const Instruction>& instruction, const Operands& operands,
                  bool builds_result) {
  Record record{instruction,
                builds_result,
                {},
                {operands.integers.begin(), operands.integers.end()},
                {operands.numbers.begin(), operands.numbers.end()}};
  record.slots.reserve(operands.tensors.size());
  for (const Access& one : operands.tensors) {
    take_input(*one.cell);
    record.slots.push_back(*one.cell->slot);
  }
  if (instruction->draws) record.random_key = seed * kSeedSpacing + draws++;
  pending_.records.push_back(std::move(record));
  pending_.weight += instruction->weight;
}

/// For a result of the last record.
std::int64_t Tape::new_slot() {
  ++pending_.records.back().result_count;
  return pending_.slot_count++;
}

// `pending_` changes only with the GIL, so it may be read here without the lock.
void Tape::cut_if_long() {
  if (pending_.weight > kLongestWeight) {
    flush();
  } else if (pending_.weight > long_weight && !pending_.is_cut_due && backward_pass() >= 0) {
    pending_.is_cut_due = true;
    run_python(hooks_.flush_after_backward);
  }
}

void Tape::note_upload(std::uint64_t size_bytes) {
  if (pending_.uploaded_bytes > kMostUploadedBytes) flush();
  pending_.uploaded_bytes += size_bytes;
}

void Tape::begin_update(const nb::list& gradients, nb::object conclude) {
  // An optimizer's step may do no more than call that of its base class.
  if (pending_.conclude && pending_.records.size() > pending_.update_start) flush();
  const Exclusive lock;
  Integers slots;
  for (const nb::handle gradient : gradients) {
    Cell* const cell = placement_of(gradient).cell;
    if (cell == nullptr) continue;
    take_input(*cell);
    slots.push_back(*cell->slot);
  }
  pending_.records.push_back({nullptr, false, std::move(slots)});
  pending_.conclude = std::move(conclude);
  pending_.update_start = pending_.records.size();
}

void Tape::enter_composite() {
  if (open_composite.depth++ == 0) open_composite.maker = --last_composite_;
}

void Tape::leave_composite() {
  if (--open_composite.depth == 0) open_composite.maker = kNoMaker;
}

Device Tape::home() {
  if (!home_) home_ = Device(nb::cast<std::string>(run_python(hooks_.home)));
  return *home_;
}

void Tape::reset() {
  flush();
  const Exclusive lock;
  home_.reset();
  jit_.reset();
  has_differentiated = false;
  training_tapes_ = 0;
  ++generation_;
}

Tensor Tape::contents(const Cell& cell) {
  for (;; flush()) {
    const Exclusive lock;
    if (cell.array.defined() || !cell.slot) return cell.contents();
  }
}

void Tape::flush(bool ends_update) {
  nb::object conclude;
  Tensor skipped;
  {
    const Exclusive lock;
    Pending work = std::exchange(pending_, {});
    conclude = work.conclude;
    skipped = finish(work);
  }
  if (skipped.defined()) run_python(conclude, skipped, ends_update);
}

Tensor Tape::finish(Pending& work) {
  std::vector<Written> written = leave_tape(work.made);
  const std::ptrdiff_t made_count = std::ssize(written);
  std::ranges::move(leave_tape(work.sources), std::back_inserter(written));
  if (written.empty() && !work.conclude) return {};

  Integers outputs(written.size());
  std::ranges::transform(written, outputs.begin(), &Written::slot);
  LiveCode code(std::move(work.records), std::move(work.inputs), outputs);
  const std::span overwritten(written.begin() + made_count, written.end());
  std::ranges::sort(overwritten, {}, &Written::slot);
  std::ranges::transform(written, outputs.begin(),
                         [&](const Written& one) { return code.renumbered(one.slot); });
  std::vector<std::size_t> donated;
  for (const Written& one : overwritten) donated.push_back(-code.renumbered(-one.index - 1) - 1);

  Tensors results;
  try {
    results = run(code, outputs, donated, when_to_compile(code.weight, work));
  } catch (...) {
    // What was there before stays, and only the new tensors are lost.
    for (std::size_t i = 0; i < donated.size(); ++i) {
      overwritten[i].cell->array = code.inputs[donated[i]];
    }
    throw;
  }
  auto result = results.end() - std::ssize(written);
  for (const Written& one : written) one.cell->array = std::move(*result++);
  return results.size() > written.size() ? results.front() : Tensor();
}

Tensors Tape::run(LiveCode& code, const Integers& outputs, const std::vector<std::size_t>& donated,
                  Jit::Compile compile) {
  const DeviceScope scope(home());
  if (!code.random_keys.empty()) {
    code.inputs.push_back(Tensor::from_bytes(std::as_bytes(std::span(code.random_keys)),
                                             {code.random_keys.size()}, DType::UInt64));
  }
  std::string structure;
  append_bytes(structure, outputs);
  append_bytes(structure, donated);
  structure += code.structure;
  const auto replay = [&](const Tensors& inputs, const Shape& integers, const nb::list& numbers) {
    const nb::object results =
        run_python(hooks_.replay, as_python(code.records), outputs, inputs, integers, numbers);
    return Jit::Results(nb::cast<Tensors>(results), {});
  };
  if (!jit_) jit_ = std::make_unique<Jit>("a tape of the PyTorch device");
  return jit_
      ->run({std::move(structure), code.inputs, code.integers, code.numbers, donated, compile},
            replay)
      .first;
}

// A few ops gain too little from compiling to pay for their kernels, unless they come back often.
// In a training loop they will, as where a model reads its mask at each step.
// A training step is compiled when it is first seen: to run it uncompiled would take a second set
// of kernels, and up to twice the memory.
Jit::Compile Tape::when_to_compile(std::int64_t weight, const Pending& work) {
  const bool is_update = work.conclude.is_valid();
  training_tapes_ = is_update ? kMostTapesInStep : std::max<std::int64_t>(training_tapes_ - 1, 0);
  if (is_update || (work.has_backward && weight >= kTrainingWeight))
    return Jit::Compile::Expectantly;
  if (weight >= kSlightWeight) return Jit::Compile::WhenWorthwhile;
  return training_tapes_ > 0 ? Jit::Compile::OnReturn : Jit::Compile::WhenFrequent;
}

}  // namespace winesap::python::pytorch
