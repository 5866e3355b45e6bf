/// Scatters that reduce the updates of each element.
#pragma once

#include "winesap/tensor.hpp"

namespace winesap {

enum class ScatterReduction : std::uint8_t { Sum, Product, Mean, Max, Min };

/// As `scatter`, but the updates of one element are reduced, with its old value if `includes_self`.
/// The mean of integers is rounded down.
Tensor scatter_reduce(const Tensor& x, const Tensor& indices, const Tensor& updates, int axis,
                      ScatterReduction reduction, bool includes_self);

}  // namespace winesap
