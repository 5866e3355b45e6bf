#include "ops/composites/silu.hpp"

#include "graph/composite.hpp"
#include "ops/common.hpp"
#include "winesap/ops.hpp"

namespace winesap {
namespace {

class Silu final : public Composite {
 public:
  std::string_view name() const override { return "silu"; }
  TensorTypes output_types(const Tensors& inputs) const override { return types_of(inputs); }
  bool is_batched_along(int /*axis*/, const Tensors& /*inputs*/) const override { return true; }

  Tensors decompose(const Tensors& inputs) const override {
    return {inputs[0] * logistic(inputs[0])};
  }

  // The derivative of the decomposition divides twice more, which 16-bit loads do not hide.
  Tensors vjp(const VjpArguments& call) const override {
    const Tensor& x = call.inputs[0];
    const Tensor gate = logistic(x);
    return {call.cotangents[0] * (gate * (x * (1 - gate) + 1))};
  }
};

}  // namespace

Tensor sigmoid_weighted(const Tensor& x) { return apply_composite(Silu(), {x})[0]; }

}  // namespace winesap
