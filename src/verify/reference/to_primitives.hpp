/// Brings a graph into the form that the reference computes.
#pragma once

#include "winesap/tensor.hpp"

namespace winesap::verify {

/// Unrolls loops, decomposes composites, and makes each `cond` a selection.
Tensors to_primitives(const Tensors& tensors);

}  // namespace winesap::verify
