/// What batch, layer and group norm have in common.
#pragma once

#include "winesap/tensor.hpp"

namespace winesap::nn {

/// The moments keep the reduced axes, with length 1.
struct Standardized {
  Tensor values;
  Tensor average;
  Tensor variance;
};

/// `(x - average) / sqrt(variance + eps)` over `axes`. The moments are exact as in two passes, yet
/// `x` is read from memory once for them, and once for the sums of the gradient.
/// The values are multiplied by `factor`, if it is given, which must not vary along the axes.
Standardized standardize(const Tensor& x, const Axes& axes, double eps, const Tensor& factor = {});

}  // namespace winesap::nn
