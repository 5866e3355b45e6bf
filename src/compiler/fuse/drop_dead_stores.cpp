/// Fusion stores every named node. Those whose readers all ended up in the same group need no
/// memory.
#include "compiler/passes.hpp"

namespace winesap::compiler {
namespace {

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
    // `block_rows` stays, so that the matmul keeps its tiles and rounds as before.
    if (group.anchor == Anchor::Matmul && group.reduction_stores.empty()) {
      group.epilogue_reduction = EpilogueReduction::None;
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
