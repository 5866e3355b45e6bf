/// From a traced body to a loop node that has a derivative.
#pragma once

#include "graph/regions.hpp"

namespace winesap {

/// A body as it was traced. Beside its placeholders it may use any other tensor.
struct TracedLoop {
  /// A placeholder for each carry, and one for a row of each sequence.
  Tensors carries;
  Tensors rows;
  /// The next carries, then a row of each stacked result.
  Tensors results;
  Iterations iterations;
};

/// The last carries, then the stacked results. Whatever the body computes from no placeholder of
/// its own is computed once, before the loop.
Tensors make_loop(const TracedLoop& traced, const Tensors& initial, const Tensors& sequences);

/// A placeholder for one row of `sequence`.
Tensor make_row_placeholder(const Tensor& sequence);

}  // namespace winesap
