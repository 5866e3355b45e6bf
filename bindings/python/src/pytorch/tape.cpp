#include "tape.hpp"

#include <algorithm>

#include "graph/node.hpp"

namespace winesap::python::pytorch {
namespace {

constexpr std::int64_t kLongestWeight = 20000;
constexpr std::uint64_t kMostUploadedBytes = std::uint64_t{256} << 20U;
constexpr std::int64_t kSlightWeight = 12;
constexpr std::int64_t kMostTapesInStep = 64;
constexpr std::uint64_t kSeedSpacing = 0x9E3779B97F4A7C15;

struct OpenComposite {
  Maker maker = kNoMaker;
  int depth = 0;
};
thread_local OpenComposite open_composite;

/// Negative outside all of them.
std::int64_t backward_pass() { return nb::cast<std::int64_t>(library().backward_pass()); }

/// PyTorch computes many results, and sums of gradients, by writes in place. Those are not skipped
/// for a bad index, since the unfinished result could then be read.
bool builds_result(const Instruction& instruction, const Arguments& arguments, Maker maker) {
  for (const std::size_t index : instruction.targets) {
    const TensorArgument& target = arguments.tensors[index];
    const Maker made_by = target.cell->maker;
    if (made_by == kBlank && target.view.covers()) continue;
    if (maker != kNoMaker && (made_by == maker || made_by == kBlank)) continue;
    return maker >= 0 && !instruction.is_accumulating.is_none() &&
           nb::cast<bool>(run_python(instruction.is_accumulating, target.tensor));
  }
  return !instruction.targets.empty();
}

}  // namespace

nb::object Tape::record(const std::shared_ptr<const Instruction>& instruction,
                        const Arguments& arguments, const Integers& sizes) {
  const std::int64_t pass = backward_pass();
  has_differentiated |= pass >= 0;
  const Maker maker = pass >= 0 ? pass : open_composite.maker;
  append(instruction, arguments, builds_result(*instruction, arguments, maker));

  // The tape is whole again before any call of PyTorch, which may fail.
  std::vector<std::shared_ptr<Cell>> cells(instruction->results.size());
  std::vector<nb::object> results = instruction->results;
  auto size = sizes.begin();
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (const ResultForm* form = nullptr; !results[i].is_none() && nb::try_cast(results[i], form)) {
      const auto end = size + std::ssize(form->order);
      cells[i] = new_cell(*form, {std::exchange(size, end), end},
                          instruction->makes_blank ? kBlank : maker);
    } else if (results[i].ptr() == reinterpret_cast<PyObject*>(&PyLong_Type)) {
      results[i] = nb::int_(*size++);
    }
  }
  for (const std::size_t index : instruction->targets) {
    Cell& cell = *arguments.tensors[index].cell;
    cell.array = {};
    cell.slot = pending_.slot_count++;
    if (cell.maker == kBlank) cell.maker = maker;
  }

  if (instruction->returns_first) return nb::borrow(arguments.tensors.front().tensor);
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (cells[i]) results[i] = tensor_for(std::move(cells[i]));
  }
  return instruction->container.is_none() ? results.front() : instruction->container(results);
}

void Tape::take_input(Cell& cell) {
  if (cell.slot) return;
  pending_.inputs.push_back(cell.contents());
  pending_.sources.push_back(cell.weak_from_this());
  cell.slot = -std::ssize(pending_.inputs);
}

void Tape::append(const std::shared_ptr<const Instruction>& instruction, const Arguments& arguments,
                  bool builds_result) {
  Pending& work = pending_;
  for (const TensorArgument& one : arguments.tensors) take_input(*one.cell);
  work.instructions.push_back(instruction);
  work.code.insert(work.code.end(),
                   {instruction->id, builds_result ? 1 : 0, std::ssize(arguments.tensors)});
  for (const TensorArgument& one : arguments.tensors) work.code.push_back(*one.cell->slot);
  work.integers.insert(work.integers.end(), arguments.integers.begin(), arguments.integers.end());
  work.numbers.insert(work.numbers.end(), arguments.numbers.begin(), arguments.numbers.end());
  work.weight += instruction->weight;
  if (instruction->draws) work.random_keys.push_back(seed * kSeedSpacing + draws++);
}

