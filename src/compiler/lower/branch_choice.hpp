/// The choice between running one branch of a `cond`, and computing both and selecting.
#pragma once

#include "compiler/target.hpp"
#include "graph/regions.hpp"

namespace winesap::compiler {

/// Whether skipping a branch is expected to save more than the host loses by reading the predicate.
/// The branches are lowered already.
bool is_worth_branching(const Cond& cond, const Tensor& predicate, const Target& target);

}  // namespace winesap::compiler
