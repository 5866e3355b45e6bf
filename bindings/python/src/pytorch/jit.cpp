#include "jit.hpp"

#include <algorithm>
#include <bit>

#include "graph/node.hpp"
#include "support/hash.hpp"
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

std::string name_constants(const std::vector<std::uint64_t>& numbers,
                           const std::vector<bool>& is_data) {
  std::string bytes;
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    bytes += is_data[i] ? 'd' : 'c';
    if (!is_data[i]) append_bytes(bytes, numbers[i]);
  }
  return content_name(bytes);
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

Jit::Results run_uncompiled(const Jit::Work& work, const Jit::Function& function) {
  Jit::Results results = function(work.inputs, {work.integers.begin(), work.integers.end()},
                                  number_list(work.numbers));
  const nb::gil_scoped_release released;
  evaluate(results.first);
  return results;
}

}  // namespace

Jit::Jit(std::string name) : traces_({}, std::move(name)) {}

Jit::Results Jit::run(Work work, const Function& function) {
  const Structure& structure = structure_of(work);
  if (work.is_one_off && !histories_.contains(structure.identity.name))
    return run_uncompiled(work, function);
  History& history = note(structure.identity, work);
  if (should_compile(history, work.compile))
    return run_compiled(structure, history, work, function);
  {
    const ExtraInput data(work.inputs, history.data);
    traces_.observe({history.key, work.inputs, work.integers});
  }
  return run_uncompiled(work, function);
}

const Jit::Structure& Jit::structure_of(Work& work) {
  if (const Structure* known = structures_.find(work.structure)) return *known;
  Identity identity = work.identify ? work.identify() : Identity{content_name(work.structure)};
  return structures_.insert(std::move(work.structure), {std::move(identity), ++calls_});
}

// A resumed process cannot tell its setup from work that the run does a second time, so both start
// afresh. Work that has come in a later step of any process is no setup.
void Jit::restart_if_setup(History& history, Phase phase) {
  const bool was_loaded = std::exchange(history.is_loaded, false);
  const Phase last = history.setup_phase.value_or(Phase::Later);
  if (last == Phase::Later) return;
  const bool is_first_return = last == Phase::FirstStep && phase != Phase::FirstStep;
  if (is_first_return || (was_loaded && phase == Phase::FirstResumedStep))
    history = {.restarts = history.restarts + 1};
  history.setup_phase = phase;
}

Jit::History& Jit::note(const Identity& identity, const Work& work) {
  const bool is_new = !histories_.contains(identity.name);
  const bool is_setup = is_new && work.phase == Phase::FirstStep && work.may_be_setup();
  if (is_new) make_room();
  History& history = histories_[identity.name];
  if (is_setup) history.setup_phase = Phase::FirstStep;
  restart_if_setup(history, work.phase);
  const std::span<const double> numbers = work.numbers;
  const std::size_t count = numbers.size();
  if (history.runs == 0 || history.first_numbers.size() != count ||
      history.is_data.size() != count) {
    history = {.is_data = std::vector<bool>(count),
               .outline = identity.outline,
               .setup_phase = history.setup_phase,
               .restarts = history.restarts};
    for (const double number : numbers)
      history.first_numbers.push_back(std::bit_cast<std::uint64_t>(number));
  }
  if (history.key.empty()) history.key = identity.name + '/' + std::to_string(history.restarts);
  ++history.runs;
  history.last_use = ++calls_;
  if (count > 0 && !history.data.defined()) history.data = zeros({count});
  for (std::size_t i = 0; i < count; ++i) {
    if (std::bit_cast<std::uint64_t>(numbers[i]) == history.first_numbers[i] || history.is_data[i])
      continue;
    history.is_data[i] = true;
    history.constants.clear();
  }
  return history;
}

void Jit::make_room() {
  while (histories_.size() >= kMostStructures) {
    histories_.erase(std::ranges::min_element(
        histories_, {}, [](const auto& named) { return named.second.last_use; }));
  }
}

std::vector<const std::pair<const std::string, Jit::History>*> Jit::by_last_use() const {
  std::vector<const std::pair<const std::string, History>*> all;
  for (const auto& named : histories_) all.push_back(&named);
  std::ranges::sort(all, {}, [](const auto* named) { return named->second.last_use; });
  return all;
}

