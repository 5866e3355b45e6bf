/// The reference computes a loop as so many copies of its body.
#pragma once

#include "winesap/tensor.hpp"

namespace winesap::verify {

/// Tensors of the same values, with no loop behind them. Every loop must have a length above 0.
Tensors unroll_loops(const Tensors& tensors);

}  // namespace winesap::verify
