#include "cuts.hpp"

#include <algorithm>

namespace winesap::python::pytorch {
namespace {

constexpr std::int64_t kMostSlightWorkWeight = 64;
constexpr int kMostMatchings = 32;

std::uint32_t short_fingerprint(const Record& record) {
  return record.instruction ? std::uint32_t(record.instruction->traits().fingerprint) : 0;
}

bool is_forward(const Record& record) {
  return record.instruction && record.backward_pass == kNoBackwardPass;
}

bool is_slight(const Pending& tape, const Record& record) {
  if (record.instruction->traits().is_exact) return true;
  for (std::uint32_t slot = record.results.begin; slot < record.results.end; ++slot) {
    if (tape.value(Slot(slot)).elements > 1) return false;
  }
  return true;
}

bool holds_dependencies(const Pending& tape, const Selection& part, const Record& record) {
  return std::ranges::all_of(tape.code().operands_of(record),
                             [&](Slot slot) { return slot < 0 || part[tape.value(slot).record]; });
}

/// For each slot, the index of the last record that reads it.
std::vector<std::size_t> last_uses(const Code& code) {
  std::vector<std::size_t> uses(code.slot_count());
  for (std::size_t i = 0; i < code.records.size(); ++i) {
    for (const Slot slot : code.operands_of(code.records[i])) {
      if (slot >= 0) uses[slot] = i;
    }
  }
  return uses;
}

/// The live records that are left when `outline` is matched from the end with none that is
/// `barred`, or nothing if it is no subsequence.
std::optional<Selection> unmatched(const Pending& tape, Selection extra, const Selection& barred,
                                   const Outline& outline) {
  const std::vector<Record>& records = tape.code().records;
  auto expected = outline.rbegin();
  for (std::size_t i = records.size(); i-- > 0 && expected != outline.rend();) {
    if (!extra[i] || barred[i] || short_fingerprint(records[i]) != *expected) continue;
    extra[i] = false;
    ++expected;
  }
  if (expected != outline.rend()) return std::nullopt;
  return extra;
}

/// The live records beyond `outline`, or nothing if no match leaves records that can run first.
std::optional<Selection> beyond(const Pending& tape, const Selection& live,
                                const Outline& outline) {
  const std::vector<Record>& records = tape.code().records;
  Selection barred(records.size());
  for (int attempt = 0; attempt < kMostMatchings; ++attempt) {
    std::optional<Selection> extra = unmatched(tape, live, barred, outline);
    if (!extra) break;
    const auto can_run_first = [&](std::size_t i) {
      return is_forward(records[i]) && holds_dependencies(tape, *extra, records[i]);
    };
    std::size_t stuck = 0;
    while (stuck < records.size() && (!(*extra)[stuck] || can_run_first(stuck))) ++stuck;
    if (stuck == records.size()) return extra;
    // A later op of its kind may be the new one, and have taken its place.
    const auto is_rival = [&](std::size_t i) {
      return live[i] && !(*extra)[i] &&
             short_fingerprint(records[i]) == short_fingerprint(records[stuck]);
    };
    std::size_t rival = stuck;
    while (rival < records.size() && !is_rival(rival)) ++rival;
    if (rival == records.size()) break;
    barred[rival] = true;
  }
  return std::nullopt;
}

Selection unless_none(Selection part) {
  return std::ranges::find(part, true) == part.end() ? Selection() : std::move(part);
}

}  // namespace

Outline outline_of(std::span<const Record* const> records) {
  Outline outline;
  for (const Record* record : records) outline.push_back(short_fingerprint(*record));
  return outline;
}

Selection slight_work_for(const Pending& tape, Slot slot) {
  Selection part(tape.code().records.size());
  std::int64_t weight = 0;
  for (Slots wanted{slot}; !wanted.empty();) {
    const Slot next = wanted.back();
    wanted.pop_back();
    if (next < 0 || part[tape.value(next).record]) continue;
    const Record& record = tape.code().records[tape.value(next).record];
    weight += record.instruction->weight;
    if (weight > kMostSlightWorkWeight || !is_slight(tape, record)) return {};
    part[tape.value(next).record] = true;
    std::ranges::copy(tape.code().operands_of(record), std::back_inserter(wanted));
  }
  return part;
}

Selection leftovers(const Pending& tape, std::optional<Slot> read) {
  const Code& code = tape.code();
  const std::vector<std::size_t> uses = last_uses(code);
  // Whether a slot is a later value of an input. A fill is not: it costs nothing where it is used.
  std::vector<bool> is_stored(uses.size());
  const std::size_t limit = read ? tape.value(*read).record : code.records.size();
  std::size_t reach = 0;
  std::size_t end = 0;
  bool is_seen = false;
  for (std::size_t i = 0; i < limit && is_forward(code.records[i]) && reach < limit; ++i) {
    const Record& record = code.records[i];
    const std::vector<std::size_t>& targets = record.instruction->targets;
    for (std::uint32_t slot = record.results.begin; slot < record.results.end; ++slot) {
      if (const std::size_t from_end = record.results.end - slot; from_end <= targets.size()) {
        const Slot old = code.operands_of(record)[targets[targets.size() - from_end]];
        is_stored[slot] = (old < 0 || is_stored[old]) && !record.instruction->traits().fills;
      }
      if (!is_stored[slot]) reach = std::max(reach, uses[slot]);
      is_seen = is_seen || !tape.value(Slot(slot)).cell.expired();
    }
    if (reach <= i && is_seen) end = i + 1;
  }
  if (end == 0) return {};
  Selection part(end, true);
  part.resize(code.records.size());
  return part;
}

Selection first_time_work(const Pending& tape, std::span<const Outline* const> known) {
  const Selection live = tape.live();
  for (const Outline* outline : known) {
    if (std::optional<Selection> extra = beyond(tape, live, *outline))
      return unless_none(std::move(*extra));
  }
  return {};
}

}  // namespace winesap::python::pytorch
