/// Donation. The group that computes a variable's new value writes it over the old one, and waits
/// for the old value's other readers. Where it cannot, the new value is copied over at the end.
#include <algorithm>
#include <numeric>
#include <utility>

#include "compiler/passes.hpp"
#include "graph/scalar.hpp"

namespace winesap::compiler {
namespace {

const Store* find_store(const std::vector<Store>& stores, BufferId buffer) {
  const auto found = std::find_if(stores.begin(), stores.end(),
                                  [&](const Store& store) { return store.buffer == buffer; });
  return found == stores.end() ? nullptr : &*found;
}

/// Whether `group` can store `fresh` over `old` without spoiling its own loads.
bool can_overwrite(const Group& group, BufferId fresh, BufferId old) {
  if (group.anchor == Anchor::Attention)
    return !std::ranges::binary_search(loaded_buffers(group), old);
  const Store* store = find_store(group.stores, fresh);
  // What several threads load must not change while the group runs.
  std::vector<ExpressionId> shared_roots;
  if (group.anchor == Anchor::Product) shared_roots = {group.left, group.right};
  if (group.anchor == Anchor::Scatter) shared_roots = {group.target, group.update, store->value};
  if (store != nullptr) {
    for (const Store& element : group.element_stores) shared_roots.push_back(element.value);
  } else {
    store = find_store(group.element_stores, fresh);
  }
  for (const ExpressionId id : reachable_expressions(group, shared_roots)) {
    if (group.expressions[id].buffer == old) return false;
  }
  return std::all_of(group.expressions.begin(), group.expressions.end(), [&](const Expression& e) {
    return e.buffer != old || (e.operands.empty() && e.index == store->index);
  });
}

Group copy_group(const ProgramBuffer& buffer, BufferId source, BufferId destination) {
  Group copy;
  copy.rows = buffer.elements;
  copy.expressions.push_back({.kind = Expression::Kind::Load,
                              .dtype = compute_type(buffer.dtype),
                              .index = copy.axis(kRow),
                              .buffer = source});
  copy.stores.push_back({destination, copy.axis(kRow), 0});
  return copy;
}

}  // namespace

void update_in_place(GroupGraph& graph, const std::vector<BufferId>& overwritten_inputs) {
  std::vector<std::set<int>> readers(graph.buffers.size());
  std::vector<int> writers(graph.buffers.size(), -1);
  for (int id = 0; id < std::ssize(graph.groups); ++id) {
    for (const BufferId buffer : loaded_buffers(graph.groups[id])) readers[buffer].insert(id);
    for (const BufferId buffer : stored_buffers(graph.groups[id])) writers[buffer] = id;
  }

  std::vector<BufferId> new_ids(graph.buffers.size());
  std::iota(new_ids.begin(), new_ids.end(), 0);
  auto output = graph.outputs.end() - std::ssize(overwritten_inputs);
  for (const BufferId old : overwritten_inputs) {
    const BufferId fresh = std::exchange(*output++, old);
    graph.buffers[old].role = ProgramBuffer::Role::State;
    graph.buffers[fresh].role = ProgramBuffer::Role::Temporary;
    const int writer = writers[fresh];
    if (writer < 0) continue;  // The variable has no elements.
    std::set<int>& others = readers[old];
    others.erase(writer);
    if (can_overwrite(graph.groups[writer], fresh, old) && !graph.any_needs(others, writer)) {
      graph.predecessors[writer].insert(others.begin(), others.end());
      new_ids[fresh] = old;
    } else {
      others.insert(writer);
      graph.groups.push_back(copy_group(graph.buffers[old], fresh, old));
      graph.predecessors.push_back(others);
    }
  }
  for (Group& group : graph.groups) rename_buffers(group, new_ids);
}

}  // namespace winesap::compiler
