#include "recent_tapes.hpp"

#include <algorithm>

namespace winesap::python::pytorch {
namespace {

/// Two optimizers may take turns.
constexpr std::int64_t kRecentUpdates = 2;
constexpr std::size_t kMostRecentTapes = 16;

}  // namespace

bool RecentTapes::note_return(const Pending& tape) {
  for (auto& [weight, age, outline] : tapes_) {
    if (weight != tape.weight()) continue;
    age = 0;
    return true;
  }
  return false;
}

void RecentTapes::add(const Pending& tape) {
  if (note_return(tape)) return;
  if (tapes_.size() >= kMostRecentTapes) tapes_.pop_back();
  const Selection live = tape.live();
  std::vector<const Record*> records;
  for (std::size_t i = 0; i < live.size(); ++i) {
    if (live[i]) records.push_back(&tape.code().records[i]);
  }
  tapes_.emplace_back(tape.weight(), 0, outline_of(records));
  std::ranges::sort(tapes_, std::greater());
}

void RecentTapes::note_update() {
  for (auto& [weight, age, outline] : tapes_) ++age;
  std::erase_if(tapes_, [](const auto& one) { return std::get<1>(one) > kRecentUpdates; });
}

std::vector<const Outline*> RecentTapes::outlines() const {
  std::vector<const Outline*> all;
  for (const auto& [weight, age, outline] : tapes_) all.push_back(&outline);
  return all;
}

}  // namespace winesap::python::pytorch
