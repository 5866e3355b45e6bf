/// `nn::functional` and the spatial ops, with their options as plain arguments.
#include "winesap/nn.hpp"

#include "binding.hpp"
#include "winesap/ops.hpp"

namespace winesap::python {
namespace {

namespace functional = nn::functional;
using Maybe = const std::optional<Tensor>&;

void bind_activations(nb::module_& module) {
  define(module, "relu", functional::relu);
  define(module, "leaky_relu", functional::leaky_relu);
  define(module, "elu", functional::elu);
  define(module, "sigmoid", functional::sigmoid);
  define(module, "silu", functional::silu);
  define(module, "softplus", functional::softplus);
  define(module, "gelu", [](const Tensor& input, bool tanh) {
    return functional::gelu(input,
                            tanh ? nn::GeluApproximation::Tanh : nn::GeluApproximation::None);
  });
  define(module, "dropout", functional::dropout);
}

void bind_losses(nb::module_& module) {
  using nn::Reduction;
  using Label = std::optional<std::int64_t>;
  nb::enum_<Reduction>(module, "Reduction")
      .value("none", Reduction::None)
      .value("mean", Reduction::Mean)
      .value("sum", Reduction::Sum);
  define(module, "mse_loss", functional::mse_loss);
  define(module, "l1_loss", functional::l1_loss);
  define(module, "huber_loss", functional::huber_loss);
  define(module, "cross_entropy",
         [](const Tensor& input, const Tensor& target, Maybe weight, Label ignored,
            Reduction reduction, double smoothing) {
           return functional::cross_entropy(input, target,
                                            {or_undefined(weight), ignored, reduction, smoothing});
         });
  define(module, "nll_loss",
         [](const Tensor& input, const Tensor& target, Maybe weight, Label ignored,
            Reduction reduction) {
           return functional::nll_loss(input, target, {or_undefined(weight), ignored, reduction});
         });
  define(module, "binary_cross_entropy_with_logits",
         [](const Tensor& input, const Tensor& target, Maybe weight, Reduction reduction,
            Maybe pos_weight) {
           return functional::binary_cross_entropy_with_logits(
               input, target, {or_undefined(weight), reduction, or_undefined(pos_weight)});
         });
}

void bind_spatial(nb::module_& module) {
  nb::class_<ConvOptions>(module, "ConvOptions").def(nb::init<Shape, Shape, Shape, std::int64_t>());
  define(module, "conv",
         [](const Tensor& input, const Tensor& weight, Maybe bias, const ConvOptions& options) {
           return conv(input, weight, or_undefined(bias), options);
         });
  define(module, "conv_transpose",
         [](const Tensor& input, const Tensor& weight, Maybe bias, const ConvOptions& options,
            const Shape& output_padding) {
           return conv_transpose(input, weight, or_undefined(bias), options, output_padding);
         });

  nb::class_<PoolOptions>(module, "PoolOptions").def(nb::init<Shape, Shape, Shape, bool, bool>());
  define(module, "max_pool", max_pool);
  define(module, "avg_pool", avg_pool);
  define(module, "adaptive_max_pool", adaptive_max_pool);
  define(module, "adaptive_avg_pool", adaptive_avg_pool);

  nb::enum_<Interpolation>(module, "Interpolation")
      .value("nearest", Interpolation::Nearest)
      .value("nearest_exact", Interpolation::NearestExact)
      .value("linear", Interpolation::Linear)
      .value("cubic", Interpolation::Cubic);
  define(module, "interpolate", interpolate);
  nb::enum_<Border>(module, "Border")
      .value("reflect", Border::Reflect)
      .value("replicate", Border::Replicate)
      .value("circular", Border::Circular);
  define(module, "pad_border", pad_border);
}

void bind_norms(nb::module_& module) {
  define(module, "batch_norm",
         [](const Tensor& input, const std::optional<Variable>& average,
            const std::optional<Variable>& variance, Maybe weight, Maybe bias, bool training,
            double momentum, double eps) {
           std::optional<nn::RunningStatistics> running;
           if (average && variance) running = {*average, *variance};
           return functional::batch_norm(input, running, or_undefined(weight), or_undefined(bias),
                                         training, {eps, momentum});
         });
  define(module, "layer_norm",
         [](const Tensor& input, const Shape& shape, Maybe weight, Maybe bias, double eps) {
           return functional::layer_norm(input, shape, or_undefined(weight), or_undefined(bias),
                                         eps);
         });
  define(module, "rms_norm",
         [](const Tensor& input, const Shape& shape, Maybe weight, std::optional<double> eps) {
           return functional::rms_norm(input, shape, or_undefined(weight), eps);
         });
  define(module, "group_norm",
         [](const Tensor& input, std::int64_t groups, Maybe weight, Maybe bias, double eps) {
           return functional::group_norm(input, groups, or_undefined(weight), or_undefined(bias),
                                         eps);
         });
}

}  // namespace

void bind_nn(nb::module_& module) {
  bind_activations(module);
  bind_losses(module);
  bind_spatial(module);
  bind_norms(module);
  define(module, "linear", [](const Tensor& input, const Tensor& weight, Maybe bias) {
    return functional::linear(input, weight, or_undefined(bias));
  });
  define(module, "embedding", functional::embedding);
  define(module, "attention",
         [](const Tensor& query, const Tensor& key, const Tensor& value, Maybe mask, double dropout,
            bool causal, std::optional<double> scale, bool grouped) {
           return functional::scaled_dot_product_attention(
               query, key, value, {or_undefined(mask), dropout, causal, scale, grouped});
         });
}

}  // namespace winesap::python
