/// Merges groups that touch the same memory, so that it is read once or not at all. The group that
/// keeps its loop nest is the producer, and the other the consumer, though it may only be a sibling
/// that shares an input. embedding.hpp proposes how the nests correspond.
///
/// A merge is legal if the consumer needs of the producer only what the same point of the nest
/// computes, no third group must run between them, and the back end has a kernel for the result.
/// It is made if it lowers the cost of fusion_cost.hpp.
#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>

#include "compiler/fuse/embedding.hpp"
#include "compiler/fuse/fusion_cost.hpp"
#include "compiler/fuse/limits.hpp"
#include "compiler/passes.hpp"

namespace winesap::compiler {
namespace {

/// Of the many groups that may touch a buffer, so many on each side of a consumer are tried.
constexpr std::ptrdiff_t kNearestProducers = 8;

bool loads_only_own_point(const Group& producer, const Group& consumer) {
  return std::ranges::all_of(consumer.expressions, [&](const Expression& load) {
    const Store* store = store_behind(producer, load);
    return store == nullptr ||
           (load.index == store->index && load.mask.empty() && load.operands.empty());
  });
}

/// Adds the consumer's expressions to `merged`, with the producer's values in place of their loads.
/// Returns the rest of the consumer, which then refers to the expressions of `merged`.
Group adopt_expressions(Group& merged, const Group& producer, Group consumer) {
  const auto first_result =
      static_cast<int>(producer.anchor == Anchor::Matmul ? 1 : producer.reductions.size());
  std::vector<ExpressionId> new_ids;
  for (Expression& expression : std::exchange(consumer.expressions, {})) {
    for (ExpressionId& operand : expression.operands) operand = new_ids[operand];
    if (expression.kind == Expression::Kind::Result) expression.result += first_result;
    const Store* store = store_behind(producer, expression);
    new_ids.push_back(store != nullptr ? store->value
                                       : add_expression(merged, std::move(expression)));
  }
  for (ExpressionId* root : expression_roots(consumer)) *root = new_ids[*root];
  return consumer;
}

/// The one group that does the work of both, if each point of it has what it needs.
std::optional<Group> combine_groups(const Group& producer, Embedding embedding) {
  const auto append = [](auto& list, const auto& more) {
    list.insert(list.end(), more.begin(), more.end());
  };
  const EpilogueReduction kind = embedding.reduction;
  Group merged = producer;
  for (Group& copy : embedding.copies) {
    if (!loads_only_own_point(producer, copy)) return std::nullopt;
    const Group added = adopt_expressions(merged, producer, std::move(copy));
    if (kind == EpilogueReduction::Left || kind == EpilogueReduction::Right) {
      const ExpressionId operand = kind == EpilogueReduction::Left ? merged.left : merged.right;
      if (added.reductions[0].value != operand) return std::nullopt;
    } else {
      append(merged.reductions, added.reductions);
    }
    append(kind == EpilogueReduction::None ? merged.stores : merged.reduction_stores, added.stores);
    append(merged.element_stores, added.element_stores);
  }
  if (kind != EpilogueReduction::None) {
    merged.epilogue_reduction = kind;
    merged.block_rows = embedding.block_rows;
  }
  return merged;
}

class Merger {
 public:
  Merger(GroupGraph& graph, const Target& target, const EmbeddingRule& rule)
      : graph_(graph),
        target_(target),
        rule_(rule),
        producers_(graph.buffers.size()),
        merged_into_(graph.groups.size()) {
    std::iota(merged_into_.begin(), merged_into_.end(), 0);
    for (GroupId id = 0; id < std::ssize(graph.groups); ++id) {
      const Group& group = graph.groups[id];
      if (!rule.is_producer(group, target)) continue;
      for (const auto& buffers : {loaded_buffers(group), stored_buffers(group)}) {
        for (const BufferId buffer : buffers) producers_[buffer].push_back(id);
      }
    }
  }

  void run() {
    for (GroupId id = 0; id < std::ssize(graph_.groups); ++id) {
      if (!rule_.is_consumer(graph_.groups[id], target_)) continue;
      for (const GroupId other : neighbours_of(id)) {
        if (try_merge(other, id) || try_merge(id, other)) break;
      }
    }
  }

