/// Implicit reparameterization: how a variate moves with a parameter while its quantile stays.
#pragma once

#include "winesap/tensor.hpp"

namespace winesap::random {

/// d x / d alpha, for a gamma variate `x` of scale 1.
Tensor gamma_variate_slope(const Tensor& alpha, const Tensor& x);
/// d x / d alpha / (1 - x), for a variate `x` of Beta(alpha, total - alpha), which each share of a
/// Dirichlet variate is.
Tensor dirichlet_variate_slope(const Tensor& x, const Tensor& alpha, const Tensor& total);

/// `x`, with that gradient to `alpha`. The two have one shape and one dtype.
Tensor reparameterized_gamma(const Tensor& alpha, const Tensor& x);

}  // namespace winesap::random
