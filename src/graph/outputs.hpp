/// Nodes with several outputs: composites, loops, branches and custom derivatives.
///
/// Such a node is a tuple, as in XLA. It has no elements of its own, and only Op::Output nodes read
/// it, each of which is the tensor of one output.
#pragma once

#include "graph/node.hpp"

namespace winesap {

inline bool has_outputs(Op op) {
  return op == Op::Composite || op == Op::CustomVjp || op == Op::Cond || op == Op::Loop;
}

/// Makes the node, and gives its outputs. It needs at least one input, or else `device`.
Tensors make_outputs(Operation operation, const TensorTypes& types,
                     std::optional<Device> device = std::nullopt);

/// Of an Op::Output: the node that it is an output of, and which one.
inline const Node& producer_of(const Node& output) { return node_of(output.inputs[0]); }
inline std::size_t output_index(const Node& output) { return output.get<OutputIndex>().index; }

/// All the outputs of a node that has these types. Those that are no longer alive are made anew.
Tensors outputs_of(const Tensor& producer, const TensorTypes& types);

/// The outputs of the nodes among `order` that are alive and have not run.
Tensors pending_outputs(const Tensors& order);

/// The tensor that has the same elements in the same order as a pending node, if it only renames
/// one. Null otherwise.
const Tensor* renamed_by(const Node& node);

}  // namespace winesap
