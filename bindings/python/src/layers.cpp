/// The rest of `nn`: sequences, the less common activations and losses, initializers, and the
/// distributions that they draw from.
#include <nanobind/stl/string_view.h>

#include "binding.hpp"
#include "ops/composites/recurrence.hpp"
#include "winesap/nn.hpp"
#include "winesap/random.hpp"

namespace winesap::python {
namespace {

void bind_more_activations(nb::module_& module) {
  namespace fn = nn::functional;
  define(module, "celu", fn::celu);
  define(module, "selu", fn::selu);
  define(module, "mish", fn::mish);
  define(module, "logsigmoid", fn::logsigmoid);
  define(module, "softsign", fn::softsign);
  define(module, "hardtanh", fn::hardtanh);
  define(module, "relu6", fn::relu6);
  define(module, "hardsigmoid", fn::hardsigmoid);
  define(module, "hardswish", fn::hardswish);
  define(module, "hardshrink", fn::hardshrink);
  define(module, "softshrink", fn::softshrink);
  define(module, "tanhshrink", fn::tanhshrink);
  define(module, "threshold", fn::threshold);
  define(module, "prelu", fn::prelu);
  define(module, "glu", fn::glu);
  define(module, "channel_dropout", fn::channel_dropout);
  define(module, "max_pool_indices", fn::max_pool_indices);
  define(module, "max_unpool", fn::max_unpool);
  define(module, "lp_pool", fn::lp_pool);
  define(module, "pixel_shuffle", fn::pixel_shuffle);
  define(module, "pixel_unshuffle", fn::pixel_unshuffle);
}

void bind_more_losses(nb::module_& module) {
  namespace fn = nn::functional;
  using nn::Reduction;
  nb::class_<nn::TripletMarginOptions>(module, "TripletMarginOptions")
      .def(nb::init<double, double, double, bool, Reduction>());
  nb::class_<nn::PoissonNLLOptions>(module, "PoissonNLLOptions")
      .def(nb::init<bool, bool, double, Reduction>());
  nb::class_<nn::GaussianNLLOptions>(module, "GaussianNLLOptions")
      .def(nb::init<bool, double, Reduction>());
  nb::class_<nn::CTCOptions>(module, "CTCOptions").def(nb::init<std::int64_t, Reduction, bool>());
  define(module, "normalize", fn::normalize);
  define(module, "cosine_similarity", fn::cosine_similarity);
  define(module, "pairwise_distance", fn::pairwise_distance);
  define(module, "margin_ranking_loss", fn::margin_ranking_loss);
  define(module, "hinge_embedding_loss", fn::hinge_embedding_loss);
  define(module, "cosine_embedding_loss", fn::cosine_embedding_loss);
  define(module, "triplet_margin_loss", fn::triplet_margin_loss);
  define(module, "smooth_l1_loss", fn::smooth_l1_loss);
  define(module, "soft_margin_loss", fn::soft_margin_loss);
  define(module, "kl_div", fn::kl_div);
  define(module, "poisson_nll_loss", fn::poisson_nll_loss);
  define(module, "gaussian_nll_loss", fn::gaussian_nll_loss);
  define(module, "ctc_loss", fn::ctc_loss);
  define(module, "binary_cross_entropy",
         [](const Tensor& input, const Tensor& target, const std::optional<Tensor>& weight,
            Reduction reduction) {
           return fn::binary_cross_entropy(input, target, or_undefined(weight), reduction);
         });
}

/// Five tensors for each layer and direction, in the order of RNNWeights.
std::vector<nn::RNNWeights> as_rnn_weights(const MaybeTensors& given) {
  const Tensors flat = or_undefined(given);
  std::vector<nn::RNNWeights> weights;
  for (std::size_t i = 0; i + 4 < flat.size(); i += 5) {
    weights.push_back({flat[i], flat[i + 1], flat[i + 2], flat[i + 3], flat[i + 4]});
  }
  return weights;
}

void bind_recurrent_cell(nb::module_& module) {
  nb::enum_<CellKind>(module, "CellKind")
      .value("plain", CellKind::Plain)
      .value("lstm", CellKind::LSTM)
      .value("gru", CellKind::GRU);
  nb::enum_<CellActivation>(module, "CellActivation")
      .value("linear", CellActivation::Linear)
      .value("tanh", CellActivation::Tanh)
      .value("relu", CellActivation::ReLU)
      .value("sigmoid", CellActivation::Sigmoid)
      .value("hard_sigmoid", CellActivation::HardSigmoid);
  nb::class_<RecurrentCell> cell(module, "RecurrentCell");
  cell.def(nb::init<CellKind>()).def(nb::init<CellKind, CellActivation, CellActivation, bool>());
  define(cell, "apply_gates", &RecurrentCell::apply_gates);
  define(cell, "run",
         [](const RecurrentCell& self, const Tensor& from_input, const Tensors& state,
            const Tensor& weight, const std::optional<Tensor>& bias,
            const std::optional<Tensor>& mask) {
           const RecurrenceResult result = recurrence(
               self, from_input, state, {weight, or_undefined(bias)}, or_undefined(mask));
           return std::pair(result.outputs, result.state);
         });
}

void bind_recurrent(nb::module_& module) {
  bind_recurrent_cell(module);
  using nn::RNNMode;
  nb::enum_<RNNMode>(module, "RNNMode")
      .value("tanh", RNNMode::Tanh)
      .value("relu", RNNMode::ReLU)
      .value("lstm", RNNMode::LSTM)
      .value("gru", RNNMode::GRU);
  nb::class_<nn::RNNOptions>(module, "RNNOptions")
      .def(nb::init<std::int64_t, bool, bool, double, bool, std::int64_t>());
  define(module, "rnn_parameters", nn::make_rnn_parameters);
  define(module, "rnn_cell",
         [](RNNMode mode, const Tensor& input, const Tensors& state, const MaybeTensors& weights) {
           return nn::functional::rnn_cell(mode, input, state, as_rnn_weights(weights).at(0));
         });
  define(module, "rnn",
         [](RNNMode mode, const Tensor& input, const Tensors& state, const MaybeTensors& weights,
            const nn::RNNOptions& options, bool training, const std::optional<Tensor>& lengths) {
           const nn::RNNResult result =
               nn::functional::rnn(mode, input, state, as_rnn_weights(weights), options, training,
                                   or_undefined(lengths));
           return std::pair(result.output, result.state);
         });
}

void bind_transformer(nb::module_& module) {
  using Optional = const std::optional<Tensor>&;
  define(
      module, "multi_head_attention",
      [](const Tensor& query, const Tensor& key, const Tensor& value, std::int64_t heads,
         const Tensors& in_weights, Optional in_bias, Optional out_weight, Optional out_bias,
         Optional pair_mask, Optional key_mask, bool causal, double dropout, bool batch_first) {
        const nn::AttentionResult result = nn::functional::multi_head_attention(
            query, key, value, heads,
            {in_weights, or_undefined(in_bias), or_undefined(out_weight), or_undefined(out_bias)},
            {or_undefined(pair_mask), or_undefined(key_mask), causal}, dropout, batch_first);
        return std::pair(result.output, result.weights);
      });
  define(module, "rotary_embedding",
         [](const Tensor& input, double base, bool interleaved, std::optional<std::int64_t> dims,
            Optional positions) {
           return nn::functional::rotary_embedding(
               input, {base, interleaved, dims, or_undefined(positions)});
         });
}

void bind_initializers(nb::module_& module) {
  namespace init = nn::init;
  nb::enum_<init::Fan>(module, "Fan")
      .value("fan_in", init::Fan::In)
      .value("fan_out", init::Fan::Out);
  module.def("calculate_gain", init::calculate_gain);
  define(module, "init_constant", init::constant_);
  define(module, "init_uniform", init::uniform_);
  define(module, "init_normal", init::normal_);
  define(module, "init_trunc_normal", init::trunc_normal_);
  define(module, "init_eye", init::eye_);
  define(module, "init_xavier_uniform", init::xavier_uniform_);
  define(module, "init_xavier_normal", init::xavier_normal_);
  define(module, "init_kaiming_uniform", init::kaiming_uniform_);
  define(module, "init_kaiming_normal", init::kaiming_normal_);
  define_waiting(module, "init_orthogonal", init::orthogonal_);
}

void bind_distributions(nb::module_& module) {
  define(module, "truncated_normal", random::truncated_normal);
  define(module, "exponential", random::exponential);
  define(module, "gumbel", random::gumbel);
  define(module, "laplace", random::laplace);
  define(module, "gamma", random::gamma);
  define(module, "beta", random::beta);
  define(module, "poisson", random::poisson);
  define(module, "binomial", random::binomial);
  define(module, "categorical", random::categorical);
  define(module, "multinomial", random::multinomial);
  define(module, "permutation", random::permutation);
}

}  // namespace

void bind_layers(nb::module_& module) {
  bind_more_activations(module);
  bind_more_losses(module);
  bind_recurrent(module);
  bind_transformer(module);
  bind_initializers(module);
  bind_distributions(module);
}

}  // namespace winesap::python
