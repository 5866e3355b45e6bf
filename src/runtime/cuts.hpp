/// Takes out of a graph what the compiler does not know: loops, and exchanges with other ranks.
#pragma once

#include "runtime/buckets.hpp"
#include "runtime/loop_plan.hpp"

namespace winesap {

/// A loop, or else exchanges that do not depend on each other.
struct Cut {
  Tensor loop = {};
  LiveParts live = {};
  std::vector<Bucket> buckets = {};
  /// The loop's live parameters, padded as LoopPlan wants them, or what each member of each bucket
  /// sends.
  Tensors inputs = {};
  /// These stand for the loop's live results, padded too, or for the whole buckets.
  Tensors placeholders = {};
};

bool is_cut(const Node& node);
bool only_renames(const Node& node);

/// Makes `outputs` depend on placeholders in place of the cuts, and returns those in their order.
std::vector<Cut> take_out_cuts(Tensors& outputs);

}  // namespace winesap
