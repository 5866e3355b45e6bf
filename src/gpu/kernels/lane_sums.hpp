/// Combines the partial results that the threads of a threadgroup hold.
#pragma once

#include "gpu/kernels/writer.hpp"

namespace winesap::gpu::kernels {

/// The threads that work on one result: `count` of them, whose ids lie `stride` apart. Both are
/// powers of two.
struct Team {
  std::uint32_t count = 1;
  std::uint32_t stride = 1;
};

/// Gives every thread its team's combination of each of `partials`, in an order that never
/// changes. All threads of the threadgroup must reach it.
Values combine_in_team(Writer& writer, const Team& team, Op combine, Values partials);

/// The sum over the threads that shuffles by each of `lanes` reach.
Value sum_over_lanes(Value partial, std::span<const std::uint32_t> lanes);

}  // namespace winesap::gpu::kernels
