#include "graph/guards.hpp"

#include <algorithm>
#include <atomic>

namespace winesap {
namespace {

std::atomic<std::uint64_t> changes = 0;
thread_local Guards* recording_guards = nullptr;

}  // namespace

void note_change() { ++changes; }

void Guards::record(const std::function<void()>& trace) {
  Guards* const outer = std::exchange(recording_guards, this);
  try {
    trace();
  } catch (...) {
    recording_guards = outer;
    throw;
  }
  recording_guards = outer;
  for (Guard& guard : guards_) {
    if (!guard.expected) guard.expected = guard.read();
  }
  std::erase_if(guards_, [](const Guard& guard) { return !guard.expected; });
  fields_.clear();
  locals_.clear();
}

Guards* Guards::recording() { return recording_guards; }

void Guards::add(const void* owner, const void* field, Read read) {
  if (!fields_.emplace(owner, field).second) return;
  const std::optional<std::int64_t> seen = locals_.contains(owner) ? std::nullopt : read();
  guards_.push_back({std::move(read), seen});
}

bool Guards::hold() {
  const std::uint64_t now = changes;
  if (checked_at_ != now) {
    held_ = std::ranges::all_of(guards_,
                                [](const Guard& guard) { return guard.read() == guard.expected; });
    checked_at_ = now;
  }
  return held_;
}

void Guards::repeat_effects() const {
  for (const std::function<void()>& effect : effects_) effect();
}

}  // namespace winesap
