/// A matmul cannot compute its operand again, so an activation or a norm's result must be stored
/// for the next layer. It need not be kept for that layer's gradient, though. A group of the
/// backward pass that loads its ingredients anyway stores it anew, and the other late consumers
/// compute it.
///
/// That costs one more store. A program with little memory in use pays it only for a plain function
/// of one tensor, as the activation of a transformer's widest layer is.
#include <algorithm>
#include <map>
#include <span>
#include <utility>

#include "compiler/fuse/buffer_uses.hpp"
#include "compiler/fuse/fusion_cost.hpp"
#include "compiler/fuse/limits.hpp"
#include "compiler/fuse/recipe.hpp"
#include "compiler/passes.hpp"

namespace winesap::compiler {
namespace {

/// By how many levels the group that stores a value anew may hold up those that read it.
constexpr int kLongestDelay = 6;
/// Of an ingredient with more consumers than this, none is tried as that group.
constexpr std::size_t kMostCandidates = 16;

/// The consumers of a buffer after its longest pause.
struct LateUses {
  /// The depths between which nothing reads it.
  int pause_start = 0;
  int pause_end = 0;
  int last_depth = 0;
  /// Those that can compute it, and those that need it in memory.
  GroupSet computing = {};
  GroupSet loading = {};
};

class LifeShortener {
 public:
  LifeShortener(GroupGraph& graph, const DeviceCosts& device)
      : graph_(graph),
        device_(device),
        uses_(graph, device),
        is_large_program_(uses_.peak_bytes() > device.ample_bytes) {}

  void shorten(GroupId producer, std::span<const Store> stores) {
    for (const Store& derived : stores) {
      const ProgramBuffer& buffer = graph_.buffers[derived.buffer];
      if (buffer.role != ProgramBuffer::Role::Temporary || is_cached(device_, buffer.elements))
        continue;
      const LateUses late = late_uses(producer, derived.buffer);
      if (late.pause_end - late.pause_start < 2) continue;
      bool is_done = try_source(producer, nullptr, derived, late);
      for (const Store* source = stores.data(); !is_done && source != &derived; ++source)
        is_done = try_source(producer, source, derived, late);
    }
  }

 private:
  using Changes = std::map<GroupId, Group>;

  LateUses late_uses(GroupId producer, BufferId id) const {
    std::set<int> depths;
    for (const GroupId consumer : uses_.consumers(id)) depths.insert(uses_.depth(consumer));
    LateUses late{.last_depth = uses_.depth(producer)};
    for (const int depth : depths) {
      if (depth - late.last_depth > late.pause_end - late.pause_start)
        late = {late.last_depth, depth};
      late.last_depth = depth;
    }
    for (const GroupId consumer : uses_.consumers(id)) {
      if (uses_.depth(consumer) < late.pause_end) continue;
      const bool can_compute = reads_once(graph_.groups[consumer], id, graph_.buffers[id]);
      (can_compute ? late.computing : late.loading).insert(consumer);
    }
    return late;
  }

  bool try_source(GroupId producer, const Store* source, const Store& derived,
                  const LateUses& late) {
    const std::optional<Recipe> recipe = Recipe::find(graph_.groups[producer], source, derived);
    if (!recipe) return false;
    const std::vector<BufferId> ingredients = recipe->ingredients();
    if (!is_large_program_ && !recipe->is_unary()) return false;
    const auto is_held = [&](BufferId id) { return uses_.cost_to_hold(id, late.last_depth) == 0; };
    if (!std::ranges::all_of(ingredients, is_held)) return false;

    Changes changes;
    for (const GroupId id : late.computing) recipe->replace_loads(changes[id] = graph_.groups[id]);
    if (late.loading.empty()) {
      if (!pays(changes, derived.buffer, false)) return false;
      commit(std::move(changes), *recipe, late);
      return true;
    }
    return std::ranges::any_of(candidates(producer, *recipe, late), [&](GroupId id) {
      return try_storing_in(id, producer, changes, *recipe, late);
    });
  }

