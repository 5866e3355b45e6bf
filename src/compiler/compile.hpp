/// The compiler's entry: from a graph to a program.
#pragma once

#include <optional>

#include "compiler/ir/program.hpp"
#include "compiler/target.hpp"
#include "winesap/tensor.hpp"

namespace winesap::compiler {

/// The work to compile. The nodes are only read.
struct Computation {
  /// Where the walk from the outputs stops. Each is a Placeholder or a node that has run.
  Tensors inputs;
  Tensors outputs;
  /// For each of the last outputs, the input whose buffer it overwrites.
  std::vector<BufferId> overwritten_inputs;
  /// How many of the first outputs are the statuses of checks. See graph/checks.hpp.
  std::size_t status_count = 0;
};

Program compile(const Computation& computation, const Target& target, bool fuse);

}  // namespace winesap::compiler
