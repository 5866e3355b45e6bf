#include "call_cache.hpp"

#include <algorithm>
#include <bit>
#include <exception>

#include "interposition.hpp"

namespace winesap::python::pytorch {
namespace {

/// The cache starts anew when its keys take 8 MiB.
constexpr std::size_t kMostKeyWords = std::size_t{1} << 20U;

thread_local std::exception_ptr deferred_error;

bool has_same_bits(const std::vector<double>& a, const std::vector<double>& b) {
  const auto bits = [](double one) { return std::bit_cast<std::uint64_t>(one); };
  return std::ranges::equal(a, b, {}, bits, bits);
}

}  // namespace

CallCache::CallCache(Tape& tape, libtorch::DispatchKey key, const std::string& raiser)
    : tape_(tape), key_(key), raiser_(libtorch::find_operator(raiser)) {}

std::unordered_map<void*, CallCache::Served>& CallCache::served() {
  static auto* const by_functor = new std::unordered_map<void*, Served>;
  return *by_functor;
}

void CallCache::serve(const std::string& op, std::size_t argument_count) {
  const libtorch::KernelFunction in_python = interpose(op, key_, kernel);
  served()[in_python.functor] = {this, in_python, argument_count};
}

void CallCache::raise_deferred() {
  if (deferred_error) std::rethrow_exception(std::exchange(deferred_error, nullptr));
}

// Each word is multiplied on its own, so that the CPU overlaps the multiplications.
std::size_t CallCache::KeyHash::operator()(const Integers& key) const {
  constexpr std::uint64_t kOdd = 0x9E3779B97F4A7C15;
  std::uint64_t hash = 0;
  for (const std::int64_t word : key) {
    hash = std::rotl(hash, 7) + (static_cast<std::uint64_t>(word) + 1) * kOdd;
  }
  return hash;
}

void CallCache::kernel(void* functor, const libtorch::Operator& op, libtorch::DispatchKeySet keys,
                       libtorch::Stack* stack) {
  const nb::gil_scoped_acquire held;
  const Served& one = served().at(functor);
  std::vector<std::unique_ptr<Scratch>>& spare = one.cache->spare_;
  if (spare.empty()) spare.push_back(std::make_unique<Scratch>());
  std::unique_ptr<Scratch> scratch = std::move(spare.back());
  spare.pop_back();
  call_python([&] {
    one.cache->call(one, op, keys, *stack, *scratch);
    return true;
  });
  spare.push_back(std::move(scratch));
}

void CallCache::call(const Served& served, const libtorch::Operator& op,
                     libtorch::DispatchKeySet keys, libtorch::Stack& stack, Scratch& scratch) {
  const std::span given = std::span(stack).last(served.argument_count);
  bool is_usual = false;
  std::exception_ptr error;
  try {
    tape_.cut_if_long();
    std::shared_ptr<const Entry> entry;
    {
      const Exclusive lock;
      is_usual = scratch.call.read(op, given);
      if (is_usual) entry = find(scratch.call);
      if (entry) record(*entry, scratch);
    }
    if (entry) return put_outputs(*entry, scratch, stack, given.size());
  } catch (const std::exception&) {
    error = std::current_exception();
  }
  if (error) {
    deferred_error = std::move(error);
    libtorch::Stack none;
    return libtorch::functions.registered_kernel(raiser_.entry, key_).call(raiser_, keys, none);
  }
  if (!is_usual) return served.in_python.call(op, keys, stack);

  const libtorch::Stack arguments(given.begin(), given.end());
  const std::size_t first = stack.size() - given.size();
  const std::int64_t generation = tape_.generation();
  std::optional<Witness> witness =
      Witness::watch(tape_, [&] { served.in_python.call(op, keys, stack); });
  // A kernel may also leave out its tensors, as `new_empty` does.
  if (!witness || generation != tape_.generation() ||
      !(witness->tensors.empty() || witness->tensors == scratch.call.identities)) {
    return;
  }
  const Exclusive lock;
  if (auto outputs = explain(std::span(stack).subspan(first), arguments, *witness)) {
    learn(scratch.call, std::move(*witness), std::move(*outputs));
  }
}

std::shared_ptr<const CallCache::Entry> CallCache::find(BoxedCall& call) {
  if (generation_ != tape_.generation() || key_words_ > kMostKeyWords) {
    generation_ = tape_.generation();
    key_words_ = 0;
    entries_.clear();
  }
  // With the floats first, so that a call keeps its entry when one for any floats is added.
  const std::size_t length = call.key.size();
  call.append_floats();
  auto found = entries_.find(call.key);
  call.key.resize(length);
  if (found == entries_.end() && !call.floats.empty()) found = entries_.find(call.key);
  return found != entries_.end() ? found->second : nullptr;
}

void CallCache::record(const Entry& entry, Scratch& scratch) {
  scratch.accesses.clear();
  for (std::size_t i = 0; i < entry.covers.size(); ++i) {
    scratch.accesses.push_back({scratch.call.cells[i], entry.covers[i]});
  }
  scratch.fresh.clear();
  for (const Output& output : entry.outputs) {
    if (output.kind != Output::Kind::Fresh) continue;
    scratch.fresh.push_back(make_cell(output.packing, output.element));
  }
  tape_.record(
      entry.instruction,
      {scratch.accesses, entry.integers, entry.takes_floats ? scratch.call.floats : entry.numbers},
      scratch.fresh);
}

// The stack owns each value at every moment, so an error on the way leaks nothing.
void CallCache::put_outputs(const Entry& entry, Scratch& scratch, libtorch::Stack& stack,
                            std::size_t argument_count) {
  const std::size_t first = stack.size() - argument_count;
  auto cell = scratch.fresh.begin();
  for (const Output& output : entry.outputs) {
    stack.push_back(output.constant);
    if (output.kind == Output::Kind::Argument) {
      std::swap(stack.back(), stack[first + output.argument]);
    } else if (output.kind == Output::Kind::Fresh) {
      dlpack::ManagedTensor& storage = add_storage(std::move(*cell++), output.strides);
      stack.back() = libtorch::Value::of({libtorch::functions.import_tensor(&storage, {}).impl});
    }
  }
  const auto arguments = stack.begin() + static_cast<std::ptrdiff_t>(first);
  const auto results = arguments + static_cast<std::ptrdiff_t>(argument_count);
  std::for_each(arguments, results, libtorch::drop);
  stack.erase(arguments, results);
}

/// Nothing unless the results are the instruction's new tensors in their order, and arguments and
/// constants. The arguments have been dropped, and only their addresses are compared.
std::optional<std::vector<CallCache::Output>> CallCache::explain(
    std::span<const libtorch::Value> results, std::span<const libtorch::Value> arguments,
    const Witness& witness) {
  using Tag = libtorch::Value::Tag;
  std::vector<Output> outputs;
  auto fresh = witness.fresh.begin();
  for (const libtorch::Value& result : results) {
    if (result.is_plain() ||
        (result.tag == Tag::Tensor && !libtorch::is_defined(result.tensor()))) {
      outputs.push_back({.constant = result});
      continue;
    }
    if (result.tag != Tag::Tensor) return std::nullopt;
    const Placement placement = placement_of(result.tensor());
    const Geometry& geometry = placement.geometry;
    const auto argument = std::ranges::find_if(arguments, [&](const libtorch::Value& one) {
      return one.tag == Tag::Tensor && one.bits == result.bits;
    });
    if (fresh != witness.fresh.end() && placement.cell == fresh->get()) {
      const Cell& cell = **fresh++;
      if (!placement.has_cell_dtype || !std::ranges::equal(geometry.shape, cell.packing->shape)) {
        return std::nullopt;
      }
      outputs.push_back({.kind = Output::Kind::Fresh,
                         .packing = cell.packing,
                         .element = cell.element,
                         .strides = {geometry.strides.begin(), geometry.strides.end()}});
    } else if (results.size() == 1 && argument != arguments.end()) {
      outputs.push_back({.kind = Output::Kind::Argument,
                         .argument = static_cast<std::size_t>(argument - arguments.begin())});
    } else {
      return std::nullopt;
    }
  }
  if (fresh != witness.fresh.end()) return std::nullopt;
  return outputs;
}

void CallCache::learn(BoxedCall& call, Witness witness, std::vector<Output> outputs) {
  const bool takes_floats = has_same_bits(call.floats, witness.numbers);
  if (!takes_floats) call.append_floats();
  key_words_ += call.key.size();
  entries_[call.key] = std::make_shared<Entry>(
      Entry{std::move(witness.instruction), std::move(witness.covers), std::move(witness.integers),
            std::move(witness.numbers), takes_floats, std::move(outputs)});
}

}  // namespace winesap::python::pytorch
