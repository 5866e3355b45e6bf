/// Finds the parts of a tape that run apart from the rest. A cut may change how results round, so
/// each follows from the records alone, and never from timing.
///
/// Each part holds all that it depends on. An empty selection means that there is no such part.
#pragma once

#include "pending.hpp"

namespace winesap::python::pytorch {

/// The fingerprints of a tape's live records, shortened.
using Outline = std::vector<std::uint32_t>;
Outline outline_of(std::span<const Record* const> records);

/// The few records that a slot depends on, if each is exact or makes only scalars, as in a
/// library's check of a mask.
Selection slight_work_for(const Pending& tape, Slot slot);

/// What a loop does after one step and before the next, such as averaging weights or summing
/// losses. That is the longest start of the tape from which only stored tensors reach the rest. It
/// ends before any backward pass or update, and before the record of `read`.
Selection leftovers(const Pending& tape, std::optional<Slot> read);

/// The work that a tape has beyond the first of `known` that it contains. The first step of a
/// process has such work, which fills caches or prepares data.
Selection first_time_work(const Pending& tape, std::span<const Outline* const> known);

}  // namespace winesap::python::pytorch
