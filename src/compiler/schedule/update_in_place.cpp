/// Donation. The group that computes a variable's new value writes it over the old one, and waits
/// for the old value's other readers. Where it cannot, the new value is copied over at the end.
#include <numeric>
#include <span>
#include <utility>

#include "compiler/passes.hpp"
#include "compiler/schedule/overwrite_temporaries.hpp"
#include "graph/scalar.hpp"

namespace winesap::compiler {
namespace {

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

void update_in_place(GroupGraph& graph, const Computation& computation) {
  const std::vector<BufferId>& overwritten_inputs = computation.overwritten_inputs;
  if (overwritten_inputs.empty()) return;
  std::vector<GroupSet> readers(graph.buffers.size());
  std::vector<GroupId> writers(graph.buffers.size(), -1);
  for (GroupId id = 0; id < std::ssize(graph.groups); ++id) {
    for (const BufferId buffer : loaded_buffers(graph.groups[id])) readers[buffer].insert(id);
    for (const BufferId buffer : stored_buffers(graph.groups[id])) writers[buffer] = id;
  }
  // The group of a check takes in the guarded updates of a step's counters. Waiting for their
  // readers would cost it a launch of its own.
  GroupSet checks;
  for (const BufferId status : std::span(graph.outputs).first(computation.status_count))
    checks.insert(writers[status]);

  std::vector<BufferId> new_ids(graph.buffers.size());
  std::iota(new_ids.begin(), new_ids.end(), 0);
  auto output = graph.outputs.end() - std::ssize(overwritten_inputs);
  for (const BufferId old : overwritten_inputs) {
    const BufferId fresh = std::exchange(*output++, old);
    graph.buffers[old].role = ProgramBuffer::Role::State;
    graph.buffers[fresh].role = ProgramBuffer::Role::Temporary;
    const GroupId writer = writers[fresh];
    if (writer < 0) continue;  // The variable has no elements.
    GroupSet& others = readers[old];
    others.erase(writer);
    const bool can_wait = others.empty() || (!checks.contains(writer) &&
                                             !graph.dependencies.may_precede(writer, others));
    if (can_wait && can_overwrite(graph.groups[writer], fresh, old)) {
      for (const GroupId reader : others) graph.dependencies.add_edge(reader, writer);
      new_ids[fresh] = old;
    } else {
      others.insert(writer);
      graph.add(copy_group(graph.buffers[old], fresh, old), others);
    }
  }
  for (Group& group : graph.groups) rename_buffers(group, new_ids);
}

}  // namespace winesap::compiler