 private:
  /// The possible producers that touch a buffer which the consumer sweeps.
  GroupSet neighbours_of(GroupId consumer) const {
    const Group& group = graph_.groups[consumer];
    const std::int64_t points = point_count(group).estimate();
    GroupSet found;
    for (const BufferId buffer : loaded_buffers(group)) {
      if (graph_.buffers[buffer].elements.estimate() * target_.costs.kernel.broadcast < points)
        continue;
      const std::vector<GroupId>& ids = producers_[buffer];
      const auto middle = std::ranges::lower_bound(ids, consumer) - ids.begin();
      const auto end = std::min(middle + kNearestProducers, std::ssize(ids));
      for (auto i = middle - std::min(middle, kNearestProducers); i < end; ++i) {
        GroupId id = ids[i];
        while (merged_into_[id] != id) id = merged_into_[id];
        // A pair whose roles can be swapped is met once, when its later group comes up.
        if (id < consumer || !rule_.is_consumer(graph_.groups[id], target_)) found.insert(id);
      }
    }
    return found;
  }

  bool try_merge(GroupId producer, GroupId consumer) {
    Group& kept = graph_.groups[producer];
    Group& absorbed = graph_.groups[consumer];
    if (!rule_.is_producer(kept, target_) || !rule_.is_consumer(absorbed, target_)) return false;
    for (Embedding& embedding : rule_.propose(kept, absorbed, target_)) {
      std::optional<Group> merged = combine_groups(kept, std::move(embedding));
      if (!merged || !fits_one_kernel(target_.costs.kernel, *merged) ||
          !pays(*merged, producer, consumer) || !can_run_together(producer, consumer) ||
          !has_kernel(*merged)) {
        continue;
      }
      kept = std::move(*merged);
      absorbed = {};
      graph_.dependencies.merge(producer, consumer);
      merged_into_[consumer] = producer;
      return true;
    }
    return false;
  }

  bool can_run_together(GroupId producer, GroupId consumer) const {
    const Dependencies& dependencies = graph_.dependencies;
    return !dependencies.may_precede(producer, dependencies.predecessors(consumer)) &&
           !dependencies.may_precede(consumer, {producer});
  }

  bool has_kernel(const Group& group) const {
    return group.epilogue_reduction == EpilogueReduction::None ||
           target_.affords_epilogue_reduction(graph_.buffers, group);
  }

  bool pays(const Group& merged, GroupId producer, GroupId consumer) const {
    const DeviceCosts& device = target_.costs;
    const auto cost = [&](const Group& group) { return group_cost(device, group, graph_.buffers); };
    double saving = cost(graph_.groups[producer]) + cost(graph_.groups[consumer]) - cost(merged);
    if (merged.anchor == Anchor::Matmul) {
      // Unless large work waits for it at a barrier, the consumer would run unnoticed beside the
      // next matmuls, and cost only its launch. Sums across a tile's threads cost as much.
      saving = is_awaited(consumer) ? saving + device.launch_bytes : 0;
      if (merged.epilogue_reduction != EpilogueReduction::RowBlocks) saving += device.launch_bytes;
    }
    return saving >= static_cast<double>(device.cached_elements);
  }

  bool is_awaited(GroupId id) const {
    const auto points = [&](GroupId group) { return point_count(graph_.groups[group]).estimate(); };
    return graph_.dependencies.may_precede_any(
        id, [&, own = points(id)](GroupId later) { return 2 * points(later) > own; });
  }

  GroupGraph& graph_;
  const Target& target_;
  const EmbeddingRule& rule_;
  /// For each buffer, the groups that touched it at the start and can be producers, in order.
  std::vector<std::vector<GroupId>> producers_;
  std::vector<GroupId> merged_into_;
};

}  // namespace

void merge_groups(GroupGraph& graph, const Target& target) {
  for (const EmbeddingRule& rule : embedding_rules()) Merger(graph, target, rule).run();
}

}  // namespace winesap::compiler
