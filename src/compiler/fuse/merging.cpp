#include "compiler/fuse/merging.hpp"

#include <algorithm>
#include <utility>

namespace winesap::compiler {
namespace {

constexpr std::size_t kMostMergedExpressions = 192;
constexpr std::size_t kMostMergedReductions = 8;
constexpr std::size_t kMostMergedBuffers = 24;

std::size_t buffer_count(const Group& group) {
  return loaded_buffers(group).size() + stored_buffers(group).size();
}

}  // namespace

void substitute_axes(Group& group, const std::function<Index(int, std::int64_t)>& replacement) {
  for (Expression& expression : group.expressions) {
    expression.index = expression.index.substitute(replacement);
    for (Bound& bound : expression.mask) bound.index = bound.index.substitute(replacement);
  }
  for (std::vector<Store>* stores : group.store_lists()) {
    for (Store& store : *stores) store.index = store.index.substitute(replacement);
  }
}

const Store* store_behind(const Group& group, const Expression& load) {
  for (const std::vector<Store>* stores : group.store_lists()) {
    for (const Store& store : *stores) {
      if (store.buffer == load.buffer) return &store;
    }
  }
  return nullptr;
}

bool is_at_hand(const Group& host, const Group& guest) {
  return std::ranges::all_of(guest.expressions, [&](const Expression& load) {
    const Store* store = store_behind(host, load);
    return store == nullptr ||
           (load.index == store->index && load.mask.empty() && load.operands.empty());
  });
}

bool can_run_next(const GroupGraph& graph, int host, int guest) {
  std::set<int> others = graph.predecessors[guest];
  others.erase(host);
  return !graph.any_needs(others, host) && !graph.any_needs({host}, guest);
}

bool fit_one_kernel(const Group& first, const Group& second) {
  return first.expressions.size() + second.expressions.size() <= kMostMergedExpressions &&
         first.reductions.size() + second.reductions.size() <= kMostMergedReductions &&
         buffer_count(first) + buffer_count(second) <= kMostMergedBuffers;
}

Group adopt_expressions(Group& host, Group guest, int first_result) {
  std::vector<ExpressionId> new_ids;
  for (Expression& expression : std::exchange(guest.expressions, {})) {
    for (ExpressionId& operand : expression.operands) operand = new_ids[operand];
    if (expression.kind == Expression::Kind::Result) expression.result += first_result;
    const Store* store = store_behind(host, expression);
    new_ids.push_back(store != nullptr ? store->value
                                       : add_expression(host, std::move(expression)));
  }
  for (ExpressionId* root : expression_roots(guest)) *root = new_ids[*root];
  return guest;
}

void retire_guest(GroupGraph& graph, int host, int guest) {
  graph.groups[guest] = {};
  graph.predecessors[host].merge(graph.predecessors[guest]);
  graph.predecessors[host].erase(host);
  graph.predecessors[guest].clear();
  for (std::set<int>& predecessors : graph.predecessors) {
    if (predecessors.erase(guest) > 0) predecessors.insert(host);
  }
}

}  // namespace winesap::compiler
