/// Turns the Op::Kernel nodes of one call into a group.
#pragma once

#include "compiler/fuse/draft.hpp"

namespace winesap::compiler {

/// Whether the nodes are results of the same kernel on the same operands.
bool is_same_call(const Node& first, const Node& second);

/// Makes `group` the call that gives `node`.
Member start_native(Lowering& lowering, Group& group, const Node& node);
/// Another result of that call.
Member native_result(Lowering& lowering, const Node& node);

}  // namespace winesap::compiler