  /// The groups that might store the value anew, the earliest first.
  std::vector<GroupId> candidates(GroupId producer, const Recipe& recipe,
                                  const LateUses& late) const {
    GroupSet found = late.computing;
    for (const BufferId id : recipe.ingredients()) {
      const GroupSet& consumers = uses_.consumers(id);
      if (is_same(graph_.buffers[id].elements, graph_.buffers[recipe.derived()].elements) &&
          consumers.size() <= kMostCandidates) {
        found.insert(consumers.begin(), consumers.end());
      }
    }
    std::vector<GroupId> ids(found.begin(), found.end());
    std::erase_if(ids, [&](GroupId id) {
      const int depth = uses_.depth(id);
      return id == producer || 2 * depth <= late.pause_start + late.pause_end ||
             depth > late.pause_end + kLongestDelay || late.loading.contains(id);
    });
    std::ranges::stable_sort(ids, {}, [&](GroupId id) { return uses_.depth(id); });
    return ids;
  }

  bool try_storing_in(GroupId id, GroupId producer, Changes changes, const Recipe& recipe,
                      const LateUses& late) {
    const ProgramBuffer fresh = graph_.buffers[recipe.derived()];
    Group& group = changes.try_emplace(id, graph_.groups[id]).first->second;
    std::vector<Store>& stores = group.element_stores.empty() ? group.stores : group.element_stores;
    if (group.anchor >= Anchor::Scatter || stores.empty() ||
        !is_same(graph_.buffers[stores[0].buffer].elements, fresh.elements)) {
      return false;
    }
    const Index index = stores[0].index;
    const ExpressionId value = recipe.follow(group, index);
    Dependencies& dependencies = graph_.dependencies;
    const auto comes_before = [&](GroupId one) { return dependencies.may_precede(one, {id}); };
    if (!pays(changes, recipe.derived(), true) || std::ranges::any_of(late.loading, comes_before) ||
        dependencies.may_precede(id, {producer})) {
      return false;
    }
    const auto fresh_id = static_cast<BufferId>(graph_.buffers.size());
    stores.push_back({fresh_id, index, value});
    if (!fits_one_kernel(device_.kernel, group)) return false;

    graph_.buffers.push_back(fresh);
    commit(std::move(changes), recipe, late);
    dependencies.add_edge(producer, id);
    for (const GroupId consumer : late.loading) {
      for (Expression& expression : graph_.groups[consumer].expressions) {
        if (expression.buffer == recipe.derived()) expression.buffer = fresh_id;
      }
      dependencies.add_edge(id, consumer);
      uses_.add(fresh_id, consumer);
    }
    return true;
  }

  /// The changed groups may compute more, but not load much more.
  bool pays(const Changes& changes, BufferId derived, bool stores_anew) const {
    double added = 0;
    for (const auto& [id, group] : changes) {
      if (!fits_one_kernel(device_.kernel, group)) return false;
      added += group_cost(device_, group, graph_.buffers) -
               group_cost(device_, graph_.groups[id], graph_.buffers);
    }
    const double write = write_cost(device_, graph_.buffers[derived]);
    // Those that read the new copy wait at one more barrier.
    const double saving = keep_cost(device_, graph_.buffers[derived]) - write - added -
                          (stores_anew ? write + device_.launch_bytes : 0);
    return added < write && saving >= static_cast<double>(device_.cached_elements);
  }

  void commit(Changes changes, const Recipe& recipe, const LateUses& late) {
    uses_.remove(recipe.derived(), late.computing);
    uses_.remove(recipe.derived(), late.loading);
    for (auto& [id, group] : changes) {
      graph_.groups[id] = std::move(group);
      for (const BufferId ingredient : recipe.ingredients()) uses_.add(ingredient, id);
    }
  }

  GroupGraph& graph_;
  const DeviceCosts& device_;
  BufferUses uses_;
  bool is_large_program_;
};

}  // namespace

void shorten_lives(GroupGraph& graph, const Target& target) {
  LifeShortener pass(graph, target.costs);
  for (const GroupId id : graph.dependencies.order()) {
    pass.shorten(id, graph.groups[id].stores);
    pass.shorten(id, graph.groups[id].element_stores);
  }
}

}  // namespace winesap::compiler
