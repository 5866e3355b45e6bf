/// For the front ends that keep attention's forward results and its seed themselves.
#pragma once

#include "ops/composites/attention.hpp"
#include "winesap/nn/attention.hpp"

namespace winesap::nn {

/// Checks the arguments of `scaled_dot_product_attention`, and gives what it computes.
AttentionProblem attention_problem(const Tensor& query, const Tensor& key, const Tensor& value,
                                   const AttentionOptions& options);

}  // namespace winesap::nn
