/// The outlines of the tapes that the last steps have had, as they were before any cut.
#pragma once

#include <tuple>

#include "cuts.hpp"

namespace winesap::python::pytorch {

class RecentTapes {
 public:
  /// For each, the heaviest first: its weight, the updates since it came, and its outline.
  using Saved = std::vector<std::tuple<std::int64_t, std::int64_t, Outline>>;

  RecentTapes() = default;
  explicit RecentTapes(Saved saved) : tapes_(std::move(saved)) {}
  const Saved& save() const { return tapes_; }

  /// Whether one has the tape's weight. That is all that a usual step pays for.
  bool note_return(const Pending& tape);
  void add(const Pending& tape);
  void note_update();
  /// They hold until the next `add` or `note_update`.
  std::vector<const Outline*> outlines() const;

 private:
  Saved tapes_;
};

}  // namespace winesap::python::pytorch
