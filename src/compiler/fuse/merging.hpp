/// What the passes that make one group of two have in common. The host takes in the guest.
#pragma once

#include "compiler/passes.hpp"

namespace winesap::compiler {

/// Puts `replacement(id, extent)` in place of each axis in all the group's indices.
void substitute_axes(Group& group, const std::function<Index(int, std::int64_t)>& replacement);

/// The store of `group` to the buffer that `load` reads, or null.
const Store* store_behind(const Group& group, const Expression& load);
/// Whether all that `guest` loads of the host's stores is stored at the same point of the nest.
bool is_at_hand(const Group& host, const Group& guest);
/// Whether the guest can run right after the host, with no group between them.
bool can_run_next(const GroupGraph& graph, int host, int guest);

/// Whether one kernel can afford the expressions, the reductions and the buffers of both.
bool fit_one_kernel(const Group& first, const Group& second);

/// Adds the guest's expressions to the host, with the stored values in place of their loads and
/// its results numbered from `first_result` on. Returns the guest with references into the host.
Group adopt_expressions(Group& host, Group guest, int first_result);
/// Empties the guest, and hands its place in the order to the host.
void retire_guest(GroupGraph& graph, int host, int guest);

}  // namespace winesap::compiler
