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

}  // namespace winesap::distributed
