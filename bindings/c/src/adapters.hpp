/// What entries of bindings/api call where C++ takes or gives a value that C has no kind for.
#pragma once

#include <optional>
#include <string>
#include <utility>

#include "winesap/winesap.hpp"

namespace winesap::c {

Padding in_pairs(const Shape& widths);
std::optional<nn::RunningStatistics> running_statistics(const std::optional<Variable>& mean,
                                                        const std::optional<Variable>& variance);
std::vector<nn::RNNWeights> group_rnn_weights(const Tensors& weights, bool has_bias,
                                              bool has_projection);
std::function<Tensor(const Tensor&)> named_activation(const std::string& name);

/// The inputs, and then any targets. Empty if there is no batch.
Tensors listed(const std::optional<data::Batch>& batch);
std::pair<double, double> loss_and_accuracy(const train::Metrics& metrics);

/// `train::compile_step`, for an optimizer whose handle may be freed first.
CompiledFunction compile_owning_step(const std::shared_ptr<const optim::Optimizer>& optimizer,
                                     const ScalarFunction& loss, const train::StepOptions& options);

}  // namespace winesap::c
