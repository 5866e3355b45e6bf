/// A loop's body holds no checks. Their statuses are carried, and checked once after the last turn.
#pragma once

#include "graph/loop.hpp"

namespace winesap {

/// As `make_loop_results`. All results are lost if a check fails in any turn.
Tensors make_checked_loop_results(Loop loop, Tensors inputs);

}  // namespace winesap
