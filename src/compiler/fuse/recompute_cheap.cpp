/// Where a group stores both a value and a short function of it, the readers of the second can load
/// the first and compute it again. An activation then keeps only its input for the backward pass,
/// whatever steps it is composed of. A matmul cannot compute its operand again, but a later group
/// that loads the first value anyway can store the second anew for it.
#include <algorithm>
#include <deque>
#include <optional>
#include <utility>

#include "compiler/passes.hpp"

namespace winesap::compiler {
namespace {

/// A smaller tensor stays in the cache.
constexpr std::int64_t kRecomputedElements = 1 << 17;
/// Storing a tensor twice costs time, which only the memory of a large one is worth.
constexpr std::int64_t kRenewedElements = 1 << 20;
constexpr std::size_t kLongestRecipe = 24;

/// The expressions that lead from `source` and constants to `value`, if nothing else is needed.
std::optional<std::vector<ExpressionId>> find_recipe(const Group& group, ExpressionId source,
                                                     ExpressionId value) {
  std::set<ExpressionId> steps;
  std::vector<ExpressionId> open{value};
  while (!open.empty()) {
    const ExpressionId id = open.back();
    open.pop_back();
    if (id == source || !steps.insert(id).second) continue;
    const Expression& step = group.expressions[id];
    const bool is_pure = step.kind == Expression::Kind::Constant || !step.operands.empty();
    if (!is_pure || step.kind == Expression::Kind::Load || steps.size() > kLongestRecipe)
      return std::nullopt;
    open.insert(open.end(), step.operands.begin(), step.operands.end());
  }
  return std::vector(steps.begin(), steps.end());
}

/// Whether each of the group's loads of `buffer` is made once for each element, and plainly.
bool reads_once(const GroupGraph& graph, const Group& reader, BufferId buffer) {
  if (reader.anchor == Anchor::Scatter || reader.anchor == Anchor::Native) return false;
  const bool is_matmul = reader.anchor == Anchor::Matmul;
  if (point_count(reader) / (is_matmul ? reader.inner : Size(1)) > graph.buffers[buffer].elements)
    return false;
  return std::none_of(
      reader.expressions.begin(), reader.expressions.end(), [&](const Expression& load) {
        return load.buffer == buffer &&
               (!load.mask.empty() || !load.operands.empty() || load.index.depends_on(kInner));
      });
}

/// Adds a recipe's steps to `reader`, where `start` is the source's value, and gives the last.
ExpressionId follow_recipe(Group& reader, ExpressionId start, const Group& writer,
                           const Store& source, const std::vector<ExpressionId>& recipe) {
  std::vector<ExpressionId> copies(writer.expressions.size());
  copies[source.value] = start;
  for (const ExpressionId id : recipe) {
    Expression step = writer.expressions[id];
    for (ExpressionId& operand : step.operands) operand = copies[operand];
    copies[id] = add_expression(reader, std::move(step));
  }
  return recipe.empty() ? start : copies[recipe.back()];
}

/// The load by which a map or a matmul reads each element of `buffer` at exactly one point.
std::optional<ExpressionId> find_whole_load(const GroupGraph& graph, const Group& group,
                                            BufferId buffer) {
  if (group.anchor == Anchor::Reduce || group.stores.empty() || !reads_once(graph, group, buffer))
    return std::nullopt;
  const Store& store = group.stores[0];
  const auto load = std::find_if(
      group.expressions.begin(), group.expressions.end(),
      [&](const Expression& one) { return one.buffer == buffer && one.index == store.index; });
  if (load == group.expressions.end() ||
      graph.buffers[store.buffer].elements != graph.buffers[buffer].elements) {
    return std::nullopt;
  }
  return static_cast<ExpressionId>(load - group.expressions.begin());
}

/// Rewrites the reader's loads of `derived`, which `writer` stores, as loads of `source`.
void apply_recipe(Group& reader, const Group& writer, const Store& source, const Store& derived,
                  const std::vector<ExpressionId>& recipe) {
  const std::vector<Expression> old = std::exchange(reader.expressions, {});
  std::vector<ExpressionId> new_ids;
  for (Expression expression : old) {
    for (ExpressionId& operand : expression.operands) operand = new_ids[operand];
    if (expression.buffer != derived.buffer) {
      new_ids.push_back(add_expression(reader, std::move(expression)));
      continue;
    }
    expression.buffer = source.buffer;
    expression.dtype = writer.expressions[source.value].dtype;
    new_ids.push_back(follow_recipe(reader, add_expression(reader, std::move(expression)), writer,
                                    source, recipe));
  }
  for (ExpressionId* root : expression_roots(reader)) *root = new_ids[*root];
}

class Recomputer {
 public:
  explicit Recomputer(GroupGraph& graph) : graph_(graph), readers_(graph.buffers.size()) {
    for (int id = 0; id < std::ssize(graph.groups); ++id) {
      for (const BufferId buffer : loaded_buffers(graph.groups[id])) readers_[buffer].insert(id);
    }
  }

