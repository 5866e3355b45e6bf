#include "ops/composites/cross_entropy.hpp"

#include "graph/composite.hpp"
#include "ops/common.hpp"
#include "winesap/ops.hpp"

namespace winesap {
namespace {

/// (logits, labels, and maybe class weights) to the loss of each sample.
class CrossEntropy final : public Composite {
 public:
  explicit CrossEntropy(double smoothing) : smoothing_(smoothing) {}

  std::string_view name() const override { return "cross_entropy"; }
  std::vector<Field> fields() const override { return {{"smoothing", smoothing_}}; }
  TensorTypes output_types(const Tensors& inputs) const override {
    return {{inputs[1].shape(), dtype_for(inputs)}};
  }

  Tensors decompose(const Tensors& inputs) const override {
    const LabelLoss loss{inputs[1], inputs.size() > 2 ? inputs[2] : Tensor(), smoothing_};
    return {astype(negative_log_likelihoods(log_softmax(inputs[0]), loss), dtype_for(inputs))};
  }

 private:
  static DType dtype_for(const Tensors& inputs) {
    const DType dtype = floating_dtype(inputs[0]);
    return inputs.size() > 2 ? promote_types(dtype, inputs[2].dtype()) : dtype;
  }

  double smoothing_;
};

}  // namespace

Tensor LabelLoss::mask(Size classes) const {
  const Tensor all =
      make_tensor({.op = Op::Iota, .shape = {classes}, .dtype = labels.dtype()}, labels.device());
  return equal(expand_dims(labels, -1), all);
}

Tensor negative_log_likelihoods(const Tensor& log_probabilities, const LabelLoss& loss) {
  const Tensor weighted =
      loss.weight.defined() ? log_probabilities * loss.weight : log_probabilities;
  const Tensor chosen = sum(where(loss.mask(log_probabilities.length(-1)), weighted, 0), {-1});
  if (loss.smoothing == 0) return -chosen;
  return -(chosen * (1 - loss.smoothing) + mean(weighted, {-1}) * loss.smoothing);
}

Tensor cross_entropies(const Tensor& logits, const LabelLoss& loss) {
  Tensors inputs{logits, loss.labels};
  if (loss.weight.defined()) inputs.push_back(loss.weight);
  return apply_composite(CrossEntropy(loss.smoothing), inputs)[0];
}

}  // namespace winesap
