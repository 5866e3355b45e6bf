/// Groups that sweep the same memory in the same way become one, so that it is read once. One may
/// need the other, if only at the same points. The sums in a norm's gradient are the common case.
#include <algorithm>
#include <map>
#include <utility>

#include "compiler/passes.hpp"

namespace winesap::compiler {
namespace {

/// Smaller groups find their input in the cache, and share a launch anyway.
constexpr std::int64_t kSweepPoints = 1 << 17;
constexpr std::size_t kMostMergedExpressions = 192;
constexpr std::size_t kMostMergedReductions = 8;
constexpr std::size_t kMostMergedBuffers = 24;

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

std::size_t buffer_count(const Group& group) {
  return loaded_buffers(group).size() + stored_buffers(group).size();
}

bool fit_together(const Group& first, const Group& second) {
  return first.anchor == second.anchor && first.rows == second.rows &&
         first.columns == second.columns &&
         first.expressions.size() + second.expressions.size() <= kMostMergedExpressions &&
         first.reductions.size() + second.reductions.size() <= kMostMergedReductions &&
         buffer_count(first) + buffer_count(second) <= kMostMergedBuffers;
}

const Store* store_behind(const Group& group, const Expression& load) {
  for (const std::vector<Store>* stores : {&group.stores, &group.element_stores}) {
    for (const Store& store : *stores) {
      if (store.buffer == load.buffer) return &store;
    }
  }
  return nullptr;
}

/// Whether the guest can run after the host at each point, with no group between them.
bool can_follow(const GroupGraph& graph, int host, int guest) {
  std::set<int> others = graph.predecessors[guest];
  others.erase(host);
  const auto is_at_hand = [&](const Expression& load) {
    const Store* store = store_behind(graph.groups[host], load);
    return store == nullptr ||
           (load.index == store->index && load.mask.empty() && load.operands.empty());
  };
  const std::vector<Expression>& expressions = graph.groups[guest].expressions;
  return std::all_of(expressions.begin(), expressions.end(), is_at_hand) &&
         !graph.any_needs(others, host) && !graph.any_needs({host}, guest);
}

void absorb(Group& host, const Group& guest) {
  std::vector<ExpressionId> new_ids;
  for (Expression expression : guest.expressions) {
    for (ExpressionId& operand : expression.operands) operand = new_ids[operand];
    if (expression.kind == Expression::Kind::Result)
      expression.result += static_cast<int>(host.reductions.size());
    const Store* store = store_behind(host, expression);
    new_ids.push_back(store != nullptr ? store->value
                                       : add_expression(host, std::move(expression)));
  }
  for (const Reduction& reduction : guest.reductions)
    host.reductions.push_back({reduction.combine, new_ids[reduction.value]});
  for (const Store& store : guest.stores)
    host.stores.push_back({store.buffer, store.index, new_ids[store.value]});
  for (const Store& store : guest.element_stores) {
    host.element_stores.push_back({store.buffer, store.index, new_ids[store.value]});
  }
}

void merge_groups(GroupGraph& graph, int host, int guest) {
  absorb(graph.groups[host], graph.groups[guest]);
  graph.groups[guest] = {};
  graph.predecessors[host].merge(graph.predecessors[guest]);
  graph.predecessors[host].erase(host);
  graph.predecessors[guest].clear();
  for (std::set<int>& predecessors : graph.predecessors) {
    if (predecessors.erase(guest) > 0) predecessors.insert(host);
  }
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
