/// Fusion stores every named node. Those whose readers all ended up in the same group need no
/// memory.
#include "compiler/passes.hpp"

namespace winesap::compiler {
namespace {

/// Calls `visit` on each reference that the anchor and the stores have to an expression.
template <class Visit>
void for_each_root(Group& group, const Visit& visit) {
  for (Store& store : group.stores) visit(store.value);
  for (Store& store : group.element_stores) visit(store.value);
  for (Reduction& reduction : group.reductions) visit(reduction.value);
  for (ExpressionId* id : {&group.left, &group.right, &group.target, &group.update}) {
    if (*id >= 0) visit(*id);
  }
}

void drop_unused_expressions(Group& group) {
  std::vector<ExpressionId> roots;
  for_each_root(group, [&](ExpressionId id) { roots.push_back(id); });
  std::vector<ExpressionId> new_ids(group.expressions.size());
  std::vector<Expression> kept;
  for (const ExpressionId id : reachable_expressions(group, roots)) {
    new_ids[id] = static_cast<ExpressionId>(kept.size());
    kept.push_back(std::move(group.expressions[id]));
    for (ExpressionId& operand : kept.back().operands) operand = new_ids[operand];
  }
  group.expressions = std::move(kept);
  for_each_root(group, [&](ExpressionId& id) { id = new_ids[id]; });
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
    dropped += std::erase_if(group.stores, is_dead) + std::erase_if(group.element_stores, is_dead);
    if (group.stores.empty() && group.element_stores.empty()) group = {};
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
