/// A program for a range of sizes is fused as the one for the top of the range. Nothing runs here.

#include <sstream>

#include "support/devices.hpp"
#include "winesap/winesap.hpp"

namespace winesap {
namespace {

namespace functional = nn::functional;

class SymbolicFusion : public test::OnEachDevice {
 protected:
  /// `loss` takes a batch and then the weights. The range ends at `top`, a power of two.
  static void expect_fused_alike(const std::function<Tensor(const Tensors&)>& loss,
                                 const std::function<Tensor(std::int64_t)>& batch_for,
                                 const std::vector<Shape>& weights, std::int64_t top) {
    const auto step = [&](const Tensors& x) {
      const auto of_weights = [&](Tensors values) {
        values.insert(values.begin(), x[0]);
        return loss(values);
      };
      return grad(of_weights, Tensors(x.begin() + 1, x.end()));
    };
    const auto arguments = [&](std::int64_t size) {
      Tensors all{batch_for(size)};
      for (const Shape& shape : weights) all.push_back(zeros(shape));
      return all;
    };
    const std::string fixed = compile(step).describe_program(arguments(top));
    const CompiledFunction varying = compile(step);
    varying.stats(arguments(top / 2 + 1));
    varying.stats(arguments(top - 1));
    const std::int64_t programs = compile_stats().programs;
    for (std::int64_t size = top / 2 + 2; size < top; ++size) varying.stats(arguments(size));
    EXPECT_EQ(anchors(varying.describe_program(arguments(top))), anchors(fixed));
    EXPECT_EQ(compile_stats().programs, programs);
  }

  /// The first word of each group's description, a launch to a line.
  static std::string anchors(const std::string& program) {
    std::istringstream lines(program.substr(program.find("\nlaunch 0")));
    std::string words;
    for (std::string line; std::getline(lines, line);) {
      if (line.empty() || line.starts_with(' ')) continue;
      words += line.starts_with("launch") ? "\n" : line.substr(0, line.find(' ') + 1);
      if (line.ends_with("with sums")) words += "with sums ";
    }
    return words;
  }
};
WINESAP_ON_EACH_DEVICE(SymbolicFusion);

TEST_P(SymbolicFusion, ATransformerBlockOfAnyLength) {
  const auto loss = [](const Tensors& x) {
    const auto heads = [](const Tensor& y) {
      return permute_dims(reshape(y, {y.length(0), y.length(1), 4, 32}), {0, 2, 1, 3});
    };
    const Tensor normal = functional::layer_norm(x[0] + x[1], {128}, x[1], x[2]);
    const Tensor mixed = functional::scaled_dot_product_attention(
        heads(matmul(normal, x[3])), heads(matmul(normal, x[4])), heads(normal));
    const Tensor y = x[0] + reshape(permute_dims(mixed, {0, 2, 1, 3}), x[0].shape());
    return mean(square(matmul(functional::gelu(functional::linear(y, x[5], x[2])), x[3])));
  };
  expect_fused_alike(
      loss, [](std::int64_t length) { return zeros({64, length, 128}); },
      {{128}, {128}, {128, 128}, {128, 128}, {128, 128}}, 64);
}

Tensor convolutional_loss(const Tensors& x, bool pools) {
  const auto block = [](const Tensor& images, const Tensor& weight, const Tensor& scale) {
    const Tensor y = conv2d(images, weight, {}, {.padding = 1});
    return functional::relu(functional::batch_norm(y, std::nullopt, scale, scale, true));
  };
  const Tensor y = block(x[0], x[1], x[3]);
  return mean(square(block(pools ? max_pool2d(y, 2) : y, x[2], x[3])));
}

TEST_P(SymbolicFusion, AConvolutionalNetOfAnyBatch) {
  expect_fused_alike([](const Tensors& x) { return convolutional_loss(x, true); },
                     [](std::int64_t batch) { return zeros({batch, 3, 28, 28}); },
                     {{32, 3, 3, 3}, {32, 32, 3, 3}, {32}}, 64);
}

TEST_P(SymbolicFusion, AConvolutionalNetOfAnyImageSize) {
  expect_fused_alike([](const Tensors& x) { return convolutional_loss(x, false); },
                     [](std::int64_t side) { return zeros({8, 3, side, side}); },
                     {{32, 3, 3, 3}, {32, 32, 3, 3}, {32}}, 64);
}

}  // namespace
}  // namespace winesap
