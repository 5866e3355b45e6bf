/// A loop's body holds no checks. Their statuses are carried, and checked once at the end.
#pragma once

#include "graph/regions.hpp"

namespace winesap {

/// As `make_loop_node`. All outputs are lost if a check fails in any iteration.
Tensors make_checked_loop(Loop loop, Tensors inputs);

}  // namespace winesap
