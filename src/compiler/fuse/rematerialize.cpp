/// Where a producer stores both a value and a function of it, the consumers of the second can load
/// the first and compute it again. An activation then keeps only its input for the backward pass,
/// whatever steps it is composed of. A matmul cannot compute its operand again, but a later group
/// that loads the first value anyway can store the second anew for it.
///
/// As with a merge, the changed groups must fit a kernel and cost less than before.
#include <algorithm>
#include <deque>
#include <map>
#include <optional>
#include <utility>

#include "compiler/fuse/fusion_cost.hpp"
#include "compiler/fuse/limits.hpp"
#include "compiler/passes.hpp"

namespace winesap::compiler {
namespace {

/// How one store of a producer follows from another.
struct Recipe {
  const Group& producer;
  const Store& source;
  const Store& derived;
  /// The producer's expressions that lead from the one to the other, in order.
  std::set<ExpressionId> steps = {};
};

/// None if `derived` needs more than `source` and constants.
std::optional<Recipe> find_recipe(const Group& producer, const Store& source,
                                  const Store& derived) {
  if (!(source.index == derived.index)) return std::nullopt;
  Recipe recipe{producer, source, derived};
  std::vector<ExpressionId> open{derived.value};
  while (!open.empty()) {
    const ExpressionId id = open.back();
    open.pop_back();
    if (id == source.value || !recipe.steps.insert(id).second) continue;
    const Expression& step = producer.expressions[id];
    const bool needs_its_point = step.kind == Expression::Kind::Load ||
                                 step.kind == Expression::Kind::Result ||
                                 !step.index.is_constant() || !step.mask.empty();
    if (needs_its_point) return std::nullopt;
    open.insert(open.end(), step.operands.begin(), step.operands.end());
  }
  return recipe;
}

/// Adds the steps to `consumer`, where `start` is the source's value, and gives the derived value.
ExpressionId follow_recipe(Group& consumer, ExpressionId start, const Recipe& recipe) {
  std::vector<ExpressionId> copies(recipe.producer.expressions.size());
  copies[recipe.source.value] = start;
  for (const ExpressionId id : recipe.steps) {
    Expression step = recipe.producer.expressions[id];
    for (ExpressionId& operand : step.operands) operand = copies[operand];
    copies[id] = add_expression(consumer, std::move(step));
  }
  return copies[recipe.derived.value];
}

/// Rewrites the consumer's loads of the derived value as loads of the source, and the steps.
void apply_recipe(Group& consumer, const Recipe& recipe) {
  std::vector<ExpressionId> new_ids;
  for (Expression& expression : std::exchange(consumer.expressions, {})) {
    for (ExpressionId& operand : expression.operands) operand = new_ids[operand];
    const bool is_derived = expression.buffer == recipe.derived.buffer;
    if (is_derived) {
      expression.buffer = recipe.source.buffer;
      expression.dtype = recipe.producer.expressions[recipe.source.value].dtype;
    }
    const ExpressionId id = add_expression(consumer, std::move(expression));
    new_ids.push_back(is_derived ? follow_recipe(consumer, id, recipe) : id);
  }
  for (ExpressionId* root : expression_roots(consumer)) *root = new_ids[*root];
}

class Rematerializer {
 public:
  Rematerializer(GroupGraph& graph, const DeviceCosts& device)
      : graph_(graph), device_(device), consumers_(graph.buffers.size()) {
    for (GroupId id = 0; id < std::ssize(graph.groups); ++id) {
      for (const BufferId buffer : loaded_buffers(graph.groups[id])) consumers_[buffer].insert(id);
    }
  }

  /// Earlier stores are tried first as sources, as more follows from them.
  void recompute_in_consumers(const Group& producer, const std::vector<Store>& stores) {
    for (auto source = stores.begin(); source != stores.end(); ++source) {
      if (is_cached(device_, graph_.buffers[source->buffer].elements)) continue;
      std::vector<Recipe> recipes;
      for (auto derived = source + 1; derived != stores.end(); ++derived) {
        if (!can_all_recompute(derived->buffer)) continue;
        if (auto recipe = find_recipe(producer, *source, *derived)) recipes.push_back(*recipe);
      }
      if (!recipes.empty()) try_recipes(recipes);
    }
  }

  /// Shortens the life of each store that is still read after that.
  void store_again_later(const Group& producer) {
    for (auto source = producer.stores.begin(); source != producer.stores.end(); ++source) {
      if (is_cached(device_, graph_.buffers[source->buffer].elements)) continue;
      for (auto derived = source + 1; derived != producer.stores.end(); ++derived) {
        const std::optional<Recipe> recipe = find_recipe(producer, *source, *derived);
        if (!recipe) continue;
        for (const GroupId id : consumers_[source->buffer]) try_storing_in(id, *recipe);
      }
    }
  }

 private:
  double cost(const Group& group) const { return group_cost(device_, group, graph_.buffers); }
  bool is_negligible(double saving) const {
    return saving < static_cast<double>(device_.cached_elements);
  }

