/// Groups that sweep the same memory in the same way become one, so that it is read once. One may
/// need the other, if only at the same points. The sums in a norm's gradient are the common case.
#include <algorithm>
#include <map>
#include <utility>

#include "compiler/fuse/merging.hpp"

namespace winesap::compiler {
namespace {

/// Smaller groups find their input in the cache, and share a launch anyway.
constexpr std::int64_t kSweepPoints = 1 << 17;

bool is_sweep(const Group& group) {
  return (group.anchor == Anchor::Map || group.anchor == Anchor::Reduce) &&
         point_count(group) >= kSweepPoints;
}

bool shares_a_sweep(const GroupGraph& graph, const Group& first, const Group& second) {
  return std::any_of(
      first.expressions.begin(), first.expressions.end(), [&](const Expression& load) {
        return load.kind == Expression::Kind::Load && load.operands.empty() &&
               graph.buffers[load.buffer].elements * 2 > point_count(first) &&
               std::find(second.expressions.begin(), second.expressions.end(), load) !=
                   second.expressions.end();
      });
}

bool fit_together(const Group& first, const Group& second) {
  return first.anchor == second.anchor && first.rows == second.rows &&
         first.columns == second.columns && fit_one_kernel(first, second);
}

bool can_follow(const GroupGraph& graph, int host, int guest) {
  return is_at_hand(graph.groups[host], graph.groups[guest]) && can_run_next(graph, host, guest);
}

void merge_groups(GroupGraph& graph, int host, int guest) {
  Group& both = graph.groups[host];
  const Group added =
      adopt_expressions(both, graph.groups[guest], static_cast<int>(both.reductions.size()));
  const auto append = [](auto& list, const auto& more) {
    list.insert(list.end(), more.begin(), more.end());
  };
  append(both.reductions, added.reductions);
  append(both.stores, added.stores);
  append(both.element_stores, added.element_stores);
  retire_guest(graph, host, guest);
}

}  // namespace

void merge_siblings(GroupGraph& graph) {
  std::map<std::int64_t, std::vector<int>> hosts_by_size;
  for (int guest = 0; guest < std::ssize(graph.groups); ++guest) {
    const Group& group = graph.groups[guest];
    if (!is_sweep(group)) continue;
    std::vector<int>& hosts = hosts_by_size[point_count(group)];
    hosts.push_back(guest);
    for (auto host = hosts.begin(); host + 1 != hosts.end(); ++host) {
      const Group& other = graph.groups[*host];
      if (!shares_a_sweep(graph, group, other) || !fit_together(other, group)) continue;
      if (can_follow(graph, *host, guest)) {
        merge_groups(graph, *host, guest);
      } else if (can_follow(graph, guest, *host)) {
        merge_groups(graph, guest, std::exchange(*host, guest));
      } else {
        continue;
      }
      hosts.pop_back();
      break;
    }
  }
}

}  // namespace winesap::compiler