  /// Earlier stores are tried first as sources, as more follows from them.
  void thin_out(const Group& writer, const std::vector<Store>& stores) {
    for (auto source = stores.begin(); source != stores.end(); ++source) {
      std::vector<std::pair<Store, std::vector<ExpressionId>>> derived;
      std::uint64_t saved_bytes = 0;
      for (auto store = source + 1; store != stores.end(); ++store) {
        if (!(store->index == source->index) || !is_replaceable(store->buffer)) continue;
        auto recipe = find_recipe(writer, source->value, store->value);
        if (!recipe) continue;
        derived.emplace_back(*store, std::move(*recipe));
        saved_bytes += graph_.buffers[store->buffer].size_bytes();
      }
      const ProgramBuffer& kept = graph_.buffers[source->buffer];
      const bool is_stored_anyway =
          !readers_[source->buffer].empty() || kept.role != ProgramBuffer::Role::Temporary;
      if (!is_stored_anyway && saved_bytes <= kept.size_bytes()) continue;
      for (const auto& [store, recipe] : derived) {
        for (const int reader : std::exchange(readers_[store.buffer], {})) {
          apply_recipe(graph_.groups[reader], writer, *source, store, recipe);
          readers_[source->buffer].insert(reader);
        }
      }
    }
  }

  /// Shortens the life of each store that is still read after `thin_out`.
  void renew(const Group& writer) {
    for (auto source = writer.stores.begin(); source != writer.stores.end(); ++source) {
      for (auto store = source + 1; store != writer.stores.end(); ++store) {
        if (!(store->index == source->index) ||
            graph_.buffers[store->buffer].elements < kRenewedElements)
          continue;
        const auto recipe = find_recipe(writer, source->value, store->value);
        if (!recipe) continue;
        for (const int host : readers_[source->buffer])
          renew_in(host, writer, *source, *store, *recipe);
      }
    }
  }

 private:
  void renew_in(int host, const Group& writer, const Store& source, const Store& derived,
                const std::vector<ExpressionId>& recipe) {
    Group& group = graph_.groups[host];
    const std::optional<ExpressionId> load = find_whole_load(graph_, group, source.buffer);
    std::set<int>& readers = readers_[derived.buffer];
    std::vector<int> late;
    for (const int reader : readers) {
      if (reader != host && !graph_.any_needs({host}, reader)) late.push_back(reader);
    }
    // Unless the host comes after some reader, it is no later than the writer's own store.
    if (!load || late.empty() || late.size() == readers.size() || readers.contains(host)) return;

    const auto fresh = static_cast<BufferId>(graph_.buffers.size());
    graph_.buffers.push_back({.dtype = graph_.buffers[derived.buffer].dtype,
                              .elements = graph_.buffers[derived.buffer].elements});
    group.stores.push_back(
        {fresh, group.stores[0].index, follow_recipe(group, *load, writer, source, recipe)});
    for (const int reader : late) {
      for (Expression& expression : graph_.groups[reader].expressions) {
        if (expression.buffer == derived.buffer) expression.buffer = fresh;
      }
      graph_.predecessors[reader].insert(host);
      readers.erase(reader);
    }
    readers_.emplace_back(late.begin(), late.end());
  }

  bool is_replaceable(BufferId id) const {
    const ProgramBuffer& buffer = graph_.buffers[id];
    const auto can_recompute = [&](int reader) {
      return reads_once(graph_, graph_.groups[reader], id);
    };
    return buffer.role == ProgramBuffer::Role::Temporary &&
           buffer.elements >= kRecomputedElements && !readers_[id].empty() &&
           std::all_of(readers_[id].begin(), readers_[id].end(), can_recompute);
  }

  GroupGraph& graph_;
  /// For each buffer. It grows while its entries are in use.
  std::deque<std::set<int>> readers_;
};

}  // namespace

void recompute_cheap(GroupGraph& graph) {
  Recomputer recomputer(graph);
  for (const Group& group : graph.groups) {
    recomputer.thin_out(group, group.stores);
    recomputer.thin_out(group, group.element_stores);
  }
  for (const Group& group : graph.groups) recomputer.renew(group);
}

}  // namespace winesap::compiler
