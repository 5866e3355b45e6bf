/// Takes out of a graph what the host must run between programs: loops, branches, and exchanges
/// with other ranks.
#pragma once

#include "runtime/buckets.hpp"
#include "runtime/region_plan.hpp"

namespace winesap {

/// A loop or a `cond`, or else exchanges that do not depend on each other.
struct Cut {
  Tensor node = {};
  LiveParts live = {};
  std::vector<Bucket> buckets = {};
  /// The node's live parameters, with sequences padded, or what each member of each bucket sends.
  Tensors inputs = {};
  /// These stand for the node's live results, padded too, or for the whole buckets.
  Tensors placeholders = {};
};

bool is_cut(const Node& node);

/// Merges equal nodes. The compiler does so within a program, and this does so before the graph is
/// cut, so that a gradient which repeats a part of the forward pass reads it instead.
Tensors share_equal_nodes(const Tensors& outputs);

/// Makes `outputs` depend on placeholders in place of the cuts, and returns those in their order.
std::vector<Cut> take_out_cuts(Tensors& outputs);

}  // namespace winesap
