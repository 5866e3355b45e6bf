/// The reverse pass: builds the graph of the gradients from the primitives' derivative rules.
#pragma once

#include "graph/scopes.hpp"
#include "winesap/tensor.hpp"

namespace winesap {

/// Zeros that stand for the gradient of a source that no result depends on.
Tensor absent_gradient_like(const Tensor& source);
/// Whether `gradient` is defined, and is not such zeros.
bool has_gradient(const Tensor& gradient);

/// The gradient of each of `sources`, given one for each of `results`; an undefined one stands for
/// zeros. The graph between them must have been made under a GradientScope that is still open.
/// Gradients stop at a source, even one that was computed from another.
Tensors backward(const Tensors& results, const Tensors& cotangents, const Tensors& sources);

/// Tensors with the values of `results`, whose gradients go to `inputs` by `rule` alone.
/// A gradient must be in progress.
Tensors with_derivative(const Tensors& inputs, const Tensors& results, CustomDerivative::Rule rule);

/// The inputs of a node, and those of its custom derivative.
Tensors value_and_gradient_inputs(const Node& node);

}  // namespace winesap
