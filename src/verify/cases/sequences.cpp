/// The layers and losses on sequences, and the less common activations and losses.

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

void add_pointwise_layer_cases(const Family& family) {
  family
      .add("activations", {reals_between({4, 6}, -4, 4)},
           [](const Tensors& x) -> Tensors {
             return {functional::mish(x[0]) + functional::selu(x[0]) + functional::hardswish(x[0]),
                     functional::logsigmoid(x[0]) + functional::softshrink(x[0])};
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
