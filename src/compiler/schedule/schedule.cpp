/// Puts groups into stages. The groups of a stage are independent, so only its first launch needs a
/// barrier, and the number of stages is the length of the longest chain.
#include <algorithm>
#include <climits>
#include <map>
#include <tuple>
#include <utility>

#include "compiler/fuse/fusion_cost.hpp"
#include "compiler/passes.hpp"
#include "graph/shape.hpp"

namespace winesap::compiler {
namespace {

/// Each reduction needs some group-shared memory of its own.
int most_launch_groups(const DeviceCosts& device) { return 2 * device.kernel.reductions; }

bool is_small(const DeviceCosts& device, const Group& group) {
  return (group.anchor == Anchor::Map || group.anchor == Anchor::Reduce) &&
         point_count(group).estimate() <= device.small_group_points;
}

/// Whether running the group adds to the memory in use, even if it is its inputs' last reader.
bool grows_memory(const GroupGraph& graph, const DeviceCosts& device, const Group& group) {
  const auto temporary_bytes = [&](const std::vector<BufferId>& ids) {
    std::uint64_t total = 0;
    for (const BufferId id : ids) {
      if (graph.buffers[id].role == ProgramBuffer::Role::Temporary)
        total += graph.buffers[id].estimated_bytes();
    }
    return total;
  };
  return temporary_bytes(stored_buffers(group)) >
         temporary_bytes(loaded_buffers(group)) + device.worth_waiting_bytes;
}

bool is_tiny(const DeviceCosts& device, const Group& group) {
  return is_small(device, group) && point_count(group).estimate() <= device.tiny_group_points;
}

/// Whether the group would hold up a launch of tiny ones.
bool is_slow(const DeviceCosts& device, const Group& group) {
  return !is_tiny(device, group) ||
         std::ranges::any_of(group.expressions, [](const Expression& value) {
           return value.kind == Expression::Kind::Apply && value.op >= Op::Exp &&
                  value.op <= Op::Erf;
         });
}

/// A launch of quick groups takes the GPU no time, but the host has to record it. So they wait for
/// the next launch of tiny groups, if all can. The updates of a step's counters join its loss this
/// way. No result waits for long, since the host may be waiting to read it.
void defer_quick_groups(const GroupGraph& graph, const DeviceCosts& device,
                        std::vector<int>& stages) {
  std::map<int, std::vector<int>> small_groups;
  for (int id = 0; id < std::ssize(stages); ++id) {
    const Group& group = graph.groups[id];
    if (is_small(device, group) && has_stores(group)) small_groups[stages[id]].push_back(id);
  }
  constexpr int kLongestResultWait = 32;
  const std::vector<int> ready = stages;
  const auto is_result = [&](BufferId id) {
    return graph.buffers[id].role == ProgramBuffer::Role::Output;
  };
  std::vector<int> earlier;
  for (auto& [stage, ids] : small_groups) {
    if (!std::ranges::all_of(ids, [&](int id) { return is_tiny(device, graph.groups[id]); }))
      continue;
    const auto is_later = [&, now = stage](int after) { return stages[after] > now; };
    const auto can_wait = [&, now = stage](int id) {
      if (now - ready[id] > kLongestResultWait &&
          std::ranges::any_of(stored_buffers(graph.groups[id]), is_result)) {
        return false;
      }
      return !is_slow(device, graph.groups[id]) &&
             std::ranges::all_of(graph.dependencies.successors(id), is_later);
    };
    if (std::ssize(earlier) + std::ssize(ids) <= most_launch_groups(device) &&
        std::ranges::all_of(earlier, can_wait)) {
      for (const int id : earlier) stages[ids.emplace_back(id)] = stage;
    }
    earlier = std::move(ids);
  }
}

/// A group that nothing waits for stays where it is.
int latest_stage(const Dependencies& dependencies, const std::vector<int>& stages, GroupId id) {
  int needed_at = INT_MAX;
  for (const GroupId after : dependencies.successors(id))
    needed_at = std::min(needed_at, stages[after]);
  return needed_at == INT_MAX ? stages[id] : needed_at - 1;
}

/// Where many small groups hold no memory to speak of and are needed only much later, they wait
/// until then and share their launches. So the norms of all gradients take a few launches, which
/// repeat, and not one of another make at every stage. `backwards` has each group before its
/// predecessors.
void gather_small_results(const GroupGraph& graph, const DeviceCosts& device,
                          const std::vector<GroupId>& backwards, std::vector<int>& stages) {
  constexpr int kLeastSlack = 4;
  // The host may be waiting for a result.
  const auto can_wait = [&](BufferId id) {
    const ProgramBuffer& buffer = graph.buffers[id];
    return is_cached(device, buffer.elements) && buffer.role != ProgramBuffer::Role::Output;
  };
  std::vector<int> later = stages;
  int moved = 0;
  for (const GroupId id : backwards) {
    const Group& group = graph.groups[id];
    const int latest = latest_stage(graph.dependencies, later, id);
    if (latest < later[id] + kLeastSlack || !is_small(device, group) || !has_stores(group) ||
        !std::ranges::all_of(joined(loaded_buffers(group), stored_buffers(group)), can_wait)) {
      continue;
    }
    later[id] = latest;
    ++moved;
  }
  std::set<int> destinations;
  for (const GroupId id : backwards) {
    if (later[id] != stages[id]) destinations.insert(later[id]);
  }
  if (moved > (std::ssize(destinations) + most_launch_groups(device)) * 2)
    stages = std::move(later);
}

/// A reduction over long columns, such as a norm's gradients of its scale and shift, has few
/// threads and takes longer than the sweeps beside it. If nothing waits for it and matmuls come
/// next, it runs unnoticed beside those.
void hide_behind_matmuls(const GroupGraph& graph, const DeviceCosts& device,
                         std::vector<int>& stages) {
  std::vector<bool> has_matmul(stages.size() + 1);
  for (GroupId id = 0; id < std::ssize(stages); ++id) {
    if (graph.groups[id].anchor == Anchor::Matmul) has_matmul[stages[id]] = true;
  }
  for (GroupId id = 0; id < std::ssize(stages); ++id) {
    const Group& group = graph.groups[id];
    if (group.anchor == Anchor::Reduce && !is_small(device, group) &&
        group.element_stores.empty() && !has_matmul[stages[id]] && has_matmul[stages[id] + 1] &&
        latest_stage(graph.dependencies, stages, id) > stages[id]) {
      ++stages[id];
    }
  }
}

/// The earliest stage of each group, except that one which grows memory waits until it is needed.
/// Otherwise every dropout mask would hold memory from the start.
std::vector<int> assign_stages(const GroupGraph& graph, const DeviceCosts& device) {
  const Dependencies& dependencies = graph.dependencies;
  std::vector<GroupId> order = dependencies.order();
  std::vector<int> stages = dependencies.depths();
  std::ranges::reverse(order);
  for (const GroupId id : order) {
    if (grows_memory(graph, device, graph.groups[id]))
      stages[id] = latest_stage(dependencies, stages, id);
  }
  gather_small_results(graph, device, order, stages);
  hide_behind_matmuls(graph, device, stages);
  defer_quick_groups(graph, device, stages);
  return stages;
}

/// What the groups of a shared launch take of its kernel.
struct LaunchUsage {
  std::size_t groups = 0;
  std::size_t expressions = 0;
  std::size_t reductions = 0;
  std::set<BufferId> buffers;

