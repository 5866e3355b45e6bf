/// The reference computes a loop as so many copies of its body, and attention by its definition.
#pragma once

#include "winesap/tensor.hpp"

namespace winesap::verify {

/// Tensors of the same values, with neither behind them. Every loop must have a length above 0.
Tensors unroll_loops(const Tensors& tensors);

}  // namespace winesap::verify
