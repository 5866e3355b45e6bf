/// All that the generated functions use.
#pragma once

#include <mutex>

#include "adapters.hpp"
#include "arguments.hpp"
#include "callbacks.hpp"
#include "custom_modules.hpp"
#include "generated/enums.hpp"
#include "graph/node.hpp"
#include "results.hpp"
#include "scope_stack.hpp"

namespace winesap::c {

/// Guards what C++ leaves to its caller, such as a module's names. A trace holds the graph lock
/// while it calls back, so a second lock could deadlock with it.
class GraphLock {
  std::scoped_lock<std::recursive_mutex> lock_{graph_mutex()};
};

}  // namespace winesap::c
