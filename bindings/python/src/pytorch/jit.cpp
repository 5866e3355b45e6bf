#include "jit.hpp"

#include <algorithm>
#include <bit>

#include "graph/node.hpp"
#include "winesap/winesap.hpp"

namespace winesap::python::pytorch {
namespace {

/// A byte for each array. It decides which writes need a guard.
std::string suspicions_of(const Tensors& arrays) {
  std::string bytes;
  bytes.reserve(arrays.size());
  for (const Tensor& array : arrays) {
    const Suspicion& suspicion = node_of(array).suspicion;
    bytes +=
        static_cast<char>((suspicion.may_be_lost() ? 1 : 0) + (suspicion.may_lack_write() ? 2 : 0));
  }
  return bytes;
}

/// While it lives, `inputs` ends with `last`, if that is defined.
class ExtraInput {
 public:
  ExtraInput(Tensors& inputs, const Tensor& last) : inputs_(inputs), count_(inputs.size()) {
    if (last.defined()) inputs.push_back(last);
  }
  ~ExtraInput() { inputs_.resize(count_); }
  ExtraInput(const ExtraInput&) = delete;
  ExtraInput& operator=(const ExtraInput&) = delete;

 private:
  Tensors& inputs_;
  std::size_t count_;
};

/// Floats, but rows of `data` where `is_data` says so.
nb::list number_list(std::span<const double> numbers, const std::vector<bool>& is_data = {},
                     const Tensor& data = {}) {
  nb::list list;
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    if (i < is_data.size() && is_data[i]) {
      list.append(reshape(slice(data, 0, i, i + 1), {}));
    } else {
      list.append(numbers[i]);
    }
  }
  return list;
}

}  // namespace

Jit::Jit(std::string name) : traces_({}, std::move(name)) {}

Jit::Results Jit::run(Work work, const Function& function) {
  History& history = note(work);
  if (should_compile(history, work.compile)) return run_compiled(history, work, function);
  {
    const ExtraInput data(work.inputs, history.data);
    traces_.observe({history.key, work.inputs, work.integers});
  }
  Results results = function(work.inputs, {work.integers.begin(), work.integers.end()},
                             number_list(work.numbers));
  const nb::gil_scoped_release released;
  evaluate(results.first);
  return results;
}

Jit::History& Jit::note(Work& work) {
  History& history = histories_.insert(std::move(work.structure), {});
  if (history.runs++ == 0) {
    append_bytes(history.key, ++structures_seen_);
    history.first_numbers.assign(work.numbers.begin(), work.numbers.end());
    history.is_data.resize(work.numbers.size());
    if (!work.numbers.empty()) history.data = zeros({work.numbers.size()});
  }
  for (std::size_t i = 0; i < work.numbers.size(); ++i) {
    const bool is_same = std::bit_cast<std::uint64_t>(work.numbers[i]) ==
                         std::bit_cast<std::uint64_t>(history.first_numbers[i]);
    if (is_same || history.is_data[i]) continue;
    history.is_data[i] = true;
    ++history.data_count;
  }
  return history;
}

// The more structures there are, as with a model whose ops depend on its input, the more often one
// must have come back to be worth its kernels.
bool Jit::should_compile(History& history, Compile compile) {
  constexpr std::size_t kStructuresPerReturn = 8;
  constexpr std::int64_t kFrequentRuns = 16;
  if (compile == Compile::AtOnce || history.is_compiled) return true;
  if (compile == Compile::OnReturn) return history.runs > 1;
  if (compile == Compile::WhenFrequent) return history.runs > kFrequentRuns;
  const std::size_t returns =
      (compile == Compile::Expectantly ? 0 : 1) +
      std::min(structures_compiled_, kMostStructures) / kStructuresPerReturn;
  history.is_compiled = std::cmp_greater(history.runs, returns);
  structures_compiled_ += history.is_compiled ? 1 : 0;
  return history.is_compiled;
}

Jit::Results Jit::run_compiled(History& history, const Work& work, const Function& function) {
  const nb::gil_scoped_release released;
  if (history.data_count > 0) {
    const std::vector<float> narrowed(work.numbers.begin(), work.numbers.end());
    history.data =
        Tensor::from_bytes(std::as_bytes(std::span(narrowed)), {narrowed.size()}, DType::Float32);
  }
  std::string variant = suspicions_of(work.inputs);
  append_bytes(variant, history.data_count);
  // The sizes among the results, as formulas.
  const auto sizes = std::make_shared<Shape>();
  const std::ptrdiff_t input_count = std::ssize(work.inputs);
  const auto traced = [&](const Tensors& given, const Shape& integers) {
    const nb::gil_scoped_acquire held;
    const Tensor data = work.numbers.empty() ? Tensor() : given.back();
    Results results = function({given.begin(), given.begin() + input_count}, integers,
                               number_list(work.numbers, history.is_data, data));
    *sizes = std::move(results.second);
    return std::move(results.first);
  };

  const ExtraInput data(work.inputs, history.data);
  const TraceCache::Call call{.key = history.key,
                              .arguments = work.inputs,
                              .integers = work.integers,
                              .variant = variant,
                              .donated = work.donated};
  std::shared_ptr<TraceCache::Entry> entry = traces_.find(call);
  if (!entry) entry = traces_.add(call, traced, sizes);
  Results results{traces_.run(*entry, call, nullptr), {}};
  const Symbols::Scope formulas(entry->sizes.symbols().get());
  results.second = current_shape(*static_cast<const Shape*>(entry->record.get()));
  return results;
}

}  // namespace winesap::python::pytorch