  void add(const Group& group) {
    ++groups;
    expressions += group.expressions.size();
    reductions += group.anchor == Anchor::Reduce ? 1 : 0;
    for (const auto& ids : {loaded_buffers(group), stored_buffers(group)})
      buffers.insert(ids.begin(), ids.end());
  }

  /// A thread runs only one group of a launch, so together they may exceed the limits of one.
  bool fits(const Target& target) const {
    const KernelLimits& limits = target.costs.kernel;
    return std::cmp_less_equal(groups, most_launch_groups(target.costs)) &&
           std::cmp_less_equal(expressions, limits.expressions * 5 / 2) &&
           std::cmp_less_equal(buffers.size(), 2 * limits.buffers) &&
           reductions <= target.most_shared_reductions;
  }
};

/// How long one thread of the group is busy, as far as it matters for their order.
std::int64_t thread_length(const Group& group) {
  if (group.anchor == Anchor::Native) return group.inner.estimate() * group.native.cost_per_point;
  return group.anchor == Anchor::Matmul ? group.inner.estimate() : 0;
}

// A GPU starts launches in order. With the longest threads first, the short ones fill in at the
// end.
void launch_stage(std::vector<Group>& groups, const Target& target, bool share_launches,
                  std::vector<Launch>& launches) {
  std::ranges::stable_sort(groups, std::greater(), thread_length);
  const auto large = std::stable_partition(groups.begin(), groups.end(), [&](const Group& group) {
    return is_small(target.costs, group);
  });
  // Among many, like groups go together, so that their launches share a kernel.
  if (large - groups.begin() > most_launch_groups(target.costs)) {
    std::ranges::stable_sort(groups.begin(), large, std::greater(), [](const Group& group) {
      return std::tuple(point_count(group).estimate(), group.anchor, group.expressions.size());
    });
  }
  LaunchUsage usage;
  for (Group& group : groups) {
    const bool is_first = &group == groups.data();
    const bool may_share = share_launches && is_small(target.costs, group);
    if (may_share) usage.add(group);
    if (is_first || !may_share || !usage.fits(target)) {
      launches.push_back({{}, is_first});
      usage = {};
      if (may_share) usage.add(group);
    }
    launches.back().groups.push_back(std::move(group));
  }
}

}  // namespace

Program schedule(GroupGraph graph, const Target& target, bool share_launches) {
  const std::vector<int> stage_of = assign_stages(graph, target.costs);
  std::vector<std::vector<Group>> stages(graph.groups.size());
  for (std::size_t id = 0; id < graph.groups.size(); ++id) {
    Group& group = graph.groups[id];
    if (has_stores(group)) stages[stage_of[id]].push_back(std::move(group));
  }
  Program program;
  program.buffers = std::move(graph.buffers);
  program.outputs = std::move(graph.outputs);
  for (std::vector<Group>& stage : stages)
    launch_stage(stage, target, share_launches, program.launches);
  return program;
}

}  // namespace winesap::compiler
