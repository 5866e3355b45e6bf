/// The core's functions that the package's modules and the tables of Keras and PyTorch share.
#include <nanobind/stl/tuple.h>

#include "binding.hpp"
#include "callback.hpp"
#include "nn/attention_problem.hpp"
#include "nn/blocks.hpp"
#include "nn/ctc.hpp"
#include "ops/composites/reparameterized.hpp"
#include "ops/composites/softmax.hpp"
#include "ops/composites/standardize.hpp"
#include "ops/composites/tiled_attention.hpp"
#include "ops/dropout.hpp"
#include "ops/gamma.hpp"
#include "ops/numpy_math.hpp"
#include "ops/sampling.hpp"
#include "ops/saved_gradients.hpp"
#include "ops/scatter_reduce.hpp"
#include "ops/spatial_axes.hpp"
#include "ops/statistics.hpp"
#include "optim/update_rules.hpp"
#include "winesap/ops.hpp"

namespace winesap::python {
namespace {

void bind_numpy_math(nb::module_& module) {
  define(module, "cbrt", winesap::cbrt);
  define(module, "divide_no_nan", divide_no_nan);
  define(module, "exp2", winesap::exp2);
  define(module, "fmax", winesap::fmax);
  define(module, "fmin", winesap::fmin);
  define(module, "gammainc", gammainc);
  define(module, "heaviside", heaviside);
  define(module, "isclose", isclose);
  define(module, "lerp", winesap::lerp);
  define(module, "linspace", linspace);
  define(module, "logaddexp2", logaddexp2);
  define(module, "nan_to_num", nan_to_num);
  define(module, "round_decimals", round_decimals);
  define(module, "rsqrt", winesap::rsqrt);
  define(module, "sinc", sinc);
  define(module, "xlogy", xlogy);
}

std::pair<Tensor, Tensor> values_and_indices(const TopK& found) {
  return {found.values, found.indices};
}

void bind_statistics(nb::module_& module) {
  nb::enum_<QuantileMethod>(module, "QuantileMethod")
      .value("linear", QuantileMethod::Linear)
      .value("lower", QuantileMethod::Lower)
      .value("higher", QuantileMethod::Higher)
      .value("midpoint", QuantileMethod::Midpoint)
      .value("nearest", QuantileMethod::Nearest);
  define(module, "quantile", quantile);
  define(module, "kth_smallest", [](const Tensor& x, std::int64_t rank, int axis) {
    return values_and_indices(kth_smallest(x, rank, axis));
  });
  define(module, "lower_median", [](const Tensor& x, int axis, bool skips_nan) {
    return values_and_indices(lower_median(x, axis, skips_nan));
  });
  define(module, "find_equal_rows", [](const Tensor& rows) {
    const EqualRows found = find_equal_rows(rows);
    return std::tuple(found.order, found.is_first, found.labels, found.inverse);
  });
  define(module, "standardize_by",
         [](const Tensor& x, const Tensor& average, const Tensor& variance, double eps,
            const std::optional<Tensor>& factor) {
           return standardize_by(x, average, variance, eps, or_undefined(factor));
         });
  define(module, "sum_pool", sum_pool);
  define(module, "vector_norm", vector_norm);
  define(module, "weight_norm", weight_norm);
  define(module, "cdist", cdist);
  define(module, "sparsemax", sparsemax);
}

void bind_scatter_reduce(nb::module_& module) {
  nb::enum_<ScatterReduction>(module, "ScatterReduction")
      .value("sum", ScatterReduction::Sum)
      .value("prod", ScatterReduction::Product)
      .value("mean", ScatterReduction::Mean)
      .value("max", ScatterReduction::Max)
      .value("min", ScatterReduction::Min);
  define(module, "scatter_reduce", scatter_reduce);
}

void bind_sampling(nb::module_& module) {
  define(module, "uniform_for", random::uniform_for);
  define(module, "wide_bits", random::wide_bits);
  define(module, "integers", random::integers);
  define(module, "bernoulli_variates", random::bernoulli_variates);
  define(module, "beta_variates", random::beta_variates);
  define(module, "binomial_variates", random::binomial_variates);
  define(module, "poisson_variates", random::poisson_variates);
  define(module, "gamma_variates", random::gamma_variates);
  define(module, "dirichlet_variates", random::dirichlet_variates);
  define(module, "gamma_variate_slope", random::gamma_variate_slope);
  define(module, "dirichlet_variate_slope", random::dirichlet_variate_slope);
  define(module, "dropout_mask", dropout_mask);
  define(module, "apply_dropout", apply_dropout);
  define(module, "scale_kept", scale_kept);
}

/// PyTorch keeps a forward op's results for its backward op, and gives that op nothing else.
/// The keys may have fewer heads. See `AttentionProblem` for `known`.
Tensors attention_with_statistics(const Tensors& known, const Tensor& query, const Tensor& key,
                                  const Tensor& value, const std::optional<Tensor>& mask,
                                  const std::optional<Tensor>& seed, double dropout, bool is_causal,
                                  std::optional<double> scale) {
  AttentionProblem problem = nn::attention_problem(
      query, key, value, {or_undefined(mask), dropout, is_causal, scale, true});
  if (seed) {
    problem.seed = astype(*seed, DType::UInt64);
    problem.stream = zeros_like(problem.seed);
  }
  problem.known = known;
  return attend_with_statistics(problem);
}

void bind_backward_parts(nb::module_& module) {
  define(module, "mean_and_rstd", [](const Tensor& x, const Axes& axes, double eps) {
    const Standardized found = standardize(x, axes, eps);
    return std::pair(found.average, found.rstd);
  });
  define(module, "logsumexp_of_scores",
         [](const Tensor& query, const Tensor& key, const std::optional<Tensor>& mask, double scale,
            bool is_causal) {
           return logsumexp_of_scores({query, key, {}, or_undefined(mask), {scale, 0, is_causal}});
         });
  define(module, "attention_with_statistics", attention_with_statistics);
  define(module, "ctc_forward",
         [](const Tensor& log_probs, const Tensor& targets, const Tensor& input_lengths,
            const Tensor& target_lengths, std::int64_t blank) {
           const auto found = nn::functional::ctc_forward(
               log_probs, targets, input_lengths, target_lengths, {blank, nn::Reduction::None});
           return std::pair(found.loss, found.log_alpha);
         });
  define(module, "places_of_adaptive_maxima", places_of_adaptive_maxima);
  define(module, "norm_backward",
         [](const Tensor& gradient, const Tensor& x, const Tensor& average, const Tensor& rstd,
            const std::optional<Tensor>& weight, const Axes& axes, const Axes& shared_axes) {
           const NormGradients found =
               norm_backward(gradient, x, average, rstd, or_undefined(weight), axes, shared_axes);
           return std::tuple(found.input, found.weight, found.bias);
         });
  define(module, "sigmoid_backward", sigmoid_backward);
  define(module, "tanh_backward", tanh_backward);
  define(module, "softmax_backward", softmax_backward);
  define(module, "log_softmax_backward", log_softmax_backward);
  define(module, "masked_softmax", [](const Tensor& scores, int axis) {
    return softmax_of_scores(scores, {axis, scores.dtype(), true});
  });
}

optim::Hyperparameter as_hyperparameter(const Operand& given) {
  return {given.tensor().defined() ? 0 : given.number().as<double>(), given.tensor()};
}

/// Each takes and gives the state of one parameter, with None for what is not in use.
void bind_update_rules(nb::module_& module) {
  using optim::AdamRule;
  using optim::SGDRule;
  using Unused = const std::optional<Tensor>&;
  const auto if_used = [](const Tensor& x) {
    return x.defined() ? std::optional(x) : std::nullopt;
  };
  define(module, "adam_update",
         [=](const Tensor& weight, const Tensor& mean, const Tensor& square, Unused largest,
             const Tensor& gradient, const Tensor& step, const Tensor& rate, const Operand& beta1,
             const Operand& beta2, const Operand& eps, const Operand& decay, bool decoupled) {
           const AdamRule rule({rate, as_hyperparameter(beta1), as_hyperparameter(beta2),
                                as_hyperparameter(eps), as_hyperparameter(decay), decoupled});
           const AdamRule::State next = rule.next({weight, mean, square, or_undefined(largest)},
                                                  gradient, rule.corrected_scalars(step));
           return std::tuple(next.weight, next.exp_avg, next.exp_avg_sq,
                             if_used(next.max_exp_avg_sq));
         });
  define(module, "sgd_update",
         [=](const Tensor& weight, Unused buffer, const Tensor& gradient, Unused intake,
             const Tensor& rate, const Operand& decay, const Operand& momentum, bool nesterov) {
           const SGDRule rule{rate, as_hyperparameter(decay),
                              as_hyperparameter(buffer ? momentum : Operand(0)), nesterov};
           const SGDRule::State next =
               rule.next({weight, or_undefined(buffer)}, gradient, or_undefined(intake));
           return std::pair(next.weight, if_used(next.momentum_buffer));
         });
  define(module, "next_loss_scale",
         [](const Tensor& scale, const Tensor& tracker, const Tensor& is_finite, double growth,
            double backoff, std::int64_t interval) {
           const optim::LossScale next = optim::next_loss_scale(
               {scale, tracker}, is_finite,
               {.growth_factor = growth, .backoff_factor = backoff, .growth_interval = interval});
           return std::pair(next.scale, next.growth_tracker);
         });
}

/// The parts are the user's modules, which may wait, so no lock is held around them.
void bind_blocks(nb::module_& module) {
  using Part = const nn::LayerFunction&;
  using Parts = const std::vector<nn::LayerFunction>&;
  define_waiting(module, "transformer_layer",
                 [](const Tensor& input, Parts attentions, Parts norms, Part linear1,
                    Part activation, Part linear2, double dropout, bool norm_first) {
                   return nn::transformer_layer(input, {attentions, norms, linear1, activation,
                                                        linear2, dropout, norm_first});
                 });
  define_waiting(
      module, "lora_adapt",
      [](const Tensor& input, const Tensor& plain, Part dropout, Part down, Part up,
         double scaling) { return nn::lora_adapt(input, plain, {dropout, down, up, scaling}); });
  define(module, "lora_merge", nn::lora_merge);
}

}  // namespace

void bind_shared_numerics(nb::module_& module) {
  bind_numpy_math(module);
  bind_statistics(module);
  bind_scatter_reduce(module);
  bind_sampling(module);
  bind_backward_parts(module);
  bind_update_rules(module);
  bind_blocks(module);
}

}  // namespace winesap::python
