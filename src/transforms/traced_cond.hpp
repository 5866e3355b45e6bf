/// From traced branches to a `cond` node that has a derivative.
#pragma once

#include "graph/regions.hpp"

namespace winesap {

/// The serials of the nodes that were made while branches were traced.
struct SerialRange {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
};

/// Branches as they were traced. They may use any tensor from outside.
struct TracedCond {
  /// A bool scalar.
  Tensor predicate;
  /// If true, and if false.
  std::array<Tensors, 2> results;
  std::vector<SerialRange> inside;
};

Tensors make_cond(const TracedCond& traced);

}  // namespace winesap
