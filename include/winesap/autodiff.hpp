/// Reverse-mode derivatives. They are built from ops, so they can be differentiated again.
/// Reading a tensor that carries a gradient throws UsageError: read its `stop_gradient`.
#pragma once

#include <functional>

#include "winesap/variable.hpp"

namespace winesap {

using Function = std::function<Tensors(const Tensors&)>;
/// A function that returns a floating tensor with one element.
using ScalarFunction = std::function<Tensor(const Tensors&)>;

struct ValuesAndGradients {
  Tensors values;
  Tensors gradients;
};

struct ValueAndGradients {
  Tensor value;
  Tensors gradients;
};

/// Calls `function` on `inputs`, and pulls `cotangents`, one for each result, back to each input.
/// Inputs must be floating. An input that no result depends on gets zeros.
ValuesAndGradients vjp(const Function& function, const Tensors& inputs, const Tensors& cotangents);

ValueAndGradients value_and_grad(const ScalarFunction& function, const Tensors& inputs);
Tensors grad(const ScalarFunction& function, const Tensors& inputs);

/// Differentiates with respect to variables that `function` reads, such as a model's parameters.
ValueAndGradients value_and_grad(const std::function<Tensor()>& function,
                                 const Variables& variables);
Tensors grad(const std::function<Tensor()>& function, const Variables& variables);

/// The values of `results`, with a derivative of your own. `pull_back` gets a gradient for each
/// result and returns one for each of `inputs`, or an undefined tensor for none. Any other tensor
/// that went into the results, such as a weight, gets the gradient of the ops that computed them.
///
///     // Rounds, and passes the gradient straight through.
///     custom_vjp({x}, {round(x)}, [](const Tensors& gradients) { return gradients; });
Tensors custom_vjp(const Tensors& inputs, const Tensors& results, const Function& pull_back);

/// Calls `function` once. The backward pass computes again whatever it computed from `inputs`, so
/// that none of that is held in memory meanwhile. Random numbers come out the same, and variables
/// are written once. Variables and captured tensors get their gradients as usual.
Tensors checkpoint(const Function& function, const Tensors& inputs);

}  // namespace winesap
