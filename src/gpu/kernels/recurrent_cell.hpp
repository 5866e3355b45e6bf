/// The equations of `RecurrentCell` and their derivatives in kernel IR, for one hidden unit.
#pragma once

#include "gpu/kernels/writer.hpp"
#include "ops/composites/recurrence.hpp"

namespace winesap::gpu::kernels {

/// The next state. `gates` are the pre-activations: for a GRU those from the input and then those
/// from the hidden state, and otherwise their sums. `kept` is the last part of the state.
Values cell_step(const RecurrentCell& cell, const Values& gates, Value kept);

/// From the gradient of the next state, those of the gates and then of the state. What reaches the
/// hidden state through the weights is not in the latter.
Values cell_step_gradient(const RecurrentCell& cell, const Values& gates, Value kept,
                          const Values& of_next);

}  // namespace winesap::gpu::kernels
