/// Composite nodes, and loops, with sizes that vary.
#include <algorithm>
#include <cmath>
#include "graph/composite.hpp"
#include "ops/composites/attention.hpp"
#include "ops/composites/tiled_attention.hpp"
#include "support/devices.hpp"
#include "support/expectations.hpp"
#include "winesap/winesap.hpp"

namespace winesap {
namespace {

using nn::functional::scaled_dot_product_attention;
using test::has_values;

/// (x, y) to (x * y, x + y, x < y), with no derivative of its own.
class ProductAndSum final : public Composite {
 public:
  std::string_view name() const override { return "product_and_sum"; }
  TensorTypes output_types(const Tensors& inputs) const override {
    return {type_of(inputs[0]), type_of(inputs[0]), {inputs[0].shape(), DType::Bool}};
  }
  Tensors decompose(const Tensors& x) const override {
    return {x[0] * x[1], x[0] + x[1], x[0] < x[1]};
  }
};

class Composites : public test::OnEachDevice {};
WINESAP_ON_EACH_DEVICE(Composites);

TEST_P(Composites, HaveTheDerivativesOfTheirDecompositionToAnyOrder) {
  const auto loss = [](const Tensors& x) {
    const Tensors outputs = apply_composite(ProductAndSum(), {x[0], square(x[0])});
    return sum(where(outputs[2], outputs[0], outputs[1]));
  };
  const auto slope = [&](const Tensors& x) { return sum(grad(loss, x)[0]); };
  const auto curvature = [&](const Tensors& x) { return sum(grad(slope, x)[0]); };
  const Tensors x{Tensor::from<float>({0.5, 2})};
  EXPECT_TRUE(has_values(grad(loss, x)[0], {2, 12}));
  EXPECT_TRUE(has_values(grad(slope, x)[0], {2, 12}));
  EXPECT_TRUE(has_values(grad(curvature, x)[0], {0, 6}));
}

TEST_P(Composites, LeaveAGraphThatNoDeviceOrSizeHasShaped) {
  const auto lines = [](std::int64_t length) {
    const auto loss = [](const Tensors& x) {
      return sum(scaled_dot_product_attention(x[0], x[0], x[0], {.is_causal = true}));
    };
    const std::string graph = describe_graph(grad(loss, {zeros({64, length, 64})}));
    EXPECT_NE(graph.find("attention_gradient"), std::string::npos);
    return std::ranges::count(graph, '\n');
  };
  EXPECT_EQ(lines(8), lines(4096));
}

TEST_P(Composites, AttentionToNoKeyGivesZeros) {
  const Tensor none = zeros({0, 4});
  const Tensor mask = zeros({1, 0}, DType::Bool);
  EXPECT_TRUE(has_values(
      scaled_dot_product_attention(ones({1, 4}), none, none, {.attn_mask = mask}), {0, 0, 0, 0}));
}

/// The largest difference between the results, over the largest of each.
double error_between(const Tensors& found, const Tensors& expected) {
  double worst = 0;
  for (std::size_t i = 0; i < found.size(); ++i) {
    const std::vector<float> a = found[i].to_vector<float>();
    const std::vector<float> b = expected[i].to_vector<float>();
    EXPECT_EQ(found[i].shape(), expected[i].shape());
    double difference = 0;
    double largest = 1e-6;
    for (std::size_t j = 0; j < std::min(a.size(), b.size()); ++j) {
      const double own = std::abs(a[j] - b[j]);
      difference = std::isnan(own) ? HUGE_VAL : std::max(difference, own);
      largest = std::max<double>(largest, std::abs(b[j]));
    }
    worst = std::max(worst, difference / largest);
  }
  return worst;
}

/// The first length gets a program of its own, and the others, of one octave, must share one.
void expect_one_program(const Function& function, const std::vector<std::int64_t>& lengths,
                        const std::function<Tensors(std::int64_t)>& arguments_for,
                        const Function& oracle = nullptr) {
  const CompiledFunction compiled = compile(function);
  const std::int64_t before = compile_stats().programs;
  for (const std::int64_t length : lengths) {
    Tensors arguments;
    Tensors expected;
    {
      const DeviceScope cpu(Device("cpu"));
      arguments = arguments_for(length);
      evaluate(arguments);
      random::manual_seed(length);
      expected = (oracle ? oracle : function)(arguments);
    }
    for (Tensor& argument : arguments) argument = argument.to(default_device());
    random::manual_seed(length);
    EXPECT_LT(error_between(compiled(arguments), expected), 1e-4) << length;
  }
  EXPECT_EQ(compile_stats().programs - before, 2);
}

/// Gives the value, and the gradients of the first `count` arguments.
Function with_gradients(const ScalarFunction& function, std::ptrdiff_t count) {
  return [=](const Tensors& x) {
    Tensor value;
    const auto loss = [&](Tensors given) {
      given.insert(given.end(), x.begin() + count, x.end());
      value = function(given);
      return sum(sin(value));
    };
    Tensors results = grad(loss, {x.begin(), x.begin() + count});
    results.push_back(value);
    return results;
  };
}

/// A query with twice the heads of the key and the value, and a mask of padding.
Tensors operands(std::int64_t heads, std::int64_t length) {
  return {random::normal({2 * heads, length, 4}), random::normal({heads, length, 4}),
          random::normal({heads, length, 4}), random::uniform({1, length}) < 0.9};
}

Function attention(bool is_causal, bool is_masked, double dropout) {
  const auto attend = [=](const Tensors& x) {
    return scaled_dot_product_attention(x[0], x[1], x[2],
                                        {.attn_mask = is_masked ? x[3] : Tensor(),
                                         .dropout_p = dropout,
                                         .is_causal = is_causal,
                                         .enable_gqa = true});
  };
  return with_gradients(attend, 3);
}

TEST_P(Composites, AttentionHasOneProgramForAnOctave) {
  const auto small = [](std::int64_t length) { return operands(2, length); };
  expect_one_program(attention(false, true, 0.2), {20, 17, 32, 25}, small);
  expect_one_program(attention(true, false, 0), {140, 129, 256, 191}, small);
}

TEST_P(Composites, FlashAttentionHasOneProgramForAnOctave) {
  const auto flash = [](const Tensors& x) {
    return attend({x[1], x[2], x[2], x[3], {.is_causal = true, .forces_flash = true}});
  };
  const auto plain = [](const Tensors& x) {
    return attend_plainly({x[1], x[2], x[2], x[3], {.is_causal = true}});
  };
  expect_one_program(
      with_gradients(flash, 3), {40, 33, 64, 51},
      [](std::int64_t length) { return operands(2, length); }, with_gradients(plain, 3));
}

class LargeComposites : public test::OnCpu {};

// The estimate for the octave is above kKeptScores, so its program loops over tiles. These lengths
// by themselves keep all their scores.
TEST_F(LargeComposites, AttentionInTilesHasOneProgramForAnOctave) {
  const auto large = [](std::int64_t length) {
    Tensors x = operands(17, length);
    // Values so much wider than the keys have no fused kernel.
    x[2] = random::normal({17, length, 9});
    return x;
  };
  expect_one_program(attention(true, true, 0.1), {8, 513, 577}, large);
}

TEST_P(Composites, NormsAndLossesHaveOneProgramForAnOctave) {
  const auto loss = [](const Tensors& x) {
    const Tensor normal = nn::functional::rms_norm(nn::functional::layer_norm(x[0], {5}), {5});
    return nn::functional::cross_entropy(softmax(normal, 0) + log_softmax(x[0], 0), x[1],
                                         {.label_smoothing = 0.1});
  };
  expect_one_program(with_gradients(loss, 1), {20, 17, 32, 25}, [](std::int64_t length) {
    return Tensors{random::normal({length, 5}), random::randint({length}, 0, 5)};
  });
}

TEST_P(Composites, LoopsHaveOneProgramForAnOctave) {
  const auto smooth = [](const Tensors& x) {
    const auto body = [](const Tensors& carry, const Tensors& rows) {
      const Tensor next = tanh(carry[0] * 0.5 + rows[0]);
      return ScanResult{{next}, {next}};
    };
    return scan(body, {sum(x[0], {0}) * 0.1}, {x[0]}, {.reverse = true}).outputs[0];
  };
  const auto square_matrix = [](std::int64_t length) {
    return Tensors{random::normal({length, length})};
  };
  expect_one_program(with_gradients(smooth, 1), {20, 17, 32, 25}, square_matrix);
  const auto shrink = [](const Tensors& x) {
    return while_loop([](const Tensors& y) { return max(abs(y[0])) > 0.1; },
                      [](const Tensors& y) { return Tensors{y[0] / 2}; }, x, x[0].length(0));
  };
  expect_one_program(shrink, {20, 17, 32, 25}, square_matrix);
}

}  // namespace
}  // namespace winesap
