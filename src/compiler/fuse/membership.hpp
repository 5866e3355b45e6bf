/// The two ways in which a named node gets into a group.
#pragma once

#include <optional>

#include "compiler/fuse/draft.hpp"

namespace winesap::compiler {

/// A new group, whose loop nest is that of `node`.
Draft start_group(const Node& node, const NodeBuffers& buffers);

/// `draft` with `node` added, if each point of its nest can compute one element of `node` from what
/// the group has at that point.
std::optional<Draft> join_group(const Draft& draft, const Node& node, const NodeBuffers& buffers);

/// Adds another result of the native kernel that `draft` calls. See `is_same_call`.
void join_native(Draft& draft, const Node& node, const NodeBuffers& buffers);

}  // namespace winesap::compiler
