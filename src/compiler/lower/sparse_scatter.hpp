/// Scatters that add few updates to a large tensor, as the gradient of a gather does. Their results
/// become expressions, which fuse into whatever reads them and so need not be stored.
#pragma once

#include "compiler/device_costs.hpp"
#include "graph/node.hpp"

namespace winesap::compiler {

/// The same ScatterAdd as a selection, if each line gets one update, or as a gather from its
/// nonzero rows, as for an embedding. Undefined if it is of neither kind.
Tensor expand_sparse_scatter(const Operation& scatter, const DeviceCosts& device);

/// A large ReduceSum over lines that have one value each, at a label, as that value. The gradient
/// of a cross-entropy has one. Undefined for any other sum.
Tensor sum_of_one_hot(const Operation& sum, const DeviceCosts& device);

}  // namespace winesap::compiler