std::vector<const std::vector<std::uint32_t>*> Jit::outlines() const {
  std::vector<const std::vector<std::uint32_t>*> found;
  for (const auto* named : by_last_use()) {
    if (!named->second.outline.empty()) found.push_back(&named->second.outline);
  }
  std::ranges::reverse(found);
  return found;
}

Jit::Saved Jit::save() const {
  std::vector<SavedHistory> all;
  for (const auto* named : by_last_use()) {
    const History& one = named->second;
    const auto phase = one.setup_phase ? std::optional(int(*one.setup_phase)) : std::nullopt;
    all.emplace_back(named->first, one.runs, one.is_compiled, one.first_numbers, one.is_data,
                     one.outline, phase, one.restarts);
  }
  const std::vector<std::uint8_t> sizes = traces_.save_history().to_vector<std::uint8_t>();
  return {std::move(all), structures_compiled_, std::string(sizes.begin(), sizes.end())};
}

void Jit::load(const Saved& saved) {
  const auto& [all, compiled_count, sizes] = saved;
  const DeviceScope host(Device("cpu"));
  traces_.merge_history(
      Tensor::from_bytes(std::as_bytes(std::span(sizes)), {sizes.size()}, DType::UInt8));
  structures_compiled_ = compiled_count;
  for (const auto& [name, runs, is_compiled, first_numbers, is_data, outline, phase, restarts] :
       all) {
    if (!histories_.contains(name)) make_room();
    const auto setup_phase = phase ? std::optional(Phase(*phase)) : std::nullopt;
    histories_[name] = {runs,     is_compiled, first_numbers, is_data, outline,
                        ++calls_, setup_phase, restarts,      true};
  }
}

// The more structures there are, as with a model whose ops depend on its input, the more often one
// must have come back to be worth its kernels.
bool Jit::should_compile(History& history, Compile compile) {
  constexpr std::size_t kStructuresPerReturn = 8;
  constexpr std::int64_t kFrequentRuns = 16;
  if (compile == Compile::AtOnce || history.is_compiled) return true;
  // Setup goes by its own runs alone, as all else differs in a resumed process.
  if (history.setup_phase) {
    const bool is_slight = compile == Compile::OnReturn || compile == Compile::WhenFrequent;
    compile = is_slight ? Compile::WhenFrequent : Compile::OnReturn;
  }
  if (compile == Compile::OnReturn) return history.runs > 1;
  if (compile == Compile::WhenFrequent) return history.runs > kFrequentRuns;
  const std::size_t returns =
      (compile == Compile::Expectantly ? 0 : 1) +
      std::min(structures_compiled_, kMostStructures) / kStructuresPerReturn;
  history.is_compiled = std::cmp_greater(history.runs, returns);
  structures_compiled_ += history.is_compiled ? 1 : 0;
  return history.is_compiled;
}

Jit::Results Jit::run_compiled(const Structure& structure, History& history, const Work& work,
                               const Function& function) {
  const nb::gil_scoped_release released;
  if (std::ranges::find(history.is_data, true) != history.is_data.end()) {
    const std::vector<float> narrowed(work.numbers.begin(), work.numbers.end());
    history.data =
        Tensor::from_bytes(std::as_bytes(std::span(narrowed)), {narrowed.size()}, DType::Float32);
  }
  if (history.constants.empty())
    history.constants = name_constants(history.first_numbers, history.is_data);
  std::string variant = suspicions_of(work.inputs) + history.constants;
  append_bytes(variant, structure.serial);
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
                              .donated = work.donated,
                              .widens_sizes = work.widens_sizes,
                              .early = work.early};
  std::shared_ptr<TraceCache::Entry> entry = traces_.find(call);
  if (!entry) entry = traces_.add(call, traced, sizes);
  Results results{traces_.run(*entry, call, nullptr), {}};
  const Symbols::Scope formulas(entry->sizes.symbols().get());
  results.second = current_shape(*static_cast<const Shape*>(entry->record.get()));
  return results;
}

}  // namespace winesap::python::pytorch
