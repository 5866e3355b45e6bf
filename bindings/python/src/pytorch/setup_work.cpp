#include "setup_work.hpp"

#include <algorithm>

namespace winesap::python::pytorch {
namespace {

constexpr std::int64_t kLeastDataElements = 8;
constexpr std::size_t kMostDataSets = 32;

/// A flag for each slot that a record fills.
using SlotFlags = std::vector<bool>;

bool is_weight(const Pending& tape, Slot slot, const Weights& weights) {
  return weights.contains(tape.cell_of(slot).get());
}

/// Such as a batch norm's statistics and its count, which a checkpoint has.
bool updates_state(const Pending& tape, const Record& record, Slot slot) {
  const std::vector<std::size_t>& targets = record.instruction->targets;
  const std::size_t from_end = record.results.end - slot;
  if (from_end > targets.size()) return false;
  const bool has_new_results = record.results.end - record.results.begin > targets.size();
  return tape.code().operands_of(record)[targets[targets.size() - from_end]] < 0 &&
         (has_new_results || record.instruction->traits().is_exact);
}

struct WeightFreeWork {
  Selection records;
  /// The results that the program holds.
  Slots kept;
  /// The index of the first record that computes something new from a weight.
  std::size_t forward_start = 0;
};

WeightFreeWork weight_free_work(const Pending& tape, const Weights& weights) {
  const std::vector<Record>& records = tape.code().records;
  WeightFreeWork work{Selection(records.size()), {}, records.size()};
  const auto is_free = [&](Slot slot) {
    return !is_weight(tape, slot, weights) && (slot < 0 || work.records[tape.value(slot).record]);
  };
  for (std::size_t i = 0; i < records.size() && records[i].instruction; ++i) {
    const Record& record = records[i];
    work.records[i] = record.backward_pass == kNoBackwardPass &&
                      std::ranges::all_of(tape.code().operands_of(record), is_free);
    if (!work.records[i] && record.instruction->targets.empty())
      work.forward_start = std::min(work.forward_start, i);
    for (auto slot = Slot(record.results.begin); slot < Slot(record.results.end); ++slot) {
      if (is_free(slot) && tape.is_kept(slot) && !updates_state(tape, record, slot))
        work.kept.push_back(slot);
    }
  }
  return work;
}

/// Which results of weight-free work reach the rest with no slice or gather on the way.
SlotFlags read_whole(const Pending& tape, const Selection& is_free) {
  const Code& code = tape.code();
  SlotFlags is_whole(code.slot_count());
  for (std::size_t i = code.records.size(); i-- > 0;) {
    const Record& record = code.records[i];
    bool passes_on = !is_free[i];
    for (std::uint32_t slot = record.results.begin; slot < record.results.end; ++slot)
      passes_on = passes_on || is_whole[slot];
    if (!passes_on || !record.instruction) continue;
    const std::span<const Slot> operands = code.operands_of(record);
    for (std::size_t index = 0; index < operands.size(); ++index) {
      const Slot slot = operands[index];
      if (slot < 0 || is_whole[slot] || !is_free[tape.value(slot).record]) continue;
      is_whole[slot] =
          nb::cast<bool>(run_python(record.instruction->call.attr("reads_all"), index));
    }
  }
  return is_whole;
}

/// The records that have a property, or that depend on one that has.
template <class Property>
Selection with_dependents(const Pending& tape, const Selection& among, const Property& has) {
  Selection found(among.size());
  const auto is_found = [&](Slot slot) { return slot >= 0 && found[tape.value(slot).record]; };
  for (std::size_t i = 0; i < among.size(); ++i) {
    const Record& record = tape.code().records[i];
    found[i] =
        among[i] && (has(record) || std::ranges::any_of(tape.code().operands_of(record), is_found));
  }
  return found;
}

}  // namespace

bool touches_weights(const Pending& tape, const Selection& part, const Weights& weights) {
  const auto is_one = [&](Slot slot) { return is_weight(tape, slot, weights); };
  for (std::size_t i = 0; i < part.size(); ++i) {
    if (part[i] && std::ranges::any_of(tape.code().operands_of(tape.code().records[i]), is_one))
      return true;
  }
  return false;
}

bool is_inexact_setup(const Pending& tape, const LiveCode& part, const Weights& weights) {
  const auto is_one = [&](Slot slot) { return is_weight(tape, slot, weights); };
  const auto is_free = [&](const Record* x) {
    return x->instruction && std::ranges::none_of(tape.code().operands_of(*x), is_one);
  };
  const auto rounds = [](const Record* x) { return !x->instruction->traits().is_exact; };
  return !weights.empty() && !part.has_backward && std::ranges::all_of(part.records, is_free) &&
         std::ranges::any_of(part.records, rounds);
}

Selection lasting_work(const Pending& tape, const Weights& weights) {
  WeightFreeWork work = weight_free_work(tape, weights);
  if (work.kept.empty()) return {};
  const SlotFlags is_whole = read_whole(tape, work.records);
  // A data set that is made on this tape is an input of the next.
  const auto is_data = [&](Slot slot) {
    return slot < 0 || (tape.is_kept(slot) && !is_whole[slot]);
  };
  const Selection is_drawn =
      with_dependents(tape, work.records, [](const Record& x) { return x.instruction->draws; });
  const Selection is_from_data = with_dependents(tape, work.records, [&](const Record& x) {
    return std::ranges::any_of(tape.code().operands_of(x), is_data);
  });
  std::erase_if(work.kept, [&](Slot slot) {
    const std::size_t i = tape.value(slot).record;
    return is_whole[slot] && (is_drawn[i] || (is_from_data[i] && i < work.forward_start));
  });
  return work.kept.empty() ? Selection() : tape.code().needed_for(work.kept, false);
}

void add_data_sizes(const Pending& tape, const Weights& weights, Integers& sizes) {
  const WeightFreeWork work = weight_free_work(tape, weights);
  if (work.forward_start == work.records.size()) return;
  const SlotFlags is_whole = read_whole(tape, work.records);
  for (const Slot slot : work.kept) {
    const std::int64_t size = tape.value(slot).elements;
    const bool is_new = size >= kLeastDataElements && std::ranges::count(sizes, size) == 0;
    if (!is_whole[slot] && is_new && sizes.size() < kMostDataSets) sizes.push_back(size);
  }
}

Slots inexact_setup_values(const Pending& tape, const Weights& weights) {
  WeightFreeWork work = weight_free_work(tape, weights);
  const Selection is_inexact = with_dependents(
      tape, work.records, [](const Record& x) { return !x.instruction->traits().is_exact; });
  std::erase_if(work.kept, [&](Slot slot) { return !is_inexact[tape.value(slot).record]; });
  return std::move(work.kept);
}

}  // namespace winesap::python::pytorch
