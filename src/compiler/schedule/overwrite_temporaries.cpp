#include "compiler/schedule/overwrite_temporaries.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "compiler/fuse/fusion_cost.hpp"

namespace winesap::compiler {
namespace {

/// What several threads evaluate, or one thread after `store` is written.
std::vector<ExpressionId> shared_roots(const Group& group, const std::vector<Store>& list,
                                       const Store& store) {
  std::vector<ExpressionId> roots;
  if (group.anchor == Anchor::Scatter) roots = {group.target, group.update, store.value};
  if (group.anchor == Anchor::Matmul) {
    roots = {group.left, group.right};
    if (group.fallback.left >= 0)
      roots.insert(roots.end(), {group.fallback.left, group.fallback.right});
    for (const Reduction& reduction : group.reductions) roots.push_back(reduction.value);
  }
  if (&list == &group.element_stores) return roots;
  for (const std::vector<Store>* others : group.store_lists()) {
    if (others == &list) continue;
    for (const Store& other : *others) roots.push_back(other.value);
  }
  return roots;
}

/// For each buffer, the group that reads it after all others have finished, or null.
std::vector<const Group*> find_last_readers(const Program& program) {
  std::vector<const Group*> readers(program.buffers.size());
  std::vector<int> stages(program.buffers.size(), -1);
  int stage = 0;
  for (const Launch& launch : program.launches) {
    stage += launch.barrier ? 1 : 0;
    for (const Group& group : launch.groups) {
      for (const BufferId id : loaded_buffers(group))
        readers[id] = std::exchange(stages[id], stage) == stage ? nullptr : &group;
    }
  }
  return readers;
}

/// An output is allocated for the whole run, so whatever lies in it is free.
bool is_worth_sharing(const DeviceCosts& device, const ProgramBuffer& buffer) {
  if (buffer.role == ProgramBuffer::Role::Output) return !is_cached(device, buffer.elements);
  return buffer.role == ProgramBuffer::Role::Temporary &&
         buffer.estimated_bytes() > device.large_bytes;
}

bool can_hold(const ProgramBuffer& buffer, const ProgramBuffer& earlier) {
  return earlier.role == ProgramBuffer::Role::Temporary && earlier.dtype == buffer.dtype &&
         is_same(earlier.elements, buffer.elements);
}

/// The last first.
std::vector<Group*> groups_backwards(Program& program) {
  std::vector<Group*> groups;
  for (Launch& launch : program.launches) {
    for (Group& group : launch.groups) groups.push_back(&group);
  }
  std::ranges::reverse(groups);
  return groups;
}

}  // namespace

bool can_overwrite(const Group& group, BufferId fresh, BufferId old) {
  if (!std::ranges::binary_search(loaded_buffers(group), old)) return true;
  if (group.anchor == Anchor::Native) return false;
  const auto lists = group.store_lists();
  const std::vector<Store>& list = **std::ranges::find_if(lists, [&](const auto* stores) {
    return std::ranges::count(*stores, fresh, &Store::buffer) > 0;
  });
  const auto store = std::ranges::find(list, fresh, &Store::buffer);
  for (const ExpressionId id : reachable_expressions(group, shared_roots(group, list, *store))) {
    if (group.expressions[id].buffer == old) return false;
  }
  if (std::ranges::count(list, fresh, &Store::buffer) > 1) return false;
  return std::all_of(group.expressions.begin(), group.expressions.end(), [&](const Expression& e) {
    return e.buffer != old || (e.operands.empty() && e.index == store->index);
  });
}

void overwrite_temporaries(Program& program, const DeviceCosts& device) {
  const std::vector<ProgramBuffer>& buffers = program.buffers;
  const auto is_wanted = [&](const ProgramBuffer& one) { return is_worth_sharing(device, one); };
  if (std::ranges::none_of(buffers, is_wanted)) return;
  const std::vector<const Group*> last_readers = find_last_readers(program);
  const std::vector<Group*> groups = groups_backwards(program);
  std::vector<BufferId> new_ids(buffers.size());
  std::iota(new_ids.begin(), new_ids.end(), 0);
  for (const Group* group : groups) {
    for (const BufferId fresh : stored_buffers(*group)) {
      if (!is_wanted(buffers[new_ids[fresh]])) continue;
      const std::vector<BufferId> loaded = loaded_buffers(*group);
      const auto old = std::ranges::find_if(loaded, [&](BufferId id) {
        return last_readers[id] == group && new_ids[id] == id &&
               can_hold(buffers[fresh], buffers[id]) && can_overwrite(*group, fresh, id);
      });
      if (old != loaded.end()) new_ids[*old] = new_ids[fresh];
    }
  }
  for (Group* group : groups) rename_buffers(*group, new_ids);
}

// Going backwards, a group that loads what it stores is where an earlier value ends.
Program with_single_stores(Program program) {
  std::vector<ProgramBuffer>& buffers = program.buffers;
  std::vector<BufferId> new_ids(buffers.size());
  std::iota(new_ids.begin(), new_ids.end(), 0);
  for (Group* group : groups_backwards(program)) {
    const std::vector<BufferId> stored = stored_buffers(*group);
    const std::vector<BufferId> loaded = loaded_buffers(*group);
    for (std::vector<Store>* stores : group->store_lists()) {
      for (Store& store : *stores) store.buffer = new_ids[store.buffer];
    }
    for (const BufferId id : stored) {
      if (buffers[id].role == ProgramBuffer::Role::State || !std::ranges::binary_search(loaded, id))
        continue;
      new_ids[id] = static_cast<BufferId>(buffers.size());
      buffers.push_back({.dtype = buffers[id].dtype, .elements = buffers[id].elements});
    }
    for (Expression& load : group->expressions) {
      if (load.kind == Expression::Kind::Load) load.buffer = new_ids[load.buffer];
    }
  }
  return program;
}

}  // namespace winesap::compiler
