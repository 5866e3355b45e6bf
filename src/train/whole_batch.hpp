/// Differentiating a loss on a batch that is split among the ranks.
#pragma once

#include "train/data_parallel.hpp"

namespace winesap::train {

/// Traces `differentiate` on the whole batch, and partitions that graph. The loss, the gradients
/// and what it writes to variables are the whole batch's. Any other result that is split stays so.
/// Without a split argument, each rank's loss is its own: the losses and the gradients are
/// averaged, and variables get what rank 0 writes. The gradients travel as `precision` if that is
/// bfloat16. `generator_state` is that of the default generator, which differs between the ranks.
ValuesAndGradients differentiate_whole_batch(const Peers::Differentiate& differentiate,
                                             const Tensors& batch, const Shards& shards,
                                             const Variables& generator_state, DType precision);

}  // namespace winesap::train
