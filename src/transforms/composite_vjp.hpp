/// The derivative of a composite node.
#pragma once

#include "graph/composite.hpp"

namespace winesap {

/// That of the composite's own rule, or else that of its decomposition.
Tensors composite_vjp(const std::shared_ptr<const Composite>& composite, const VjpArguments& call);

}  // namespace winesap
