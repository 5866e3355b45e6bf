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

/// The means over all ranks' samples, of which this rank has `samples`. The gradients travel as
/// `precision` if that is bfloat16.
ValueAndGradients average_over_ranks(ValueAndGradients own, std::int64_t samples, DType precision);

}  // namespace winesap::train
