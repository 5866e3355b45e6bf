/// The one cost by which groups are merged and values recomputed. Its unit is the time that a
/// device takes to move a byte. Sizes that vary count at the top of their range.
#pragma once

#include <span>

#include "compiler/ir/program.hpp"

namespace winesap::compiler {

/// A smaller tensor stays in the cache, and costs nothing to store, load or compute.
constexpr std::int64_t kCachedElements = 1 << 17;
/// A launch, or a barrier before one: 2 microseconds of a large GPU's memory traffic.
constexpr double kLaunchCost = 6e6;

inline bool is_cached(Size elements) { return elements.estimate() < kCachedElements; }

/// In plain arithmetic operations.
int operation_weight(Op op);

/// Of writing a buffer that is read at once.
double write_cost(const ProgramBuffer& buffer);
/// The same for one that holds its memory while other work runs.
double keep_cost(const ProgramBuffer& buffer);
/// Of a group's loads, of its arithmetic, and of keeping what it stores.
double group_cost(const Group& group, std::span<const ProgramBuffer> buffers);

}  // namespace winesap::compiler
