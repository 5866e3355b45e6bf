/// The loss of each sample under integer labels. Labels select through a mask and not a gather, so
/// that the loss and its gradient fuse with the row-wise kernel that computes the log-softmax.
#pragma once

#include "winesap/tensor.hpp"

namespace winesap {

struct LabelLoss {
  /// For each sample, as `checked_indices` gives them.
  Tensor labels;
  /// For each class, or undefined.
  Tensor weight;
  double smoothing = 0;

  /// Bools [..., classes], which are true at each sample's label.
  Tensor mask(Size classes) const;
};

/// The last axis of `log_probabilities` and of `logits` is the class.
Tensor negative_log_likelihoods(const Tensor& log_probabilities, const LabelLoss& loss);
Tensor cross_entropies(const Tensor& logits, const LabelLoss& loss);

}  // namespace winesap
