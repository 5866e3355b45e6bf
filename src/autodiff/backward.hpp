/// The reverse pass: builds the graph of the gradients from the primitives' derivative rules.
#pragma once

#include "winesap/tensor.hpp"

namespace winesap {

/// The gradient of each of `sources`, given one for each of `results`. The sources must have been
/// made under a GradientScope that is still open.
Tensors backward(const Tensors& results, const Tensors& cotangents, const Tensors& sources);

}  // namespace winesap
