/// Where a producer stores a value that follows from others in memory, the consumers can load those
/// and compute it again. An activation then keeps only its input for the backward pass, whatever
/// steps it is composed of, and after a batch norm only the input of that.
///
/// As with a merge, the changed groups must fit a kernel and cost less than before. A function of
/// one tensor may take time to save memory. Any other recipe must save time too.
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

class Rematerializer {
 public:
  Rematerializer(GroupGraph& graph, const DeviceCosts& device)
      : graph_(graph), device_(device), uses_(graph, device) {}

  /// Earlier stores are tried first as sources, as more follows from them.
  void recompute_in_consumers(const Group& producer, std::span<const Store> stores) {
    if (stores.empty() || is_cached(device_, graph_.buffers[stores[0].buffer].elements)) return;
    for (const bool only_unary : {true, false}) {
      if (!only_unary) recompute_from(producer, nullptr, stores, false);
      for (std::span rest = stores; !rest.empty(); rest = rest.subspan(1))
        recompute_from(producer, rest.data(), rest.subspan(1), only_unary);
    }
  }

 private:
  double cost(const Group& group) const { return group_cost(device_, group, graph_.buffers); }

  void recompute_from(const Group& producer, const Store* source, std::span<const Store> stores,
                      bool only_unary) {
    std::vector<Recipe> recipes;
    for (const Store& derived : stores) {
      if (!can_all_recompute(derived.buffer)) continue;
      const std::optional<Recipe> recipe = Recipe::find(producer, source, derived);
      if (recipe && (!only_unary || recipe->is_unary())) recipes.push_back(*recipe);
    }
    // Together they may pay for a source that none would pay for alone.
    if (recipes.empty()) return;
    const double spared = source == nullptr ? spared_work(producer, recipes) : 0;
    if (try_recipes(recipes, spared) || recipes.size() == 1) return;
    for (const Recipe& recipe : recipes) try_recipes({&recipe, 1}, 0);
  }

  /// A map that is left with nothing to store neither loads nor computes.
  double spared_work(const Group& producer, std::span<const Recipe> recipes) const {
    if (producer.anchor != Anchor::Map) return 0;
    double work = cost(producer);
    for (const Store& store : producer.stores) {
      const ProgramBuffer& buffer = graph_.buffers[store.buffer];
      const bool is_read =
          buffer.role != ProgramBuffer::Role::Temporary || !uses_.consumers(store.buffer).empty();
      if (is_read && std::ranges::count(recipes, store.buffer, &Recipe::derived) == 0) return 0;
      work -= keep_cost(device_, buffer);
    }
    return work;
  }

  /// A reduction with few rows has few threads, which wait for each load. So one more load costs it
  /// far more than the bytes say.
  bool slows_long_sums(const Group& before, const Group& after) const {
    const auto large_loads = [&](const Group& group) {
      return std::ranges::count_if(loaded_buffers(group), [&](BufferId id) {
        return !is_cached(device_, graph_.buffers[id].elements);
      });
    };
    return after.anchor == Anchor::Reduce && after.rows.estimate() < after.columns.estimate() &&
           large_loads(after) > large_loads(before);
  }

  bool can_all_recompute(BufferId id) const {
    const ProgramBuffer& buffer = graph_.buffers[id];
    const auto can_recompute = [&](GroupId group) {
      return reads_once(graph_.groups[group], id, buffer);
    };
    return buffer.role == ProgramBuffer::Role::Temporary && !uses_.consumers(id).empty() &&
           std::ranges::all_of(uses_.consumers(id), can_recompute);
  }

  using Changes = std::map<GroupId, Group>;

  bool pays(std::span<const Recipe> recipes, const Changes& changed, double spared) const {
    double time_saving = spared;
    for (const auto& [id, group] : changed) {
      if (!fits_one_kernel(device_.kernel, group) || slows_long_sums(graph_.groups[id], group))
        return false;
      time_saving += cost(graph_.groups[id]) - cost(group);
    }
    double saving = time_saving;
    std::map<BufferId, int> needed_until;
    for (const Recipe& recipe : recipes) {
      time_saving += write_cost(device_, graph_.buffers[recipe.derived()]);
      saving += uses_.cost_to_store(recipe.derived());
      for (const BufferId id : recipe.ingredients())
        needed_until[id] = std::max(needed_until[id], uses_.last_depth(recipe.derived()));
    }
    for (const auto& [id, depth] : needed_until) {
      time_saving -= uses_.cost_to_hold(id, 0);
      saving -= uses_.cost_to_hold(id, depth);
    }
    if (!std::ranges::all_of(recipes, &Recipe::is_unary)) saving = std::min(saving, time_saving);
    return saving >= static_cast<double>(device_.cached_elements);
  }

  bool try_recipes(std::span<const Recipe> recipes, double spared) {
    Changes changed;
    for (const Recipe& recipe : recipes) {
      for (const GroupId id : uses_.consumers(recipe.derived()))
        recipe.replace_loads(changed.try_emplace(id, graph_.groups[id]).first->second);
    }
    if (!pays(recipes, changed, spared)) return false;
    for (const Recipe& recipe : recipes) {
      const GroupSet consumers = uses_.consumers(recipe.derived());
      uses_.remove(recipe.derived(), consumers);
      for (const BufferId ingredient : recipe.ingredients()) {
        for (const GroupId id : consumers) uses_.add(ingredient, id);
      }
    }
    for (auto& [id, group] : changed) graph_.groups[id] = std::move(group);
    return true;
  }

  GroupGraph& graph_;
  const DeviceCosts& device_;
  BufferUses uses_;
};

}  // namespace

void rematerialize(GroupGraph& graph, const Target& target) {
  Rematerializer pass(graph, target.costs);
  for (const GroupId id : graph.dependencies.order()) {
    const Group& group = graph.groups[id];
    pass.recompute_in_consumers(group, group.stores);
    pass.recompute_in_consumers(group, group.element_stores);
  }
}

}  // namespace winesap::compiler
