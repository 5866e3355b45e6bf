/// The compiler's passes, in the order in which `compile` runs them. Each has a file of its name.
#pragma once

#include <functional>
#include <set>
#include <unordered_set>

#include "compiler/compile.hpp"
#include "graph/node.hpp"

namespace winesap::compiler {

/// Rebuilds the graph behind `outputs`. `rule` gets each operation with its inputs already rebuilt,
/// and the node that it was. Placeholders stay as they are.
using Rule = std::function<Tensor(Operation, const Node&)>;
Tensors rewrite(const Tensors& outputs, const Rule& rule);

/// Shares equal nodes, cancels views, and removes empty tensors and needless arithmetic.
Tensors simplify(const Tensors& outputs);
/// Turns convolutions into matmuls of views, and thin matmuls and folds into reductions.
Tensors expand(const Tensors& outputs, const Target& target);
/// Cuts long sums with few results in two stages, so that they can fill the device.
Tensors split_reductions(const Tensors& outputs, const Target& target);

/// The nodes that are computed once, at one place in one group. All others are computed anew
/// wherever they are used.
using NamedNodes = std::unordered_set<const Node*>;
NamedNodes choose_named(const Tensors& order, const Tensors& outputs, const Target& target,
                        bool fuse);

/// The node whose memory `tensor` is, if it only reshapes it.
const Node& beneath_reshapes(const Tensor& tensor);

/// Groups that have no order yet, other than what they need of each other.
struct GroupGraph {
  std::vector<ProgramBuffer> buffers;
  std::vector<BufferId> outputs;
  std::vector<Group> groups;
  /// For each group, those that must finish before it starts.
  std::vector<std::set<int>> predecessors;

  /// Whether any of `later` needs `earlier`, directly or not.
  bool any_needs(const std::set<int>& later, int earlier) const;
};

/// Puts each named node into a group: that of a node it reads if it can, else a new one.
GroupGraph form_groups(const Tensors& inputs, const Tensors& outputs, const Target& target,
                       bool fuse);
/// Has readers compute a value again, where it follows cheaply from another store of its group.
void recompute_cheap(GroupGraph& graph);
/// Removes the stores that nothing reads, and the expressions that nothing uses.
void drop_dead_stores(GroupGraph& graph);

/// Joins the maps, and reductions, that sweep the same large tensor.
void merge_siblings(GroupGraph& graph);
/// Transposes each matmul whose stores are contiguous along its rows.
void orient_matmuls(GroupGraph& graph);
/// Has matmuls spread their results over small windows themselves, in place of a map.
void fold_spreads(GroupGraph& graph);
/// Has matmuls sum their own operands and results, in place of a reduction.
void fold_sums(GroupGraph& graph, const Target& target);
/// Makes the last outputs overwrite the given inputs, after their old values have had their last
/// read.
void update_in_place(GroupGraph& graph, const std::vector<BufferId>& overwritten_inputs);
/// Orders the groups with as few barriers as possible, and lets small ones share launches.
Program schedule(GroupGraph graph, const Target& target, bool share_launches);
/// Lays the temporaries into the arena by their lifetimes, and forgets the unused ones.
void plan_memory(Program& program);

}  // namespace winesap::compiler
