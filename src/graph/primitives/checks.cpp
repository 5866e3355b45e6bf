/// The primitives of graph/checks.hpp.
#include <array>

#include "graph/primitive.hpp"
#include "winesap/ops.hpp"

namespace winesap {
namespace {

Tensor recover_gradient(const Backward& b) {
  return b.which == 0 ? where(b.input(2), 0, b.grad) : where(b.input(2), b.grad, 0);
}

constexpr std::array kChecks{
    Primitive{Op::Check, "check", given_shape, given_dtype, Fusion::Check},
    Primitive{Op::Depend, "depend", first_shape, first_dtype, Fusion::Check,
              [](const Backward& b) { return b.grad; }},
    Primitive{Op::Failed, "failed", given_shape, given_dtype, Fusion::Check},
    Primitive{Op::Recover, "recover", first_shape, first_dtype, Fusion::Check, recover_gradient},
};

}  // namespace

std::span<const Primitive> check_primitives() { return kChecks; }

}  // namespace winesap
