/// Derivatives that the library's own composite ops give.
#pragma once

#include "winesap/autodiff.hpp"

namespace winesap {

/// As `custom_vjp`, but `pull_back` is the whole derivative: nothing else that the results were
/// computed from gets a gradient.
Tensors replace_vjp(const Tensors& inputs, const Tensors& results, const Function& pull_back);

}  // namespace winesap