std::shared_ptr<Cell> Tape::new_cell(const ResultForm& form, Integers shape, Maker maker) {
  auto cell = std::make_shared<Cell>();
  cell->packing = {std::move(shape), form.order};
  cell->element = form.element;
  cell->slot = pending_.slot_count++;
  cell->maker = maker;
  pending_.made.push_back(cell);
  return cell;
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
  if (pending_.conclude && pending_.code.size() > pending_.update_start) flush();
  const Exclusive lock;
  Integers slots;
  for (const nb::handle gradient : gradients) {
    const std::shared_ptr<Cell> cell = cell_of(gradient);
    if (!cell) continue;
    take_input(*cell);
    slots.push_back(*cell->slot);
  }
  pending_.instructions.emplace_back();
  pending_.code.insert(pending_.code.end(), {0, 0, std::ssize(slots)});
  pending_.code.insert(pending_.code.end(), slots.begin(), slots.end());
  pending_.conclude = std::move(conclude);
  pending_.update_start = pending_.code.size();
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
  std::vector<std::shared_ptr<Cell>> written;
  std::vector<std::size_t> donated;
  Integers outputs;
  const auto leave_tape = [&](const std::weak_ptr<Cell>& weak) {
    const std::shared_ptr<Cell> cell = weak.lock();
    if (!cell) return false;
    const std::int64_t slot = *std::exchange(cell->slot, std::nullopt);
    if (slot < 0) return false;
    outputs.push_back(slot);
    written.push_back(cell);
    return true;
  };
  std::ranges::for_each(work.made, leave_tape);
  for (std::size_t i = 0; i < work.sources.size(); ++i) {
    if (leave_tape(work.sources[i])) donated.push_back(i);
  }
  if (written.empty() && !work.conclude) return {};

  Tensors results;
  try {
    results = run(work, outputs, donated);
  } catch (...) {
    // What was there before stays, and only the new tensors are lost.
    auto cell = written.end() - std::ssize(donated);
    for (const std::size_t index : donated) (*cell++)->array = work.inputs[index];
    throw;
  }
  auto result = results.end() - std::ssize(written);
  for (const std::shared_ptr<Cell>& cell : written) cell->array = std::move(*result++);
  return results.size() > written.size() ? results.front() : Tensor();
}

Tensors Tape::run(Pending& work, const Integers& outputs, const std::vector<std::size_t>& donated) {
  const DeviceScope scope(home());
  if (!work.random_keys.empty()) {
    work.inputs.push_back(Tensor::from_bytes(std::as_bytes(std::span(work.random_keys)),
                                             {work.random_keys.size()}, DType::UInt64));
  }
  std::string structure;
  append_bytes(structure, work.code);
  append_bytes(structure, outputs);
  append_bytes(structure, donated);
  const auto replay = [&](const Tensors& inputs, const Shape& integers, const nb::list& numbers) {
    const nb::object results =
        run_python(hooks_.replay, decode(work), outputs, inputs, integers, numbers);
    return Jit::Results(nb::cast<Tensors>(results), {});
  };
  const Jit::Compile compile = when_to_compile(work);
  if (!jit_) jit_ = std::make_unique<Jit>("a tape of the PyTorch device");
  return jit_
      ->run({std::move(structure), work.inputs, work.integers, work.numbers, donated, compile},
            replay)
      .first;
}

// A few ops gain too little from compiling to pay for their kernels, unless they come back often.
// In a training loop they will, as where a model reads its mask at each step.
Jit::Compile Tape::when_to_compile(const Pending& work) {
  training_tapes_ =
      work.conclude ? kMostTapesInStep : std::max<std::int64_t>(training_tapes_ - 1, 0);
  if (work.weight >= kSlightWeight) return Jit::Compile::WhenWorthwhile;
  return training_tapes_ > 0 ? Jit::Compile::OnReturn : Jit::Compile::WhenFrequent;
}

nb::list Tape::decode(const Pending& work) {
  nb::list steps;
  auto word = work.code.begin();
  for (const std::shared_ptr<const Instruction>& instruction : work.instructions) {
    const auto end = word + 3 + word[2];
    steps.append(nb::make_tuple(instruction ? instruction->call : nb::none(), word[1] != 0,
                                Integers(word + 3, end)));
    word = end;
  }
  return steps;
}

}  // namespace winesap::python::pytorch
