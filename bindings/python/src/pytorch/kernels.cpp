#include "kernels.hpp"

#include <algorithm>

namespace winesap::python::pytorch {
namespace {

constexpr std::size_t kMostStructures = 4096;
constexpr std::size_t kMostRules = 512;

/// That of the innermost call that this thread watches.
thread_local Witness* open_witness = nullptr;

bool is_same_result(const nb::object& a, const nb::object& b) {
  if (!nb::isinstance<ResultForm>(a) || !nb::isinstance<ResultForm>(b)) {
    return a.type().is(b.type()) && a.equal(b);
  }
  const auto& one = nb::cast<const ResultForm&>(a);
  const auto& other = nb::cast<const ResultForm&>(b);
  return one.order == other.order && one.element.dtype.is(other.element.dtype);
}

bool is_same_outcome(const Instruction& a, const Instruction& b) {
  return a.targets == b.targets && std::ranges::equal(a.results, b.results, is_same_result);
}

}  // namespace

std::optional<Witness> Witness::watch(const Tape& tape, const std::function<void()>& call) {
  Witness witness;
  const std::uint64_t recorded = tape.recorded();
  struct Scope {
    Witness* outer;
    ~Scope() { open_witness = outer; }
  } const scope{std::exchange(open_witness, &witness)};
  call();
  if (!witness.instruction || tape.recorded() != recorded + 1) return std::nullopt;
  return witness;
}

Kernel::Kernel(Tape& tape, Signature signature, nb::object prepare, nb::object infer)
    : tape_(tape),
      signature_(std::move(signature)),
      prepare_(std::move(prepare)),
      infer_(std::move(infer)) {}

nb::object Kernel::call(const nb::tuple& positional, const nb::dict& named) {
  tape_.cut_if_long();
  nb::object detour;
  std::vector<nb::handle> excerpts;
  {
    const Exclusive lock;
    forget_if_due();
    const Arguments arguments(signature_, constants_, positional, named);
    if (arguments.can_be_recorded()) {
      auto found = find(arguments);
      if (!found.first) {
        learn(arguments, positional, named);
        found = find(arguments);
      }
      const auto& [rule, sizes] = found;
      if (rule->instruction) return record(rule->instruction, arguments, *sizes);
      detour = rule->detour;
    } else {
      excerpts = arguments.excerpts();
    }
  }
  if (detour) return run_python(detour, positional, named);
  const nb::object changed = run_python(prepare_, positional, named, excerpts);
  if (!nb::isinstance<nb::tuple>(changed)) return run_python(changed, positional, named);
  return call(nb::tuple(changed[0]), nb::cast<nb::dict>(changed[1]));
}

/// `sizes` has the lengths of each result, or its value if it is a size.
nb::object Kernel::record(const std::shared_ptr<const Instruction>& instruction,
                          const Arguments& arguments, const Integers& sizes) {
  std::vector<nb::object> results = instruction->results;
  std::vector<std::shared_ptr<Cell>> fresh;
  auto size = sizes.begin();
  for (nb::object& result : results) {
    if (const ResultForm* form = nullptr; !result.is_none() && nb::try_cast(result, form)) {
      const auto end = size + std::ssize(form->order);
      fresh.push_back(
          make_cell(Packing{{std::exchange(size, end), end}, form->order}, form->element));
      result.reset();
    } else if (result.ptr() == reinterpret_cast<PyObject*>(&PyLong_Type)) {
      result = nb::int_(*size++);
    }
  }
  std::vector<Access> accesses;
  accesses.reserve(arguments.tensors.size());
  for (const TensorArgument& one : arguments.tensors) {
    accesses.push_back({one.cell, one.view.covers()});
  }
  tape_.record(instruction, {accesses, arguments.integers, arguments.numbers}, fresh);

  if (Witness* const witness = open_witness) {
    *witness = {instruction, {}, {}, arguments.integers, arguments.numbers, fresh};
    for (const TensorArgument& one : arguments.tensors) witness->tensors.push_back(one.identity);
    for (const Access& one : accesses) witness->covers.push_back(one.covers);
  }
  if (instruction->returns_first) return nb::borrow(arguments.tensors.front().tensor);
  auto cell = fresh.begin();
  for (nb::object& result : results) {
    if (!result.is_valid()) result = tensor_for(std::move(*cell++));
  }
  return instruction->container.is_none() ? results.front() : instruction->container(results);
}

std::pair<std::shared_ptr<Kernel::Rule>, const Integers*> Kernel::find(const Arguments& arguments) {
  const auto known = known_.find(arguments.structure);
  if (known == known_.end()) return {};
  std::vector<std::shared_ptr<Rule>>& rules = known->second.rules;
  for (auto rule = rules.begin(); rule != rules.end(); ++rule) {
    if (const Integers* sizes = (*rule)->shapes.apply(arguments.sizes)) {
      std::rotate(rules.begin(), rule, rule + 1);
      return {rules.front(), sizes};
    }
  }
  return {};
}

// A first call is inferred for its very sizes. Those that have changed since then become symbols.
void Kernel::learn(const Arguments& arguments, const nb::tuple& positional, const nb::dict& named) {
  Rules known{arguments.sizes, std::vector<bool>(arguments.sizes.size()), {}};
  if (const auto found = known_.find(arguments.structure); found != known_.end()) {
    known = found->second;
  }
  for (std::size_t i = 0; i < arguments.sizes.size(); ++i) {
    if (arguments.sizes[i] != known.first_sizes[i]) known.vary[i] = true;
  }
  nb::list views;
  for (const TensorArgument& one : arguments.tensors) views.append(View(one.view));
  nb::object outcome;
  ShapeRule shapes(arguments.sizes, known.vary, [&](const Shape& sizes) {
    const nb::object inferred =
        run_python(infer_, positional, named, arguments.leaves, views, sizes);
    outcome = inferred[0];
    return nb::cast<Shape>(inferred[1]);
  });

  auto rule = std::make_shared<Rule>(Rule{std::move(shapes), nullptr, {}});
  if (nb::isinstance<Instruction>(outcome)) {
    auto fresh = nb::cast<Instruction>(outcome);
    // Tapes must not differ by which rule has served a call.
    const auto twin = std::ranges::find_if(known.rules, [&](const auto& other) {
      return other->instruction && is_same_outcome(*other->instruction, fresh);
    });
    static std::int64_t last_id = 0;
    fresh.id = ++last_id;
    rule->instruction = twin != known.rules.end() ? (*twin)->instruction
                                                  : std::make_shared<Instruction>(std::move(fresh));
  } else {
    rule->detour = outcome;
  }
  if (known.rules.size() == kMostRules) known.rules.pop_back();
  known.rules.insert(known.rules.begin(), std::move(rule));
  known_[arguments.structure] = std::move(known);
}

void Kernel::forget_if_due() {
  if (generation_ == tape_.generation() && known_.size() <= kMostStructures) return;
  generation_ = tape_.generation();
  known_.clear();
  constants_.clear();
}

}  // namespace winesap::python::pytorch
