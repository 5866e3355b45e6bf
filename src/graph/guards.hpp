/// What a trace assumed about state that is no tensor, such as a module's mode.
///
/// Code that reads such state calls `guard`, and code that changes it calls `note_change`. A trace
/// is replayed only while its guards hold. They are checked again only after some change, so a call
/// costs the same however many there are.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <unordered_set>
#include <utility>
#include <vector>

namespace winesap {

void note_change();

class Guards {
 public:
  /// Gives nothing once the owner of the state is gone, and the guard then fails.
  using Read = std::function<std::optional<std::int64_t>()>;

  /// Calls `trace`, and collects what it guards on this thread.
  void record(const std::function<void()>& trace);
  /// Null unless this thread is within `record`.
  static Guards* recording();

  /// Only the first value of each field counts, as later ones are the trace's own doing.
  void add(const void* owner, const void* field, Read read);
  /// An owner that the trace made has no earlier state, so it is guarded as the trace leaves it.
  void add_local(const void* owner) { locals_.insert(owner); }
  /// A change that the function makes, and that each replay must make too.
  void add_effect(std::function<void()> effect) { effects_.push_back(std::move(effect)); }

  bool hold();
  void repeat_effects() const;

 private:
  struct Guard {
    Read read;
    std::optional<std::int64_t> expected;
  };

  std::vector<Guard> guards_;
  std::vector<std::function<void()>> effects_;
  std::set<std::pair<const void*, const void*>> fields_;
  std::unordered_set<const void*> locals_;
  std::optional<std::uint64_t> checked_at_;
  bool held_ = false;
};

/// Makes the trace in progress, if any, valid only while the field keeps its present value.
template <class Owner, class Field>
void guard(const std::shared_ptr<Owner>& owner, Field Owner::* field) {
  Guards* const guards = Guards::recording();
  if (guards == nullptr) return;
  guards->add(owner.get(), &((*owner).*field), [weak = std::weak_ptr(owner), field] {
    const std::shared_ptr<Owner> alive = weak.lock();
    return alive ? std::optional<std::int64_t>((*alive).*field) : std::nullopt;
  });
}

/// Sets a guarded field. Under `compile`, each replay sets it too.
template <class Owner, class Field>
void set_guarded(const std::shared_ptr<Owner>& owner, Field Owner::* field, Field value) {
  if (Guards* const guards = Guards::recording()) {
    guard(owner, field);
    guards->add_effect([weak = std::weak_ptr(owner), field, value] {
      if (const std::shared_ptr<Owner> alive = weak.lock()) set_guarded(alive, field, value);
    });
  }
  if (std::exchange((*owner).*field, value) != value) note_change();
}

/// For a constructor of something with guarded fields.
inline void note_local(const void* owner) {
  if (Guards* const guards = Guards::recording()) guards->add_local(owner);
}

}  // namespace winesap