  /// Whether each of the group's loads of `buffer` is made once for each element, and plainly.
  bool reads_once(const Group& consumer, BufferId buffer) const {
    if (consumer.anchor >= Anchor::Scatter) return false;
    const Size points = consumer.batches * consumer.rows * consumer.columns;
    if (points.estimate() > graph_.buffers[buffer].elements.estimate()) return false;
    return std::ranges::none_of(consumer.expressions, [&](const Expression& load) {
      return load.buffer == buffer &&
             (!load.mask.empty() || !load.operands.empty() || load.index.depends_on(kInner));
    });
  }

  bool can_all_recompute(BufferId buffer) const {
    const auto can_recompute = [&](GroupId id) { return reads_once(graph_.groups[id], buffer); };
    return graph_.buffers[buffer].role == ProgramBuffer::Role::Temporary &&
           !consumers_[buffer].empty() && std::ranges::all_of(consumers_[buffer], can_recompute);
  }

  /// The recipes have one source.
  void try_recipes(const std::vector<Recipe>& recipes) {
    const BufferId source = recipes[0].source.buffer;
    const bool is_stored_anyway = !consumers_[source].empty() ||
                                  graph_.buffers[source].role != ProgramBuffer::Role::Temporary;
    double saving = is_stored_anyway ? 0 : -keep_cost(device_, graph_.buffers[source]);
    std::map<GroupId, Group> changed;
    for (const Recipe& recipe : recipes) {
      saving += keep_cost(device_, graph_.buffers[recipe.derived.buffer]);
      for (const GroupId id : consumers_[recipe.derived.buffer])
        apply_recipe(changed.try_emplace(id, graph_.groups[id]).first->second, recipe);
    }
    for (const auto& [id, group] : changed) {
      if (!fits_one_kernel(device_.kernel, group)) return;
      saving += cost(graph_.groups[id]) - cost(group);
    }
    if (is_negligible(saving)) return;
    for (const Recipe& recipe : recipes) consumers_[recipe.derived.buffer].clear();
    for (auto& [id, group] : changed) {
      graph_.groups[id] = std::move(group);
      consumers_[source].insert(id);
    }
  }

  /// The load by which a map or a matmul reads each element of `buffer` at exactly one point.
  std::optional<ExpressionId> find_whole_load(const Group& group, BufferId buffer) const {
    if (group.anchor == Anchor::Reduce || group.stores.empty() || !reads_once(group, buffer))
      return std::nullopt;
    const Store& store = group.stores[0];
    const auto load = std::ranges::find_if(group.expressions, [&](const Expression& one) {
      return one.buffer == buffer && one.index == store.index;
    });
    if (load == group.expressions.end() ||
        !is_same(graph_.buffers[store.buffer].elements, graph_.buffers[buffer].elements)) {
      return std::nullopt;
    }
    return static_cast<ExpressionId>(load - group.expressions.begin());
  }

  void try_storing_in(GroupId id, const Recipe& recipe) {
    Group& group = graph_.groups[id];
    const BufferId derived = recipe.derived.buffer;
    GroupSet& consumers = consumers_[derived];
    const std::optional<ExpressionId> load = find_whole_load(group, recipe.source.buffer);
    if (!load || consumers.contains(id)) return;
    GroupSet late = consumers;
    std::erase_if(late, [&](GroupId one) { return graph_.dependencies.may_precede(one, {id}); });
    // Unless the group comes after some consumer, it is no later than the producer's own store.
    if (late.empty() || late.size() == consumers.size()) return;

    const ProgramBuffer fresh{.dtype = graph_.buffers[derived].dtype,
                              .elements = graph_.buffers[derived].elements};
    Group storing = group;
    const ExpressionId value = follow_recipe(storing, *load, recipe);
    // Neither copy is kept for long, but the late consumers wait at one more barrier.
    const double saving = keep_cost(device_, fresh) - 2 * write_cost(device_, fresh) + cost(group) -
                          cost(storing) - device_.launch_bytes;
    const auto fresh_id = static_cast<BufferId>(graph_.buffers.size());
    storing.stores.push_back({fresh_id, group.stores[0].index, value});
    if (is_negligible(saving) || !fits_one_kernel(device_.kernel, storing)) return;

    group = std::move(storing);
    graph_.buffers.push_back(fresh);
    for (const GroupId consumer : late) {
      for (Expression& expression : graph_.groups[consumer].expressions) {
        if (expression.buffer == derived) expression.buffer = fresh_id;
      }
      graph_.dependencies.add_edge(id, consumer);
      consumers.erase(consumer);
    }
    consumers_.push_back(std::move(late));
  }

  GroupGraph& graph_;
  const DeviceCosts& device_;
  /// For each buffer. It grows while its entries are in use.
  std::deque<GroupSet> consumers_;
};

}  // namespace

void rematerialize(GroupGraph& graph, const Target& target) {
  Rematerializer pass(graph, target.costs);
  for (const Group& group : graph.groups) {
    pass.recompute_in_consumers(group, group.stores);
    pass.recompute_in_consumers(group, group.element_stores);
  }
  for (const Group& group : graph.groups) pass.store_again_later(group);
}

}  // namespace winesap::compiler
