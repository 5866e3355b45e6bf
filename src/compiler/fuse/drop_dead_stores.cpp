/// Fusion stores every materialized value. Those whose consumers all ended up in the same group
/// need no memory.
#include <numeric>

#include "compiler/passes.hpp"

namespace winesap::compiler {

void keep_only_stores(Group& group, const std::function<bool(BufferId)>& is_needed) {
  for (std::vector<Store>* stores : group.store_lists())
    std::erase_if(*stores, [&](const Store& store) { return !is_needed(store.buffer); });
  if (!has_stores(group)) group = {};
  // `block_rows` stays, so that the matmul keeps its tiles and rounds as before.
  if (group.anchor == Anchor::Matmul && group.reduction_stores.empty()) {
    group.epilogue_reduction = EpilogueReduction::None;
    group.reductions.clear();
  }
  drop_unused_expressions(group);
}

void drop_dead_stores(GroupGraph& graph) {
  std::vector<int> uses(graph.buffers.size());
  std::vector<GroupId> producers(graph.buffers.size(), -1);
  for (const BufferId output : graph.outputs) ++uses[output];
  for (GroupId id = 0; id < std::ssize(graph.groups); ++id) {
    for (const BufferId buffer : loaded_buffers(graph.groups[id])) ++uses[buffer];
    for (const BufferId buffer : stored_buffers(graph.groups[id])) producers[buffer] = id;
  }
  std::vector<GroupId> open(graph.groups.size());
  std::iota(open.begin(), open.end(), 0);
  while (!open.empty()) {
    Group& group = graph.groups[open.back()];
    open.pop_back();
    const std::vector<BufferId> loaded_before = loaded_buffers(group);
    keep_only_stores(group, [&](BufferId buffer) { return uses[buffer] > 0; });
    for (const BufferId buffer : loaded_buffers(group)) ++uses[buffer];
    for (const BufferId buffer : loaded_before) {
      if (--uses[buffer] == 0 && producers[buffer] >= 0) open.push_back(producers[buffer]);
    }
  }
}

}  // namespace winesap::compiler
