/// The first pass that knows the device. It runs after autodiff.
#pragma once

#include "compiler/target.hpp"
#include "graph/composite.hpp"

namespace winesap::compiler {

/// Replaces each composite by a native kernel or by primitives, each custom derivative by its
/// results, and each `cond` that is too cheap for a branch by a selection, inside regions too.
/// Loops and the other `cond`s stay, for the runtime. Nodes that have run are left as they are.
Tensors lower_graph(const Tensors& outputs, const Target& target);

/// What the composite runs as if it is not given to a native kernel. It may hold other composites.
Tensors decompose_for(const Composite& composite, const Tensors& inputs, const Target& target);

}  // namespace winesap::compiler
