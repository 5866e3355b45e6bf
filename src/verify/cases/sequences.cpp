/// The layers and losses on sequences, and the less common activations and losses.

#include <cmath>

#include "ops/common.hpp"
#include "ops/composites/recurrence.hpp"
#include "verify/cases/table.hpp"
#include "winesap/nn.hpp"

namespace winesap::verify {
namespace {

namespace functional = nn::functional;

Tensors recurrent_layer(nn::RNNMode mode, const Tensors& x) {
  const nn::RNNResult result =
      functional::rnn(mode, x[0], {}, {{x[1], x[2], x[3], x[3]}}, {}, false, x[4]);
  return {result.output, result.state.back()};
}

/// One direction of a layer with three steps, of which the first sample skips two.
void add_recurrent_case(const Family& family, const std::string& name, const RecurrentCell& cell,
                        std::int64_t samples, std::int64_t units, bool reverse) {
  const std::int64_t width = cell.gate_count() * units;
  const double bound = 1 / std::sqrt(static_cast<double>(units));
  family
      .add(name,
           {reals({3, samples, width}), reals({2, samples, units}),
            reals_between({units, width}, -bound, bound), reals({width})},
           [=](const Tensors& x) -> Tensors {
             Tensors state;
             for (int part = 0; part < cell.state_count(); ++part)
               state.push_back(squeeze(slice(x[1], 0, part, part + 1), 0));
             const Tensor mask = (positions_along(x[0], 0, DType::Int32) < 1) |
                                 (positions_along(x[0], 1, DType::Int32) > 0);
             const RecurrenceResult result =
                 recurrence(cell, x[0], state, {x[2], x[3]}, mask, reverse);
             return {result.outputs, result.state.back()};
           })
      .with_gradients();
}

void add_recurrent_cases(const Family& family) {
  using enum CellActivation;
  // With one sequence and one feature the products are sums, whose kernels compile quickly.
  const Input lengths = listed({1}, {2}, DType::Int32);
  family
      .add("LSTM", {reals({3, 1, 1}), reals({12, 1}), reals({12, 3}), reals({12}), lengths},
           [](const Tensors& x) { return recurrent_layer(nn::RNNMode::LSTM, x); })
      .with_gradients();
  family
      .add("GRU", {reals({3, 1, 1}), reals({9, 1}), reals({9, 3}), reals({9}), lengths},
           [](const Tensors& x) { return recurrent_layer(nn::RNNMode::GRU, x); })
      .with_gradients();
  add_recurrent_case(family, "LSTM with a state", {CellKind::LSTM}, 5, 12, false);
  add_recurrent_case(family, "GRU backwards", {CellKind::GRU}, 2, 37, true);
  add_recurrent_case(family, "GRU of Keras", {CellKind::GRU, Linear, HardSigmoid, true}, 3, 4,
                     false);
  add_recurrent_case(family, "RNN backwards", {CellKind::Plain, ReLU}, 6, 20, true);
}

void add_pointwise_layer_cases(const Family& family) {
  family
      .add("activations", {reals_between({4, 6}, -4, 4)},
           [](const Tensors& x) -> Tensors {
             return {functional::mish(x[0]) + functional::selu(x[0]) + functional::hardswish(x[0]),
                     functional::logsigmoid(x[0]) + functional::softshrink(x[0]),
                     functional::silu(x[0])};
           })
      .with_gradients();
  family
      .add("unpooling", {listed({1, 1, 5}, {1, 4, 3, 2, 5})},
           [](const Tensors& x) -> Tensors {
             const PoolOptions options{.ceil_mode = true};
             const Tensor indices = functional::max_pool_indices(x[0], {2}, options);
             return {indices, functional::max_unpool(max_pool(x[0], {2}, options), indices, {5})};
           })
      .with_gradients()
      .gives({{1, 2, 4}, {0, 4, 3, 0, 5}, {0, 1, 1, 0, 1}});
  family
      .add("losses", {reals_between({3, 5}, 0.1, 0.9), reals_between({3, 5}, 0.1, 0.9)},
           [](const Tensors& x) -> Tensors {
             return {functional::binary_cross_entropy(x[0], x[1]) + functional::kl_div(x[0], x[1]),
                     functional::cosine_similarity(x[0], x[1])};
           })
      .with_gradients();
}

}  // namespace

void add_sequence_cases(const Family& family) {
  add_pointwise_layer_cases(family);
  add_recurrent_cases(family);
  family
      .add("rotary embedding", {reals({2, 5, 6})},
           [](const Tensors& x) -> Tensors {
             return {functional::rotary_embedding(x[0]),
                     functional::rotary_embedding(x[0], {.interleaved = true, .dims = 4})};
           })
      .with_gradients();
  // Of the four paths through two times, three spell the label.
  family
      .add("CTC",
           {listed({2, 1, 2}, {-0.6931471805599453}), listed({1, 1}, {1}, DType::Int32),
            listed({1}, {2}, DType::Int32), listed({1}, {1}, DType::Int32)},
           [](const Tensors& x) -> Tensors {
             return {functional::ctc_loss(x[0], x[1], x[2], x[3])};
           })
      .with_gradients()
      .gives({{0.2876820724}, {-1.0 / 3, -2.0 / 3, -1.0 / 3, -2.0 / 3}}, 1e-5);
}

}  // namespace winesap::verify
