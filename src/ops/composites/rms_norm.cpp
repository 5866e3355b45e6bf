#include "ops/composites/rms_norm.hpp"

#include "graph/composite.hpp"
#include "winesap/ops.hpp"

namespace winesap {
namespace {

class RmsNorm final : public Composite {
 public:
  RmsNorm(Axes axes, double eps) : axes_(std::move(axes)), eps_(eps) {}

  std::string_view name() const override { return "rms_norm"; }
  std::vector<Field> fields() const override { return {{"axes", axes_}, {"eps", eps_}}; }
  TensorTypes output_types(const Tensors& inputs) const override { return types_of(inputs); }

  Tensors decompose(const Tensors& inputs) const override {
    const Tensor& x = inputs[0];
    return {x * (1 / sqrt(mean(square(x), axes_, true) + eps_))};
  }

 private:
  Axes axes_;
  double eps_;
};

}  // namespace

Tensor rms_normalize(const Tensor& x, const Axes& axes, double eps) {
  return apply_composite(RmsNorm(axes, eps), {x})[0];
}

}  // namespace winesap
