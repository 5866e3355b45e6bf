/// The compiler's passes. Each has a file of its name, and compile.cpp lists them in order.
#pragma once

#include <functional>

#include "compiler/compile.hpp"
#include "compiler/fuse/group_graph.hpp"
#include "graph/node.hpp"

namespace winesap::compiler {

// lower/

/// Rewrites the graph behind `outputs`, inputs first. `rule` gets each tensor but the placeholders,
/// and returns it or an equal one. Consumers are changed in place, so the graph must be the
/// compiler's own copy, and a node's serial may come to be lower than an input's.
using Rule = std::function<Tensor(const Tensor&)>;
Tensors rewrite(const Tensors& outputs, const Rule& rule);

/// Shares equal nodes, cancels views, and removes empty tensors and needless arithmetic.
Tensors simplify(const Tensors& outputs);
/// The same for a copy, on new placeholders, which the other passes may change.
Computation simplified_copy(Computation computation);
/// Takes the mean and the variance of a large tensor's columns in one pass over it.
Tensors block_moments(const Tensors& outputs, const Target& target);
/// Makes the gradient of a pooling with overlapping windows one sum.
Tensors gather_folds(const Tensors& outputs, const Target& target);
/// The terms that a Fold sums for each place.
Size fold_terms(const Window& window);
/// Turns convolutions into matmuls of views, and thin matmuls and folds into reductions.
Tensors expand(const Tensors& outputs, const Target& target);
/// Makes large logits, their loss and their gradients a block of rows at a time.
Tensors block_logits(Tensors outputs, const Target& target);
/// Split-K: takes long sums with few results in two stages, so that they can fill the device.
Tensors split_reductions(const Tensors& outputs, const Target& target);

// fuse/

/// The values that are computed once, at one point of one group, inputs first. All others are
/// inlined into their consumers.
Tensors choose_materialized(const Tensors& outputs, const Target& target, bool fuse);
/// The node whose memory `tensor` is, if it only reshapes it.
const Node& beneath_reshapes(const Tensor& tensor);

/// Puts each materialized value into a group: that of a producer if it can, else a new one.
GroupGraph form_groups(const Tensors& inputs, const Tensors& outputs, const Target& target,
                       bool fuse);
/// Has consumers compute a value again, where it follows cheaply from another that is stored.
void rematerialize(GroupGraph& graph, const Target& target);
/// Drops such a value after its early uses, and makes it again for the late ones.
void shorten_lives(GroupGraph& graph, const Target& target);
/// Removes the stores that nothing reads, and the expressions that nothing uses.
void drop_dead_stores(GroupGraph& graph);
/// The same for one group, which is emptied if it is left with no store.
void keep_only_stores(Group& group, const std::function<bool(BufferId)>& is_needed);
/// Transposes each matmul whose stores are contiguous along its rows.
void orient_matmuls(GroupGraph& graph);
/// Merges sweeps over the same memory, and moves reductions and broadcasts into matmuls' epilogues.
void merge_groups(GroupGraph& graph, const Target& target);

// schedule/

/// Makes the last outputs overwrite their inputs, after the old values have had their last read.
void update_in_place(GroupGraph& graph, const Computation& computation);
/// Orders the groups with as few barriers as possible, and lets small ones share launches.
Program schedule(GroupGraph graph, const Target& target, bool share_launches);
/// Lays the temporaries into the arena by their lifetimes, or into outputs that are written later,
/// and forgets the unused ones.
void plan_memory(Program& program, const DeviceCosts& device);

}  // namespace winesap::compiler
