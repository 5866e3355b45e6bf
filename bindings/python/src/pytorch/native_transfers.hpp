/// `item()`, `cpu()` and `to(device)` with no Python objects, for the tensors that a loop moves at
/// each step. All else goes to the kernels behind, and so do errors, which only Python can raise
/// with their own types.
#pragma once

#include "tape.hpp"

namespace winesap::python::pytorch {

/// `elements` has one for each dtype to serve, by its number among PyTorch's ScalarTypes. The tape
/// must live as long as the process.
void interpose_transfers(Tape& tape, libtorch::DispatchKey key, libtorch::DispatchKey cpu_key,
                         std::vector<std::pair<std::int64_t, Element>> elements);

}  // namespace winesap::python::pytorch
