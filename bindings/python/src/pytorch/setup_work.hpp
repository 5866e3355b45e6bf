/// Finds the work on a tape that does not depend on the weights, and whose results the program
/// keeps.
///
/// Some of it fills caches or prepares a data set. A resumed process does that again, within
/// another step than the unbroken run did. The rest prepares a batch, and comes with each step.
#pragma once

#include <unordered_set>

#include "pending.hpp"

namespace winesap::python::pytorch {

/// The cells of the parameters that optimizers train.
using Weights = std::unordered_set<const Cell*>;

/// Whether any of these records reads or writes one.
bool touches_weights(const Pending& tape, const Selection& part, const Weights& weights);

/// Whether there are weights, and a part of the tape is free of them and has work that rounds.
bool is_inexact_setup(const Pending& tape, const LiveCode& part, const Weights& weights);

/// The kept work that is free of the weights, but for a batch's. A batch comes from tensors or
/// draws, before the forward pass, and is read whole.
Selection lasting_work(const Pending& tape, const Weights& weights);

/// Adds the sizes of the kept results that are free of the weights, and that the rest of the tape
/// does not read whole. It adds none for a tape that leaves the weights alone.
void add_data_sizes(const Pending& tape, const Weights& weights, Integers& sizes);

/// The kept results, a batch's too, that are free of the weights and whose bits may depend on the
/// program that computes them.
Slots inexact_setup_values(const Pending& tape, const Weights& weights);

}  // namespace winesap::python::pytorch
