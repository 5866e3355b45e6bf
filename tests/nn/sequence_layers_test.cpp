/// The C++ classes around the recurrent, attention and spatial functions. The known values are
/// PyTorch's, for weights that depend on the sorted names, so they check the names too.
#include "graph/shape.hpp"
#include "support/devices.hpp"
#include "support/expectations.hpp"
#include "winesap/winesap.hpp"

namespace winesap {
namespace {

using test::has_values;
using test::throws;

class SequenceLayers : public test::OnCpu {};

constexpr double kSixDigits = 2e-6;

Tensor wave(const Shape& shape, int phase = 0) {
  return reshape(sin(arange(element_count(shape)) * 0.7 + phase) * 0.5, shape);
}

template <class Model>
Model with_waves(Model model) {
  nn::StateDict state = model.state_dict();
  int phase = 0;
  for (auto& entry : state) entry.second = wave(entry.second.shape(), phase++);
  model.load_state_dict(state);
  return model;
}

Tensor row_of(const Tensor& x, std::int64_t row) { return slice(x, 0, row, row + 1); }

TEST_F(SequenceLayers, RecurrentLayersAgreeWithPyTorch) {
  const nn::LSTM lstm(3, 3, {.num_layers = 2, .bidirectional = true, .proj_size = 2});
  const nn::RNNResult result = with_waves(lstm)(wave({4, 3}));
  EXPECT_TRUE(has_values(row_of(result.output, 0), {-0.081949, 0.040558, -0.057767, -0.031078},
                         kSixDigits));
  EXPECT_TRUE(has_values(row_of(result.state[1], 3), {-0.038879, 0.060836, 0.357345}, kSixDigits));
  const nn::GRU gru(3, 2, {.bias = false, .batch_first = true});
  EXPECT_TRUE(has_values(with_waves(gru)(wave({2, 4, 3})).state[0],
                         {-0.116856, 0.063606, -0.006020, -0.069023}, kSixDigits));
}

// The gradient reads the states that the forward pass has saved, so its own derivative flows
// through those.
TEST_F(SequenceLayers, RecurrentLayersHaveSecondDerivatives) {
  const auto wide = [](const Shape& shape, int phase) {
    return astype(wave(shape, phase), DType::Float64);
  };
  for (const nn::RNNMode mode : {nn::RNNMode::LSTM, nn::RNNMode::GRU}) {
    const bool is_lstm = mode == nn::RNNMode::LSTM;
    const int gates = is_lstm ? 12 : 6;
    const auto loss = [&](const Tensors& x) {
      const nn::RNNWeights weights{wide({gates, 2}, 1), x[0], wide({gates}, 2), wide({gates}, 3),
                                   is_lstm ? wide({2, 3}, 4) : Tensor()};
      const nn::RNNResult result =
          nn::functional::rnn(mode, wide({4, 2, 2}, 5), {}, {weights, weights},
                              {.bidirectional = true}, false, Tensor::from<int>({4, 2}));
      return sum(square(result.output)) + sum(sin(result.state.back()));
    };
    const auto steepness = [&](const Tensors& x) { return sum(square(grad(loss, x)[0])); };
    const Tensor weight = wide({gates, 2}, 6);
    const Tensor step = wide({gates, 2}, 7) * 1e-5;
    const Tensor change = (steepness({weight + step}) - steepness({weight - step})) / 2;
    EXPECT_NEAR((sum(grad(steepness, {weight})[0] * step) / change).item<double>(), 1, 1e-6);
  }
}

TEST_F(SequenceLayers, TransformerLayersAgreeWithPyTorch) {
  const nn::TransformerEncoderLayer encoder(4, 2, {.dim_feedforward = 6, .norm_first = true});
  encoder.eval();
  EXPECT_TRUE(has_values(row_of(with_waves(encoder)(wave({3, 4}), {.is_causal = true}), 1),
                         {-0.545649, 0.281130, -1.230480, -1.216410}, kSixDigits));
  const nn::TransformerDecoderLayer decoder(4, 2, {.dim_feedforward = 6, .dropout = 0});
  EXPECT_TRUE(has_values(row_of(with_waves(decoder)(wave({2, 4}), wave({3, 4}, 1)), 1),
                         {-0.024432, 0.138017, 0.504669, 0.043581}, kSixDigits));
  const nn::MultiheadAttention attention(4, 2, {.kdim = 3, .vdim = 2});
  EXPECT_TRUE(has_values(with_waves(attention)(wave({1, 4}), wave({2, 3}), wave({2, 2})).output,
                         {-0.113345, 0.814218, -0.691439, 0.052536}, kSixDigits));
  EXPECT_TRUE(throws<ShapeError>([] { nn::MultiheadAttention(4, 3); }, "3 heads do not divide 4"));
}

TEST_F(SequenceLayers, SpatialLayersAgreeWithPyTorch) {
  const nn::Sequential model(
      nn::ConvTranspose1d(2, 4, {3},
                          {.stride = {2}, .padding = {1}, .output_padding = {1}, .groups = 2}),
      nn::PReLU(4), nn::Upsample(1.5, Interpolation::Linear), nn::MaxPool({2}),
      nn::Conv1d(4, 1, {2}), nn::AdaptiveAvgPool({2}));
  EXPECT_TRUE(has_values(with_waves(model)(wave({1, 2, 3})), {0.566915, 0.481535}, kSixDigits));
  EXPECT_TRUE(throws<ShapeError>([] { nn::Conv3d(1, 1, {3, 3}); }, "give 3 positive numbers"));
}

TEST_F(SequenceLayers, LoRAStartsAsItsBaseAndLeavesItAlone) {
  const nn::Linear base(4, 3);
  const Tensor input = wave({5, 4});
  const std::vector<double> plain = base(input).to_vector<double>();
  const nn::LoRALinear adapted(base, {.r = 2, .lora_alpha = 4});
  EXPECT_TRUE(has_values(adapted(input), plain, kSixDigits));

  const optim::Adam optimizer(adapted.parameters(), {.lr = 0.05});
  const auto loss = [&] { return mean(square(adapted(input))); };
  const float first = loss().item();
  for (int i = 0; i < 10; ++i) optimizer.step(loss);
  EXPECT_LT(loss().item(), first);
  EXPECT_TRUE(has_values(base(input), plain, kSixDigits));
  const Tensor merged =
      nn::functional::linear(input, adapted.merged_weight(), base.bias()->value());
  EXPECT_TRUE(has_values(merged, adapted(input).to_vector<double>(), kSixDigits));
}

}  // namespace
}  // namespace winesap
