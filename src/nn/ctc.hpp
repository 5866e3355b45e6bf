/// `ctc_loss`, with the other result that PyTorch's op has.
#pragma once

#include "winesap/nn/likelihoods.hpp"

namespace winesap::nn::functional {

struct CtcForward {
  Tensor loss;
  /// [batch, time, states]: the log-probability of having reached each state. The states of a
  /// target are its labels, with a blank before, between and after them.
  Tensor log_alpha;
};

CtcForward ctc_forward(const Tensor& log_probs, const Tensor& targets, const Tensor& input_lengths,
                       const Tensor& target_lengths, const CTCOptions& options);

}  // namespace winesap::nn::functional
