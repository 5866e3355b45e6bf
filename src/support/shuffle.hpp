/// Seeded permutations. `std::shuffle` would give another order with each standard library.
#pragma once

#include <cstdint>
#include <vector>

namespace winesap {

/// The numbers below `count` in random order. Each `stream` of a seed is independent.
std::vector<std::int32_t> shuffled_indices(std::int64_t count, std::uint64_t seed,
                                           std::uint64_t stream);

}  // namespace winesap
