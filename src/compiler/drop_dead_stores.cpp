/// Fusion stores every named node. Those whose readers all ended up in the same group need no
/// memory.
#include "compiler/passes.hpp"

namespace winesap::compiler {
namespace {

void drop_unused_expressions(Group& group) {
  std::vector<ExpressionId> roots;
  for (const ExpressionId* root : expression_roots(group)) roots.push_back(*root);
  std::vector<ExpressionId> new_ids(group.expressions.size());
  std::vector<Expression> kept;
  for (const ExpressionId id : reachable_expressions(group, roots)) {
    new_ids[id] = static_cast<ExpressionId>(kept.size());
    kept.push_back(std::move(group.expressions[id]));
    for (ExpressionId& operand : kept.back().operands) operand = new_ids[operand];
  }
  group.expressions = std::move(kept);
  for (ExpressionId* root : expression_roots(group)) *root = new_ids[*root];
}

/// Returns whether any store went. A group that is left with none is emptied.
bool drop_unread_stores(GroupGraph& graph) {
  std::vector<bool> needed(graph.buffers.size());
  for (const BufferId output : graph.outputs) needed[output] = true;
  for (const Group& group : graph.groups) {
    for (const BufferId buffer : loaded_buffers(group)) needed[buffer] = true;
  }
  const auto is_dead = [&](const Store& store) { return !needed[store.buffer]; };
  std::size_t dropped = 0;
  for (Group& group : graph.groups) {
    for (std::vector<Store>* stores : group.store_lists())
      dropped += std::erase_if(*stores, is_dead);
    if (stored_buffers(group).empty()) group = {};
    // `block_rows` stays, so that the product keeps its tiles and rounds as before.
    if (group.anchor == Anchor::Product && group.side_stores.empty()) {
      group.side_sum = SideSum::None;
      group.reductions.clear();
    }
    drop_unused_expressions(group);
  }
  return dropped > 0;
}

}  // namespace

void drop_dead_stores(GroupGraph& graph) {
  while (drop_unread_stores(graph)) {
  }
}

}  // namespace winesap::compiler
