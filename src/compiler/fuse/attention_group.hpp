/// The lowering of Op::Attention to a group.
#pragma once

#include "compiler/fuse/draft.hpp"

namespace winesap::compiler {

/// Whether one walk gives both nodes.
bool share_a_walk(const Node& first, const Node& second);

/// Makes `group` the walk that gives `node`.
Member start_attention(Lowering& lowering, Group& group, const Node& node);
Member attention_result(Lowering& lowering, const Group& group, const Node& node);

}  // namespace winesap::compiler
