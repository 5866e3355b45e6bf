/// The two ways in which a materialized value gets into a group.
#pragma once

#include <functional>

#include "compiler/device_costs.hpp"
#include "compiler/fuse/draft.hpp"

namespace winesap::compiler {

/// A new group, whose loop nest is that of `node`.
Draft start_group(const Node& node, const NodeBuffers& buffers);

/// Adds `node` to the draft if each point of its nest can compute one element of `node` from what
/// the group has at that point, the group still fits a kernel, and the index of the store
/// `is_acceptable`. Returns whether it did.
bool join_group(Draft& draft, const Node& node, const NodeBuffers& buffers,
                const KernelLimits& limits, const std::function<bool(const Index&)>& is_acceptable);

/// Adds another result of the native kernel that `draft` calls. See `is_same_call`.
void join_native(Draft& draft, const Node& node, const NodeBuffers& buffers);

}  // namespace winesap::compiler
