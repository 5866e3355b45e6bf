/// All-reduce and broadcast, as nodes of the graph.
#include "runtime/collectives.hpp"

#include <algorithm>
#include <optional>

#include "graph/checks.hpp"
#include "graph/scopes.hpp"
#include "ranks/courier.hpp"
#include "ranks/launcher.hpp"
#include "support/text.hpp"
#include "winesap/autodiff.hpp"
#include "winesap/error.hpp"
#include "winesap/ops.hpp"

namespace winesap::distributed {
namespace {

thread_local int whole_batch_scopes = 0;

/// What MPI can combine.
DType travelling_dtype(DType dtype, Collective collective) {
  if (size_bytes(dtype) >= 4 || collective == Collective::Broadcast) return dtype;
  if (dtype == DType::BFloat16 && collective == Collective::Sum) return dtype;
  return is_floating(dtype) ? DType::Float32 : DType::Int32;
}

Tensor exchanged(const Tensor& tensor, const Exchange& attributes) {
  const Tensor sent = astype(tensor, travelling_dtype(tensor.dtype(), attributes.collective));
  return astype(make_tensor({Op::Exchange, {sent}, attributes}), tensor.dtype());
}

// Work that has long been pending would start by itself, with only some of the exchanges.
Tensors exchange_in_order(const Tensors& tensors, Collective collective, int root) {
  const std::scoped_lock lock(graph_mutex());
  std::optional<SymbolicScope> symbolic;
  TransformScope::is_tracing() ? void(symbolic.emplace()) : evaluate(tensors);
  Tensors results;
  for (const Tensor& tensor : tensors)
    results.push_back(exchanged(tensor, {collective, root, static_cast<int>(results.size())}));
  return results;
}

// Lazy work would reach the other ranks at a different time on each, or never. And under `compile`,
// an exchange of constants must not be run once and for all.
Tensors exchange(const Tensors& tensors, Collective collective, int root = 0) {
  const std::scoped_lock lock(graph_mutex());
  std::optional<SymbolicScope> symbolic;
  TransformScope::is_tracing() ? void(symbolic.emplace()) : evaluate(tensors);
  Tensors results;
  for (const Tensor& tensor : tensors) results.push_back(exchanged(tensor, {collective, root}));
  if (!symbolic) evaluate(results);
  return results;
}

Tensors sum_over_ranks(const Tensors& tensors) {
  return custom_vjp(tensors, exchange(tensors, Collective::Sum), sum_over_ranks);
}

/// The gradient goes to each rank that holds the extreme.
Tensors extreme_over_ranks(const Tensors& tensors, Collective collective) {
  Tensors results = exchange(tensors, collective);
  return custom_vjp(tensors, results, [tensors, results](const Tensors& cotangents) {
    Tensors gradients = sum_over_ranks(cotangents);
    for (std::size_t i = 0; i < gradients.size(); ++i)
      gradients[i] = where(equal(tensors[i], results[i]), gradients[i], 0);
    return gradients;
  });
}

void require_reducible(const Tensor& tensor, ReduceOp op) {
  const bool adds = op == ReduceOp::Sum || op == ReduceOp::Mean;
  if (op == ReduceOp::Mean ? is_floating(tensor.dtype()) : !adds || tensor.dtype() != DType::Bool)
    return;
  throw TypeError(text("all_reduce: there is no {} of {}; convert to float32",
                       op == ReduceOp::Mean ? "mean" : "sum", to_string(tensor.dtype())));
}

}  // namespace

WholeBatchScope::WholeBatchScope() { ++whole_batch_scopes; }
WholeBatchScope::~WholeBatchScope() { --whole_batch_scopes; }
bool WholeBatchScope::is_active() { return whole_batch_scopes > 0; }

int world_size() {
  if (WholeBatchScope::is_active()) return 1;
  if (job_place().size > 1) ranks::join_job();
  return job_place().size;
}

int rank() { return world_size() > 1 ? job_place().rank : 0; }

Tensors all_reduce(const Tensors& tensors, ReduceOp op) {
  for (const Tensor& tensor : tensors) require_reducible(tensor, op);
  if (world_size() == 1) return tensors;
  if (op == ReduceOp::Max) return extreme_over_ranks(tensors, Collective::Max);
  if (op == ReduceOp::Min) return extreme_over_ranks(tensors, Collective::Min);
  Tensors sums = sum_over_ranks(tensors);
  if (op == ReduceOp::Mean) {
    for (Tensor& total : sums) total = total / world_size();
  }
  return sums;
}

Tensors broadcast(const Tensors& tensors, int root) {
  if (root < 0 || root >= world_size()) {
    throw UsageError(
        text("broadcast: the root is {}, and the ranks go from 0 to {}", root, world_size() - 1));
  }
  if (world_size() == 1) return tensors;
  // A matmul with 0 keeps the sum in the graph of every rank.
  const auto pull_back = [root](const Tensors& cotangents) {
    Tensors gradients = sum_over_ranks(cotangents);
    for (Tensor& gradient : gradients) gradient = gradient * (rank() == root ? 1 : 0);
    return gradients;
  };
  return custom_vjp(tensors, exchange(tensors, Collective::Broadcast, root), pull_back);
}

Tensors sum_in_order(const Tensors& tensors) {
  const std::scoped_lock lock(graph_mutex());
  Tensors terms = tensors;
  terms.push_back(astype(peek_failed(tensors, Harm::SkippedStep), DType::Float32));
  Tensors sums = exchange_in_order(terms, Collective::Sum, 0);
  const Tensor check = make_check(
      greater(sums.back(), 0),
      {"on one of the ranks, a gradient was computed from an index or a label that is out of "
       "range; that rank's own message tells which"});
  sums.pop_back();
  for (Tensor& total : sums) total = make_tensor({Op::Depend, {total, check}});
  return sums;
}

Tensors broadcast_in_order(const Tensors& tensors, int root) {
  return exchange_in_order(tensors, Collective::Broadcast, root);
}

Tensor all_reduce(const Tensor& tensor, ReduceOp op) { return all_reduce(Tensors{tensor}, op)[0]; }
Tensor broadcast(const Tensor& tensor, int root) { return broadcast(Tensors{tensor}, root)[0]; }

}  // namespace winesap::distributed
