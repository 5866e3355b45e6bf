/// Puts groups into stages. The groups of a stage are independent, so only its first launch needs a
/// barrier, and the number of stages is the length of the longest chain.
#include <algorithm>
#include <map>

#include "compiler/passes.hpp"
#include "winesap/error.hpp"

namespace winesap::compiler {
namespace {

/// Beyond this a group takes long enough that its own launch costs nothing to speak of.
constexpr std::int64_t kSmallGroupPoints = 1 << 20;
constexpr std::size_t kMaxLaunchBuffers = 64;
constexpr std::size_t kMaxLaunchExpressions = 640;
/// Each reduction needs some group-shared memory of its own.
constexpr std::size_t kMaxLaunchGroups = 16;

bool is_small(const Group& group) {
  return (group.anchor == Anchor::Map || group.anchor == Anchor::Reduce) &&
         point_count(group) <= kSmallGroupPoints;
}

/// Whether running the group adds to the memory in use, even if it is its inputs' last reader.
bool grows_memory(const GroupGraph& graph, const Group& group) {
  const auto temporary_bytes = [&](const std::vector<BufferId>& ids) {
    std::uint64_t total = 0;
    for (const BufferId id : ids) {
      if (graph.buffers[id].role == ProgramBuffer::Role::Temporary)
        total += graph.buffers[id].size_bytes();
    }
    return total;
  };
  constexpr std::uint64_t kWorthWaitingBytes = 1 << 20;
  return temporary_bytes(stored_buffers(group)) >
         temporary_bytes(loaded_buffers(group)) + kWorthWaitingBytes;
}

bool is_tiny(const Group& group) {
  constexpr std::int64_t kTinyGroupPoints = 1 << 12;
  return is_small(group) && point_count(group) <= kTinyGroupPoints;
}

/// Whether the group would hold up a launch of tiny ones.
bool is_slow(const Group& group) {
  return !is_tiny(group) || std::ranges::any_of(group.expressions, [](const Expression& value) {
    return value.kind == Expression::Kind::Apply && value.op >= Op::Exp && value.op <= Op::Erf;
  });
}

/// A launch of quick groups takes the GPU no time, but the host has to record it. So they wait for
/// the next launch of tiny groups, if all can. The updates of a step's counters join its loss this
/// way.
void defer_quick_groups(const GroupGraph& graph, const std::vector<std::vector<int>>& successors,
                        std::vector<int>& stages) {
  std::map<int, std::vector<int>> small_groups;
  for (int id = 0; id < std::ssize(stages); ++id) {
    const Group& group = graph.groups[id];
    if (is_small(group) && !stored_buffers(group).empty()) small_groups[stages[id]].push_back(id);
  }
  std::vector<int> earlier;
  for (auto& [stage, ids] : small_groups) {
    if (!std::ranges::all_of(ids, [&](int id) { return is_tiny(graph.groups[id]); })) continue;
    const auto is_later = [&, now = stage](int after) { return stages[after] > now; };
    const auto can_wait = [&](int id) {
      return !is_slow(graph.groups[id]) && std::ranges::all_of(successors[id], is_later);
    };
    if (earlier.size() + ids.size() <= kMaxLaunchGroups && std::ranges::all_of(earlier, can_wait)) {
      for (const int id : earlier) stages[ids.emplace_back(id)] = stage;
    }
    earlier = std::move(ids);
  }
}

/// The earliest stage of each group, except that one which grows memory waits until it is needed.
/// Otherwise every dropout mask would hold memory from the start.
std::vector<int> assign_stages(const GroupGraph& graph) {
  const std::size_t count = graph.groups.size();
  std::vector<std::vector<int>> successors(count);
  std::vector<std::size_t> waiting(count);
  std::vector<int> order;
  for (std::size_t id = 0; id < count; ++id) {
    for (const int before : graph.predecessors[id])
      successors[before].push_back(static_cast<int>(id));
    waiting[id] = graph.predecessors[id].size();
    if (waiting[id] == 0) order.push_back(static_cast<int>(id));
  }
  std::vector<int> stages(count);
  for (std::size_t next = 0; next < order.size(); ++next) {
    for (const int after : successors[order[next]]) {
      stages[after] = std::max(stages[after], stages[order[next]] + 1);
      if (--waiting[after] == 0) order.push_back(after);
    }
  }
  if (order.size() != count) throw InternalError("the fused groups form a cycle");

  std::ranges::reverse(order);
  for (const int id : order) {
    if (successors[id].empty() || !grows_memory(graph, graph.groups[id])) continue;
    int needed_at = stages[successors[id][0]];
    for (const int after : successors[id]) needed_at = std::min(needed_at, stages[after]);
    stages[id] = needed_at - 1;
  }
  defer_quick_groups(graph, successors, stages);
  return stages;
}

bool has_room(const Launch& launch, const Group& group, const Target& target) {
  std::size_t expressions = 0;
  std::size_t reductions = 0;
  std::set<BufferId> buffers;
  const auto count = [&](const Group& member) {
    reductions += member.anchor == Anchor::Reduce ? 1 : 0;
    expressions += member.expressions.size();
    for (const BufferId buffer : loaded_buffers(member)) buffers.insert(buffer);
    for (const BufferId buffer : stored_buffers(member)) buffers.insert(buffer);
  };
  count(group);
  for (const Group& member : launch.groups) count(member);
  return launch.groups.size() < kMaxLaunchGroups && expressions <= kMaxLaunchExpressions &&
         buffers.size() <= kMaxLaunchBuffers && reductions <= target.most_shared_reductions;
}

/// How long one thread of the group is busy, as far as it matters for their order.
std::int64_t thread_length(const Group& group) {
  if (group.anchor == Anchor::Native) return group.inner * group.native.cost_per_point;
  return group.anchor == Anchor::Matmul ? group.inner.estimate() : 0;
}

// A GPU starts launches in order. With the longest threads first, the short ones fill in at the
// end.
void launch_stage(std::vector<Group>& groups, const Target& target, bool share_launches,
                  std::vector<Launch>& launches) {
  std::ranges::stable_sort(groups, std::greater(), thread_length);
  std::stable_partition(groups.begin(), groups.end(), is_small);
  bool first = true;
  for (Group& group : groups) {
    if (first || !share_launches || !is_small(group) || !has_room(launches.back(), group, target)) {
      launches.push_back({{}, first});
    }
    launches.back().groups.push_back(std::move(group));
    first = false;
  }
}

}  // namespace

Program schedule(GroupGraph graph, const Target& target, bool share_launches) {
  const std::vector<int> stage_of = assign_stages(graph);
  std::vector<std::vector<Group>> stages(graph.groups.size());
  for (std::size_t id = 0; id < graph.groups.size(); ++id) {
    Group& group = graph.groups[id];
    if (!stored_buffers(group).empty()) stages[stage_of[id]].push_back(std::move(group));
  }
  Program program;
  program.buffers = std::move(graph.buffers);
  program.outputs = std::move(graph.outputs);
  for (std::vector<Group>& stage : stages)
    launch_stage(stage, target, share_launches, program.launches);
  return program;
}

}  // namespace winesap::compiler
