/// Working together with the other processes, or ranks, that Open MPI's `mpirun` has started.
/// Without `mpirun` there is one rank, and MPI is never loaded.
#pragma once

#include "winesap/tensor.hpp"

namespace winesap::distributed {

/// These join the job. They throw UsageError under `mpirun` if Open MPI cannot be loaded.
int rank();
int world_size();

enum class ReduceOp : std::uint8_t { Sum, Mean, Max, Min };

/// Each element, combined over the ranks, which all get the same bits. Every rank must make the
/// same calls in the same order, or RankError is thrown. They have gradients, and run at once
/// except under `compile`. Tensors that do not depend on each other travel together.
Tensor all_reduce(const Tensor& tensor, ReduceOp op = ReduceOp::Sum);
Tensors all_reduce(const Tensors& tensors, ReduceOp op = ReduceOp::Sum);

/// The values of rank `root`. The others give tensors of the same shapes and dtypes.
Tensor broadcast(const Tensor& tensor, int root = 0);
Tensors broadcast(const Tensors& tensors, int root = 0);

}  // namespace winesap::distributed
