/// `cond` for front ends that hold back writes of their own in its branches.
#pragma once

#include <array>
#include <functional>

#include "winesap/tensor.hpp"

namespace winesap {

/// Called once both branches are traced. It gives more values to choose between: those if true,
/// and those if false.
using HeldValues = std::function<std::array<Tensors, 2>()>;

/// As `cond`. The chosen held values follow the results.
Tensors cond_with_held_values(const Tensor& predicate, const std::function<Tensors()>& if_true,
                              const std::function<Tensors()>& if_false, const HeldValues& held);

}  // namespace winesap
