/// Random draws whose parameters are tensors, or reach further than those of winesap/random.hpp.
#pragma once

#include "winesap/ops/elementwise.hpp"
#include "winesap/random.hpp"

namespace winesap::random {

/// From each uint32, a multiple of 2^-24 in [0, 1), which float32 holds exactly.
Tensor unit_interval(const Tensor& bits);
/// Odd multiples of 2^-24, which float32 holds exactly, and which are never 0 or 1.
Tensor open_unit_interval(const Shape& shape, const Generator& generator);
/// Uniform float32 values in [0, 1) that stay below 1 when they are rounded to `dtype`.
Tensor uniform_for(const Shape& shape, DType dtype, const Generator& generator);
/// Uniform uint64 values. Their remainder by a range of 32 bits has a bias below 2^-32.
Tensor wide_bits(const Shape& shape, const Generator& generator);
/// int64 values from `low` to `low + count - 1`. `count` is a positive number or a uint64 tensor.
Tensor integers(const Shape& shape, const Operand& low, const Operand& count,
                const Generator& generator);

/// A bool for each of `probabilities`. One that is not from 0 to 1 makes every read throw.
Tensor bernoulli_variates(const Tensor& probabilities, const Generator& generator);
/// A float32 value for each pair of elements. The two have one shape.
Tensor beta_variates(const Tensor& a, const Tensor& b, const Generator& generator);
/// A gamma value of scale 1 for each of `alphas`, with the implicit reparameterized gradient. As in
/// PyTorch, none is below the smallest normal number of its dtype, which is that of `alphas`.
Tensor gamma_variates(const Tensor& alphas, const Generator& generator);
/// Shares along the last axis, which likewise are never 0, and never 1.
Tensor dirichlet_variates(const Tensor& alphas, const Generator& generator);

/// An int64 count for each of `rates`. One that is not from 0 to 2^62 makes every read throw.
Tensor poisson_variates(const Tensor& rates, const Generator& generator);
/// An int64 count for each pair that broadcasts. A probability beyond 0 or 1 counts as that.
Tensor binomial_variates(const Tensor& trials, const Tensor& probabilities,
                         const Generator& generator);

}  // namespace winesap::random
