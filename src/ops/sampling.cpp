#include "ops/sampling.hpp"

#include <limits>

#include "graph/checks.hpp"
#include "ops/common.hpp"
#include "ops/composites/reparameterized.hpp"
#include "winesap/ops.hpp"

namespace winesap::random {
namespace {

double smallest_normal_of(DType dtype) {
  if (dtype == DType::Float64) return std::numeric_limits<double>::min();
  return dtype == DType::Float16 ? 0x1p-14 : std::numeric_limits<float>::min();
}

/// In the dtype that their exponentials are taken in.
Tensor wide_log_gamma_variates(const Tensor& alphas, const Generator& generator) {
  return astype(log_gamma_variates(stop_gradient(alphas), generator),
                as_wide_floating(alphas).dtype());
}

}  // namespace

Tensor unit_interval(const Tensor& bits) {
  return astype(bitwise_right_shift(bits, 8), DType::Float32) * 0x1p-24;
}

Tensor open_unit_interval(const Shape& shape, const Generator& generator) {
  return astype(bitwise_right_shift(generator.bits(shape), 8) | 1, DType::Float32) * 0x1p-24;
}

Tensor uniform_for(const Shape& shape, DType dtype, const Generator& generator) {
  Tensor values = uniform(shape, 0, 1, generator);
  if (dtype != DType::Float16 && dtype != DType::BFloat16) return values;
  const double steps = dtype == DType::Float16 ? 0x1p11 : 0x1p8;
  return floor(values * steps) / steps;
}

Tensor wide_bits(const Shape& shape, const Generator& generator) {
  const Tensor upper = bitwise_left_shift(astype(generator.bits(shape), DType::UInt64), 32);
  return upper | generator.bits(shape);
}

Tensor integers(const Shape& shape, const Operand& low, const Operand& count,
                const Generator& generator) {
  return astype(wide_bits(shape, generator) % count, DType::Int64) + low;
}

Tensor bernoulli_variates(const Tensor& probabilities, const Generator& generator) {
  return checked(uniform(probabilities.shape(), 0, 1, generator) < probabilities,
                 ~((probabilities >= 0) & (probabilities <= 1)),
                 {"bernoulli: a probability is not from 0 to 1; apply a sigmoid to logits", false});
}

Tensor beta_variates(const Tensor& a, const Tensor& b, const Generator& generator) {
  const Tensor first = log_gamma_variates(a, generator);
  return 1 / (1 + exp(log_gamma_variates(b, generator) - first));
}

Tensor gamma_variates(const Tensor& alphas, const Generator& generator) {
  const DType dtype = floating_dtype(alphas);
  const Tensor drawn =
      maximum(exp(wide_log_gamma_variates(alphas, generator)), smallest_normal_of(dtype));
  return astype(reparameterized_gamma(as_wide_floating(alphas), drawn), dtype);
}

Tensor dirichlet_variates(const Tensor& alphas, const Generator& generator) {
  const DType dtype = floating_dtype(alphas);
  const Tensor shares = astype(softmax(wide_log_gamma_variates(alphas, generator)), dtype);
  const Tensor one = make_constant(1, {}, dtype, alphas.device());
  return clip(shares, smallest_normal_of(dtype), nextafter(one, 0));
}

}  // namespace winesap::random
