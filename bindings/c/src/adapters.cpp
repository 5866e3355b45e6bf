#include "adapters.hpp"

#include <limits>

#include "errors.hpp"

namespace winesap::c {

Padding in_pairs(const Shape& widths) {
  if (widths.size() % 2 != 0) {
    throw ShapeError("pad: the widths " + to_string(widths) + " must be two for each axis");
  }
  Padding pairs;
  for (size_t at = 0; at < widths.size(); at += 2) pairs.emplace_back(widths[at], widths[at + 1]);
  return pairs;
}

std::optional<nn::RunningStatistics> running_statistics(const std::optional<Variable>& mean,
                                                        const std::optional<Variable>& variance) {
  if (mean && variance) return nn::RunningStatistics{*mean, *variance};
  if (mean || variance) refuse("running_mean", "and running_var must be given together");
  return std::nullopt;
}

std::vector<nn::RNNWeights> group_rnn_weights(const Tensors& weights, bool has_bias,
                                              bool has_projection) {
  size_t next = 0;
  const auto read = [&](bool exists) {
    if (!exists) return Tensor();
    if (next == weights.size()) refuse("weights", "ends within a layer; check bias and proj_size");
    return weights[next++];
  };
  std::vector<nn::RNNWeights> groups;
  while (next < weights.size()) {
    groups.push_back(
        {read(true), read(true), read(has_bias), read(has_bias), read(has_projection)});
  }
  return groups;
}

std::function<Tensor(const Tensor&)> named_activation(const std::string& name) {
  if (name == "relu") return nn::functional::relu;
  if (name != "gelu") refuse("activation", R"(must be "relu" or "gelu")");
  return [](const Tensor& input) { return nn::functional::gelu(input); };
}

Tensors listed(const std::optional<data::Batch>& batch) {
  if (!batch) return {};
  return batch->targets.defined() ? Tensors{batch->inputs, batch->targets} : Tensors{batch->inputs};
}

std::pair<double, double> loss_and_accuracy(const train::Metrics& metrics) {
  return {metrics.loss, metrics.accuracy.value_or(std::numeric_limits<double>::quiet_NaN())};
}

CompiledFunction compile_owning_step(const std::shared_ptr<const optim::Optimizer>& optimizer,
                                     const ScalarFunction& loss,
                                     const train::StepOptions& options) {
  return train::compile_step(
      *optimizer, [loss, held = optimizer](const Tensors& batch) { return loss(batch); }, options);
}

}  // namespace winesap::c
