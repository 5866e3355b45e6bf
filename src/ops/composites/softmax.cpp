#include "ops/composites/softmax.hpp"

#include <cmath>

#include "graph/composite.hpp"
#include "graph/shape.hpp"
#include "ops/common.hpp"
#include "winesap/ops.hpp"

namespace winesap {
namespace {

/// Once it is subtracted, no exponential overflows.
Tensor row_max(const Tensor& x, int axis) {
  return element_count(x.shape()) == 0 ? x : stop_gradient(max(x, {axis}, true));
}

class Softmax final : public Composite {
 public:
  explicit Softmax(const SoftmaxOptions& options) : options_(options) {}

  std::string_view name() const override { return "softmax"; }
  std::vector<Field> fields() const override {
    return {{"axis", Size(options_.axis)},
            {"dtype", Size(static_cast<int>(options_.dtype))},
            {"zeros_if_masked", Size(options_.zeros_if_masked)}};
  }
  TensorTypes output_types(const Tensors& inputs) const override {
    return {{inputs[0].shape(), options_.dtype}};
  }

  Tensors decompose(const Tensors& inputs) const override {
    const Tensor largest = row_max(inputs[0], options_.axis);
    const auto unless_masked = [&](const Tensor& x, int otherwise) {
      return options_.zeros_if_masked ? where(equal(largest, -HUGE_VAL), otherwise, x) : x;
    };
    const Tensor powers = exp(inputs[0] - unless_masked(largest, 0));
    return {astype(powers / unless_masked(sum(powers, {options_.axis}, true), 1), options_.dtype)};
  }

  Tensors vjp(const VjpArguments& call) const override {
    return {astype(softmax_backward(call.cotangents[0], call.outputs[0], options_.axis),
                   call.inputs[0].dtype())};
  }

 private:
  SoftmaxOptions options_;
};

/// The derivative of its decomposition reuses the exponentials, and so needs none of its own.
class LogSoftmax final : public Composite {
 public:
  explicit LogSoftmax(int axis) : axis_(axis) {}

  std::string_view name() const override { return "log_softmax"; }
  std::vector<Field> fields() const override { return {{"axis", Size(axis_)}}; }
  TensorTypes output_types(const Tensors& inputs) const override { return types_of(inputs); }

  Tensors decompose(const Tensors& inputs) const override {
    const Tensor shifted = inputs[0] - row_max(inputs[0], axis_);
    return {shifted - log(sum(exp(shifted), {axis_}, true))};
  }

 private:
  int axis_;
};

}  // namespace

Tensor softmax_of_scores(const Tensor& scores, const SoftmaxOptions& options) {
  return apply_composite(Softmax(options), {scores})[0];
}

Tensor softmax(const Tensor& x, int axis) {
  const int along = normalize_axis("softmax", axis, x.ndim());
  const Tensor wide = as_wide_floating(x);
  return astype(softmax_of_scores(wide, {along, wide.dtype()}), floating_dtype(x));
}

Tensor log_softmax(const Tensor& x, int axis) {
  const LogSoftmax composite(normalize_axis("log_softmax", axis, x.ndim()));
  return astype(apply_composite(composite, {as_wide_floating(x)})[0], floating_dtype(x));
}

Tensor softmax_backward(const Tensor& gradient, const Tensor& y, int axis) {
  const Tensor probabilities = as_wide_floating(y);
  const Tensor wide = as_wide_floating(gradient);
  return probabilities * (wide - sum(wide * probabilities, {axis}, true));
}

Tensor log_softmax_backward(const Tensor& gradient, const Tensor& y, int axis) {
  const Tensor wide = as_wide_floating(gradient);
  return wide - exp(as_wide_floating(y)) * sum(wide, {axis}, true);
}

}  // namespace winesap
