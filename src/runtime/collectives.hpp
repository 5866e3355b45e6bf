/// What the library itself needs of the collectives, beside winesap/distributed.hpp.
#pragma once

#include "winesap/distributed.hpp"

namespace winesap::distributed {

/// While one lives, this thread builds the graph of one process that has the whole batch. It is
/// rank 0 of 1, so a collective gives its input back.
class WholeBatchScope {
 public:
  WholeBatchScope();
  ~WholeBatchScope();
  WholeBatchScope(const WholeBatchScope&) = delete;
  WholeBatchScope& operator=(const WholeBatchScope&) = delete;

  static bool is_active();
};

/// For a front end whose ranks each build a graph of their own around one exchange. The tensors
/// leave in their order, in the same buckets whatever the graph is, and whether it is compiled.
/// Outside `compile`, the caller must evaluate all the results together, or none.
///
/// If a tensor is lost to a bad index on one rank, the sums are lost on all.
Tensors sum_in_order(const Tensors& tensors);
Tensors broadcast_in_order(const Tensors& tensors, int root);

}  // namespace winesap::distributed
