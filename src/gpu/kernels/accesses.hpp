/// Finds which of a thread's loads or stores are neighbours in memory.
#pragma once

#include <vector>

#include "compiler/ir/group.hpp"
#include "gpu/ir/kernel.hpp"

namespace winesap::gpu::kernels {

/// One element that a thread wants.
struct Wanted {
  compiler::Index index;
  compiler::Mask mask = {};
  /// The value that the access depends on besides, such as a gathered row or a store's condition.
  ir::ValueId depends_on = 0;
};

/// One load or store. For each of its lanes, the places in the list of all who want that element.
using Access = std::vector<std::vector<std::size_t>>;

/// Covers all that is wanted with aligned vectors of at most `widest` lanes.
std::vector<Access> plan_accesses(const std::vector<Wanted>& wanted, int widest);

/// Of two axes, whether memory is more nearly contiguous along the first than along the second,
/// going by the loads behind `roots` that depend on both.
bool prefers_axis(const compiler::Group& group, const std::vector<compiler::ExpressionId>& roots,
                  int axis_id, int other_axis_id);

}  // namespace winesap::gpu::kernels
