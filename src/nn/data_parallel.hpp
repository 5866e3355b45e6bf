/// What makes the ranks of a job train as one. Every rank must make each call.
#pragma once

#include "ranks/messages.hpp"
#include "winesap/optim.hpp"

namespace winesap::train {

/// The count and a hash of the shapes and dtypes, for ranks to compare.
std::string describe_layout(const nn::StateDict& tensors);

/// Rank 0's values. They go one by one through the host, which takes no kernel and little memory.
nn::StateDict share_tensors(const nn::StateDict& tensors);

/// Throws UsageError unless the ranks agree on `facts`, the version and the optimizer. Then gives
/// each of them rank 0's parameters and optimizer state.
void start_together(const optim::Optimizer& optimizer, ranks::Facts facts);

/// Moves this rank's default generator to a stretch of its own, for dropout and augmentation.
void draw_apart(Device device);

/// While it lives, the losses of this thread are of a rank's `samples` of a batch. With 0, they are
/// of all of it.
class ShardScope {
 public:
  explicit ShardScope(std::int64_t samples);
  ~ShardScope();
  ShardScope(const ShardScope&) = delete;
  ShardScope& operator=(const ShardScope&) = delete;

 private:
  std::int64_t outer_samples_;
};

/// What a weighted mean divides by, if its weights here add up to `own`. For a shard, that is the
/// whole batch's sum times the shard's share of the samples, by which the ranks are then averaged.
Tensor total_weight(const Tensor& own);

/// The means over all ranks' samples, of which this rank has `samples`. The gradients travel as
/// `precision` if that is bfloat16.
ValueAndGradients average_over_ranks(ValueAndGradients own, std::int64_t samples, DType precision);

}  // namespace winesap::train
