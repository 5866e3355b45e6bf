/// Walks over the graph. They are loops, so the depth of a graph is never a danger.
#pragma once

#include <functional>

#include "graph/node.hpp"

namespace winesap {

/// Every tensor behind `roots`, once, with inputs before their users. The inputs of a node for
/// which `is_leaf` holds are not followed. Graphs of equal structure give equal orders.
Tensors topological_order(const Tensors& roots, const std::function<bool(const Node&)>& is_leaf);

/// The same, down to the nodes that have run.
Tensors pending_order(const Tensors& roots);

}  // namespace winesap
