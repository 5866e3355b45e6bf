#include "ops/cause_sets.hpp"

#include <algorithm>
#include <utility>

namespace winesap {

CauseSets::CauseSets(std::size_t first_check) {
  while (cause_count_ < first_check) entries_.push_back({cause_count_++});
}

CauseSet CauseSets::add_check() {
  entries_.push_back({cause_count_++, kNoCauses, true});
  return static_cast<CauseSet>(entries_.size() - 1);
}

CauseSet CauseSets::unite(CauseSet a, CauseSet b) {
  if (a > b) std::swap(a, b);
  const Entry& later = entries_[b];
  const bool is_part = later.second != kNoCauses && (later.first == a || later.second == a);
  if (a == kNoCauses || a == b || is_part) return b;
  entries_.push_back({a, b, has_check(a) || has_check(b)});
  return static_cast<CauseSet>(entries_.size() - 1);
}

Causes CauseSets::list(CauseSet set, bool with_inputs) const {
  Causes causes;
  std::vector<bool> seen(set + 1);
  for (std::vector<CauseSet> open{set}; !open.empty();) {
    const CauseSet next = open.back();
    open.pop_back();
    if (next == kNoCauses || seen[next] || !(with_inputs || has_check(next))) continue;
    seen[next] = true;
    const Entry& entry = entries_[next];
    if (entry.second == kNoCauses) {
      causes.push_back(entry.first);
    } else {
      open.insert(open.end(), {entry.first, entry.second});
    }
  }
  std::ranges::sort(causes);
  return causes;
}

}  // namespace winesap
