#include "runner.hpp"

#include <algorithm>

#include "cuts.hpp"
#include "support/hash.hpp"
#include "winesap/error.hpp"

namespace winesap::python::pytorch {
namespace {

constexpr std::int64_t kSlightWeight = 12;
/// A longer stretch with a backward pass is taken for a part of a training step.
constexpr std::int64_t kTrainingWeight = 200;
constexpr std::int64_t kMostStretchesInStep = 64;
/// About a millisecond of the host's time.
constexpr std::int64_t kMostHostElements = std::int64_t{1} << 21U;

/// `name_of` gives the number that stands for an instruction.
template <class NameOf>
std::string spell_out(const Stretch& stretch, const NameOf& name_of) {
  const LiveCode& code = stretch.code;
  std::vector<std::uint64_t> ops;
  ops.reserve(code.records.size());
  for (const Record* record : code.records) {
    const std::uint64_t name = record->instruction
                                   ? name_of(*record->instruction)
                                   : ~std::uint64_t{record->operands.end - record->operands.begin};
    ops.push_back(2 * name + (record->builds_result ? 1 : 0));
  }
  std::string bytes;
  append_bytes(bytes, ops);
  append_bytes(bytes, code.operands);
  append_bytes(bytes, stretch.outputs);
  append_bytes(bytes, stretch.donated);
  return bytes;
}

std::string exact_structure(const Stretch& stretch) {
  return spell_out(stretch, [](const Instruction& one) { return std::uint64_t(one.id); });
}

Jit::Identity identity_of(const Stretch& stretch, Purpose purpose) {
  const auto fingerprint = [](const Instruction& one) { return one.traits().fingerprint; };
  const bool is_whole = purpose != Purpose::Check && stretch.code.weight >= kSlightWeight;
  return {content_name(spell_out(stretch, fingerprint)),
          is_whole || purpose == Purpose::Update ? outline_of(stretch.code.records) : Outline()};
}

nb::list as_python(const LiveCode& code) {
  nb::list list;
  auto operand = code.operands.begin();
  for (const Record* record : code.records) {
    const auto end = operand + (record->operands.end - record->operands.begin);
    const nb::object call = record->instruction ? record->instruction->call : nb::none();
    list.append(nb::make_tuple(call, record->builds_result, Slots(operand, end)));
    operand = end;
  }
  return list;
}

void add_random_keys(LiveCode& code) {
  if (code.random_keys.empty()) return;
  code.inputs.push_back(Tensor::from_bytes(std::as_bytes(std::span(code.random_keys)),
                                           {code.random_keys.size()}, DType::UInt64));
}

/// Nothing if any has failed a check.
std::vector<std::vector<std::byte>> elements_of(const Tensors& arrays) {
  std::vector<std::vector<std::byte>> all;
  bool has_failed = false;
  for (const Tensor& array : arrays) {
    try {
      array.read_bytes(all.emplace_back(std::size_t(array.size()) * size_bytes(array.dtype())));
    } catch (const UsageError&) {
      // The others are still read, or their failures would be logged as unread.
      has_failed = true;
    }
  }
  if (has_failed) all.clear();
  return all;
}

}  // namespace

Runner::Runner(Device device, nb::object replay) : device_(device), replay_(std::move(replay)) {}

Tensor Runner::run(Stretch& stretch, Occasion occasion) {
  const Purpose purpose = occasion.purpose;
  const Jit::Compile compile = when_to_compile(stretch.code, purpose);
  Tensors results;
  try {
    if (purpose == Purpose::Check) results = run_on_host(stretch);
    if (results.empty()) results = run_on_device(stretch, std::move(occasion), compile);
  } catch (...) {
    // What was there before stays, and only the new tensors are lost.
    auto cell = stretch.cells.end() - std::ssize(stretch.donated);
    for (const std::size_t input : stretch.donated) (*cell++)->array = stretch.code.inputs[input];
    throw;
  }
  auto result = results.end() - std::ssize(stretch.cells);
  for (const std::shared_ptr<Cell>& cell : stretch.cells) cell->array = std::move(*result++);
  return results.size() > stretch.cells.size() ? results.front() : Tensor();
}

Tensors Runner::defer(Stretch& stretch) {
  const DeviceScope scope(device_);
  LiveCode& code = stretch.code;
  add_random_keys(code);
  nb::list numbers;
  for (const double number : code.numbers) numbers.append(number);
  return graph_of(stretch)(code.inputs, {code.integers.begin(), code.integers.end()}, numbers)
      .first;
}

// A few ops gain too little from compiling to pay for their kernels, unless they come back often.
// In a training loop they will, as where a model reads its mask at each step.
// A training step is compiled when it is first seen: to run it uncompiled would take a second set
// of kernels, and up to twice the memory.
Jit::Compile Runner::when_to_compile(const LiveCode& code, Purpose purpose) {
  const bool is_update = purpose == Purpose::Update;
  training_stretches =
      is_update ? kMostStretchesInStep : std::max<std::int64_t>(training_stretches - 1, 0);
  const bool is_likely_step = purpose == Purpose::FirstBackward || code.weight >= kTrainingWeight;
  if (is_update || (code.has_backward && is_likely_step)) return Jit::Compile::Expectantly;
  if (code.weight >= kSlightWeight)
    return purpose == Purpose::Check ? Jit::Compile::OnReturn : Jit::Compile::WhenWorthwhile;
  return training_stretches > 0 ? Jit::Compile::OnReturn : Jit::Compile::WhenFrequent;
}

Jit::Function Runner::graph_of(const Stretch& stretch) const {
  return [this, &stretch](const Tensors& inputs, const Shape& integers, const nb::list& numbers) {
    const nb::object results =
        run_python(replay_, as_python(stretch.code), stretch.outputs, inputs, integers, numbers);
    return Jit::Results(nb::cast<Tensors>(results), {});
  };
}

Tensors Runner::run_on_device(Stretch& stretch, Occasion occasion, Jit::Compile compile) {
  const DeviceScope scope(device_);
  LiveCode& code = stretch.code;
  add_random_keys(code);
  const Purpose purpose = occasion.purpose;
  const bool widens_sizes = purpose == Purpose::Check || purpose == Purpose::Inference;
  std::unique_ptr<EarlyRead> early = readbacks_.plan(stretch);
  Tensors results =
      jit.run({exact_structure(stretch), code.inputs, code.integers, code.numbers, stretch.donated,
               compile, widens_sizes, early.get(), [&] { return identity_of(stretch, purpose); },
               occasion.phase, std::move(occasion.may_be_setup), purpose == Purpose::Setup},
              graph_of(stretch))
          .first;
  if (device_.info().kind != DeviceKind::Cpu)
    readbacks_.note_run(stretch, results, std::move(early));
  return results;
}

Tensor Runner::on_host(const Tensor& array) {
  if (device_.info().kind == DeviceKind::Cpu) return {};
  const Tensor kept = host_copies.find(array);
  return kept.defined() ? kept : readbacks_.fetch(array);
}

/// Nothing unless the host has all the inputs, and would get the very bits of the device. A failed
/// check is left to the device too, whose values carry it on.
Tensors Runner::run_on_host(const Stretch& stretch) {
  const LiveCode& code = stretch.code;
  const auto is_exact = [](const Record* record) { return record->instruction->traits().is_exact; };
  if (device_.info().kind == DeviceKind::Cpu || stretch.elements > kMostHostElements ||
      !std::ranges::all_of(code.records, is_exact)) {
    return {};
  }
  Tensors inputs;
  for (const Tensor& input : code.inputs) {
    if (!inputs.emplace_back(on_host(input)).defined()) return {};
  }
  Tensors copies;
  {
    const DeviceScope scope(Device("cpu"));
    copies = host_jit_
                 .run({exact_structure(stretch),
                       inputs,
                       code.integers,
                       code.numbers,
                       {},
                       Jit::Compile::OnReturn,
                       true},
                      graph_of(stretch))
                 .first;
  }
  const DeviceScope scope(device_);
  const nb::gil_scoped_release released;
  Tensors results;
  for (const std::vector<std::byte>& bytes : elements_of(copies)) {
    const Tensor& copy = copies[results.size()];
    results.push_back(Tensor::from_bytes(bytes, copy.shape(), copy.dtype()));
    host_copies.offer(results.back(), bytes);
  }
  return results;
}

}  // namespace winesap::python::pytorch
