/// Ops and layers under `compile` as their sizes vary: one trace serves a range, and gives what a
/// trace for the very sizes gives.

#include "graph/shape.hpp"
#include "support/devices.hpp"
#include "support/expectations.hpp"
#include "winesap/winesap.hpp"

namespace winesap {
namespace {

namespace functional = nn::functional;
using test::has_values;
using test::throws;

Tensor noise(const Shape& shape) {
  const Tensor values = random::uniform(shape, -1, 1, random::Generator(element_count(shape)));
  return Tensor::from(values.to_vector<float>(), shape);
}

/// The results, and then the gradient of their squares.
Function with_gradient(const Function& function) {
  return [function](const Tensors& x) {
    Tensors results = function(x);
    Tensors cotangents = results;
    results.push_back(vjp(function, x, cotangents).gradients[0]);
    return results;
  };
}

class VaryingSizes : public test::OnEachDevice {
 protected:
  /// The first shape gets a trace of its own, and the others must share the next.
  static void expect_one_trace(const Function& function, const std::vector<Shape>& shapes,
                               double tolerance = 1e-5) {
    const CompiledFunction compiled = compile(function);
    std::int64_t traces = 0;
    for (const Shape& shape : shapes) {
      const Tensor x = noise(shape);
      random::manual_seed(1);
      const Tensors expected = function({x});
      evaluate(expected);
      random::manual_seed(1);
      traces -= compile_stats().traces;
      const Tensors actual = compiled({x});
      traces += compile_stats().traces;
      for (std::size_t i = 0; i < expected.size(); ++i) {
        EXPECT_EQ(actual[i].shape(), expected[i].shape());
        EXPECT_EQ(actual[i].dtype(), expected[i].dtype());
        EXPECT_TRUE(has_values(actual[i], expected[i].to_vector<double>(), tolerance))
            << "result " << i << " for " << to_string(shape);
      }
    }
    EXPECT_EQ(traces, 2);
  }
};
WINESAP_ON_EACH_DEVICE(VaryingSizes);

std::vector<Shape> sequences() { return {{2, 19, 4}, {2, 23, 4}, {2, 32, 4}, {2, 17, 4}}; }
std::vector<Shape> images() {
  return {{1, 2, 20, 18}, {1, 2, 23, 25}, {1, 2, 32, 17}, {1, 2, 18, 30}};
}

TEST_P(VaryingSizes, ASizeIsAnOperand) {
  const auto function = [](const Tensors& x) -> Tensors {
    const Size n = x[0].length(1);
    return {x[0] / n, where(x[0] > 0, n, -n), arange(n) < n - 3, astype(x[0] > 0, DType::Int8) * n};
  };
  expect_one_trace(function, sequences(), 0);
}

TEST_P(VaryingSizes, ASizeThatNoLongerFitsItsDtypeIsRefused) {
  const CompiledFunction compiled = compile(
      [](const Tensors& x) -> Tensors { return {astype(x[0], DType::Int8) + x[0].length(0)}; });
  for (const int length : {70, 100, 127})
    EXPECT_EQ(max(compiled({zeros({length})})[0]).item(), length);
  EXPECT_TRUE(throws<TypeError>([&] { compiled({zeros({128})}); }, "128 does not fit in int8"));
}

TEST_P(VaryingSizes, MeansDivideAsFixedOnesDo) {
  const auto function = [](const Tensors& x) -> Tensors {
    const Tensor whole = round(x[0] * 9);
    return {mean(whole, {1}), mean(whole)};
  };
  expect_one_trace(function, sequences(), 0);
  expect_one_trace([](const Tensors& x) -> Tensors { return {var(x[0], {1}, false, 1.5)}; },
                   sequences());
}

TEST_P(VaryingSizes, RandomDrawsKeepTheirBits) {
  const auto function = [](const Tensors& x) -> Tensors {
    return {functional::dropout(x[0]), random::randint(x[0].shape(), 0, 1000)};
  };
  expect_one_trace(function, sequences(), 0);
}

TEST_P(VaryingSizes, SlicesAndJoinsFollowTheirBounds) {
  const auto function = [](const Tensors& x) -> Tensors {
    const Size n = x[0].length(1);
    const Tensor table = arange(40, DType::Float32);
    return {slice(x[0], 1, 1, -2, 3) * 2, slice(x[0], 1, n / 2, INT64_MAX),
            slice(table, 0, n - 5, n + 2) * sum(x[0]),
            concat({x[0], pad(flip(x[0], {1}), {{0, 0}, {n - 10, 1}, {0, 0}}, 7)}, 1),
            einsum("bii->bi", {matmul(x[0], matrix_transpose(x[0]))})};
  };
  expect_one_trace(with_gradient(function), sequences(), 1e-4);
}

TEST_P(VaryingSizes, ABadIndexIsToldTheLengthOfItsOwnCall) {
  const CompiledFunction compiled =
      compile([](const Tensors& x) -> Tensors { return {take(x[0], x[1])}; });
  const Tensor index = Tensor::from<int>({24});
  EXPECT_EQ(compiled({arange(30), index})[0].item(), 24);
  EXPECT_EQ(compiled({arange(25), index})[0].item(), 24);
  const Tensor lost = compiled({arange(24), index})[0];
  EXPECT_EQ(compiled({arange(28), index})[0].item(), 24);
  EXPECT_TRUE(
      throws<IndexError>([&] { lost.item(); }, "24 is out of range for an axis of length 24"));
}

TEST_P(VaryingSizes, Pooling) {
  const auto function = [](const Tensors& x) -> Tensors {
    return {max_pool(x[0], {3}, {.stride = {2}, .ceil_mode = true}),
            avg_pool(x[0], {2}, {.padding = {1}, .ceil_mode = true, .count_include_pad = false}),
            adaptive_avg_pool(x[0], {1}), adaptive_avg_pool(x[0], {7, 3}),
            adaptive_max_pool(x[0], {5})};
  };
  expect_one_trace(with_gradient(function), images());
}

TEST_P(VaryingSizes, ResizingAndBorders) {
  const auto function = [](const Tensors& x) -> Tensors {
    const Tensor small = interpolate(x[0], {7, 9}, Interpolation::Cubic, true);
    return {interpolate(small, {x[0].length(2), x[0].length(3)}, Interpolation::Linear),
            nn::Upsample(2)(x[0]), nn::Upsample(1.5, Interpolation::NearestExact)(x[0]),
            interpolate(x[0], {11}, Interpolation::Nearest),
            pad_border(x[0], {{0, 0}, {0, 0}, {3, 0}, {1, 2}}, Border::Reflect)};
  };
  expect_one_trace(with_gradient(function), images(), 1e-4);
}

TEST_P(VaryingSizes, Convolutions) {
  const nn::Conv2d down(2, 4, 3, {.stride = 2, .padding = 1});
  const nn::GroupNorm norm(2, 4);
  const Tensor up = noise({4, 2, 2, 2});
  const auto function = [&](const Tensors& x) -> Tensors {
    const Tensor hidden = functional::batch_norm(norm(down(x[0])), {}, {}, {}, true);
    return {conv_transpose(hidden, up, {}, {.stride = {2}})};
  };
  expect_one_trace(with_gradient(function), images(), 1e-3);
}

TEST_P(VaryingSizes, TransformerLayers) {
  const nn::Embedding positions(32, 4);
  const nn::TransformerEncoderLayer layer(
      4, 2, {.dim_feedforward = 8, .dropout = 0, .batch_first = true});
  const auto function = [&](const Tensors& x) -> Tensors {
    const Tensor tokens = functional::rotary_embedding(x[0]) + positions(arange(x[0].length(1)));
    const Tensor output = layer(tokens, {.key_padding_mask = sum(x[0], {2}) > 1});
    return {functional::cross_entropy(moveaxis(output, 2, 1), argmax(x[0], 2))};
  };
  expect_one_trace(with_gradient(function), sequences(), 1e-4);
}

TEST_P(VaryingSizes, RecurrentLayers) {
  const nn::LSTM lstm(4, 5, {.batch_first = true, .bidirectional = true, .proj_size = 2});
  const nn::GRU gru(4, 3, {.batch_first = true});
  const Tensor lengths = Tensor::from<int>({17, 6});
  const auto function = [&](const Tensors& x) -> Tensors {
    return gru(lstm(x[0], {}, lengths).output).state;
  };
  expect_one_trace(with_gradient(function), sequences(), 1e-4);
}

}  // namespace
}  // namespace winesap
