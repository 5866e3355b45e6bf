/// The passes that lower a step's peak. They act on large tensors, so these tests tell the compiler
/// that tiny ones are large, and compare the results with those of the plain program.

#include <regex>

#include "backend/backend.hpp"
#include "graph/shape.hpp"
#include "support/devices.hpp"
#include "support/expectations.hpp"
#include "winesap/limits.hpp"
#include "winesap/winesap.hpp"

namespace winesap {
namespace {

namespace layers = nn::functional;

constexpr std::int64_t kClasses = 40;
constexpr std::int64_t kFeatures = 6;

/// While one lives, the device's thresholds are those of a far smaller one.
class TinyDevice {
 public:
  explicit TinyDevice(Device device)
      : costs_(const_cast<compiler::Target&>(DeviceAccess::backend(device).target()).costs),
        saved_(costs_) {
    costs_.cached_elements = 100;
    costs_.launch_bytes = 0;
    costs_.large_bytes = 256;
    costs_.ample_bytes = 0;
    costs_.block_column_bytes = 16;
  }
  ~TinyDevice() { costs_ = saved_; }
  TinyDevice(const TinyDevice&) = delete;
  TinyDevice& operator=(const TinyDevice&) = delete;

 private:
  compiler::DeviceCosts& costs_;
  compiler::DeviceCosts saved_;
};

class LowPeak : public test::OnEachDevice {
 protected:
  void SetUp() override {
    OnEachDevice::SetUp();
    random::manual_seed(5);
  }

  static Tensor drawn(const Shape& shape) { return random::uniform(shape, -1, 1); }
  static Tensor labels(const Shape& shape, std::int32_t end = kClasses) {
    return random::randint(shape, 0, end);
  }

  /// The loss, and the gradient of each of the first `count` arguments.
  static Function training(const ScalarFunction& loss, std::ptrdiff_t count) {
    return [=](const Tensors& x) {
      const Tensors others(x.begin() + count, x.end());
      const auto [value, gradients] =
          value_and_grad([&](const Tensors& own) { return loss(joined(own, others)); },
                         {x.begin(), x.begin() + count});
      return joined({value}, gradients);
    };
  }

  static void expect_close(const Tensors& actual, const Tensors& expected, double tolerance) {
    ASSERT_EQ(actual.size(), expected.size());
    for (std::size_t i = 0; i < actual.size(); ++i) {
      const std::vector<float> values = astype(expected[i], DType::Float32).to_vector<float>();
      EXPECT_TRUE(test::has_values(actual[i], {values.begin(), values.end()}, tolerance)) << i;
    }
  }

  static Tensors plain_results(const Function& function, Tensors arguments) {
    const DeviceScope cpu(Device("cpu"));
    for (Tensor& argument : arguments) argument = argument.to(default_device());
    return compile(function, {.fuse = false})(arguments);
  }

  /// Gives the program for tiny thresholds, once it has given the plain one's results.
  static std::string checked_program(const Function& function, const Tensors& arguments,
                                     double tolerance = 1e-5) {
    const Tensors expected = plain_results(function, arguments);
    const TinyDevice tiny(device());
    const CompiledFunction lean = compile(function);
    expect_close(lean(arguments), expected, tolerance);
    return lean.describe_program(arguments);
  }

  static std::ptrdiff_t count_of(const std::string& pattern, const std::string& program) {
    const std::regex wanted(pattern);
    return std::distance(std::sregex_iterator(program.begin(), program.end(), wanted), {});
  }

  /// Features of 4 sequences of 12 tokens, a weight, a bias, and labels.
  Tensors head_arguments() const {
    return {drawn({4, 12, kFeatures}), drawn({kClasses, kFeatures}), drawn({kClasses}),
            labels({4, 12})};
  }
  static Tensor logits_of(const Tensors& x) { return layers::linear(x[0], x[1], x[2]); }
  static Tensor flat_loss(const Tensor& logits, const Tensor& targets,
                          const nn::CrossEntropyOptions& options = {}) {
    return layers::cross_entropy(reshape(logits, {-1, logits.length(-1)}), reshape(targets, {-1}),
                                 options);
  }
  static std::ptrdiff_t whole_logits(const std::string& program) {
    return count_of(R"(: \w+\[(1920|1760)\])", program);
  }
};
WINESAP_ON_EACH_DEVICE(LowPeak);

/// For cases that differ from those on each device only in the graph.
using LowPeakOnCpu = LowPeak;
INSTANTIATE_TEST_SUITE_P(On, LowPeakOnCpu, ::testing::Values("cpu"), test::device_label);

TEST_P(LowPeak, LogitsAreNeverWhole) {
  const auto loss = [](const Tensors& x) {
    return flat_loss(logits_of(x), x[3],
                     {.weight = x[4], .ignore_index = 3, .label_smoothing = 0.1});
  };
  const Tensors arguments = joined(head_arguments(), {drawn({kClasses}) + 2});
  EXPECT_GT(whole_logits(compile(training(loss, 3)).describe_program(arguments)), 0);
  EXPECT_EQ(whole_logits(checked_program(training(loss, 3), arguments)), 0);
}

TEST_P(LowPeak, NorAreLogitsThatAreShiftedAndCutToTheVocabulary) {
  const auto loss = [](const Tensors& x) {
    const Tensor logits = slice(slice(logits_of(x), 1, 0, 11), 2, 0, kClasses - 1);
    return flat_loss(logits, minimum(slice(x[3], 1, 1, 12), kClasses - 2));
  };
  EXPECT_EQ(whole_logits(checked_program(training(loss, 3), head_arguments())), 0);
}

TEST_P(LowPeakOnCpu, NorThoseOfALossThatGathersWithAnAccuracyBesideIt) {
  const auto step = [](const Tensors& x) {
    const auto loss = [](const Tensors& y) {
      const Tensor capped = tanh(matmul(y[0], matrix_transpose(y[1]))) * 3;
      return -mean(take_along_axis(log_softmax(capped), expand_dims(y[3], 2), 2));
    };
    return joined(training(loss, 2)(x), {argmax(matmul(x[0], matrix_transpose(x[1])), 2)});
  };
  EXPECT_EQ(whole_logits(checked_program(step, head_arguments())), 0);
}

TEST_P(LowPeakOnCpu, NorSixteenBitLogitsWithTheClassesSecond) {
  const auto loss = [](const Tensors& x) {
    const AutocastScope narrow(DType::BFloat16);
    return layers::cross_entropy(moveaxis(logits_of(x), 2, 1), x[3]);
  };
  EXPECT_EQ(whole_logits(checked_program(training(loss, 3), head_arguments(), 1e-3)), 0);
}

TEST_P(LowPeakOnCpu, LogitsThatAreAResultAreWholeButTheirGradientIsNot) {
  const auto step = [](const Tensors& x) {
    const auto loss = [](const Tensors& y) { return flat_loss(logits_of(y), y[3]); };
    return joined(training(loss, 3)(x), {logits_of(x)});
  };
  EXPECT_EQ(whole_logits(checked_program(step, head_arguments())), 1);
}

TEST_P(LowPeakOnCpu, AGradientThatNeedsTheWholeLossGetsIt) {
  const auto loss = [](const Tensors& x) { return sqrt(flat_loss(logits_of(x), x[3])); };
  EXPECT_GT(whole_logits(checked_program(training(loss, 3), head_arguments())), 0);
}

TEST_P(LowPeak, BlocksServeEveryLengthOfARange) {
  const auto loss = [](const Tensors& x) {
    const Size length = x[3].length(1);
    return flat_loss(slice(logits_of(x), 1, 0, length - 1), slice(x[3], 1, 1, length));
  };
  const auto arguments = [&](std::int64_t length) -> Tensors {
    return {drawn({3, length, kFeatures}), drawn({kClasses, kFeatures}), drawn({kClasses}),
            labels({3, length})};
  };
  const std::vector<Tensors> calls{arguments(26), arguments(23), arguments(32), arguments(29)};
  std::vector<Tensors> expected;
  for (const Tensors& call : calls) expected.push_back(plain_results(training(loss, 3), call));
  const std::uint64_t plain_bytes = compile(training(loss, 3)).stats(calls[2]).peak_bytes;
  const TinyDevice tiny(device());
  const CompiledFunction lean = compile(training(loss, 3));
  const std::int64_t before = compile_stats().programs;
  for (std::size_t i = 0; i < calls.size(); ++i) expect_close(lean(calls[i]), expected[i], 1e-5);
  EXPECT_EQ(compile_stats().programs - before, 2);
  EXPECT_LT(lean.stats(calls[2]).peak_bytes, plain_bytes);
}

TEST_P(LowPeakOnCpu, AOneHotRowIsNotSummed) {
  const auto picked = [](const Tensors& x) -> Tensors {
    return {sum(where(equal(x[1], arange(kClasses, DType::Int32)), x[0], 0), {1})};
  };
  const std::string program =
      checked_program(picked, {drawn({30, 1}), labels({30, 1}, 3) * 30 - 2});
  EXPECT_EQ(count_of("reduce", program), 0);
}

TEST_P(LowPeak, AFewUpdatesLandInALongTableInTheirOrder) {
  const auto landed = [](const Tensors& x) -> Tensors {
    return {scatter(x[0], x[1], x[2], 0), scatter_add(x[0], x[1], x[2], 0)};
  };
  checked_program(landed, {drawn({9000, 2}), labels({75, 1}, 20) * 449, drawn({75, 2})});
}

TEST_P(LowPeak, AnEmbeddingsGradientIsNotStoredAsATable) {
  const auto step = [](const Tensors& x) -> Tensors {
    const auto loss = [](const Tensors& y) { return sum(square(layers::embedding(y[1], y[0]))); };
    return {x[0] - optim::clip_grad_norm({training(loss, 1)(x)[1]}, 1).gradients[0]};
  };
  const std::string program = checked_program(step, {drawn({100, 5}), labels({12}, 7) * 16});
  EXPECT_EQ(count_of(R"(float32\[500\])", program), 2);
  EXPECT_EQ(count_of("scatter 13x5x12", program), 1);
}

TEST_P(LowPeak, ATiedTablesGradientIsMadeWhereItsClippedValueWillLie) {
  const auto step = [](const Tensors& x) {
    const auto loss = [](const Tensors& y) {
      return flat_loss(layers::linear(layers::embedding(y[1], y[0]), y[0]), y[2]);
    };
    return optim::clip_grad_norm({training(loss, 1)(x)[1]}, 0.01).gradients;
  };
  const std::string program =
      checked_program(step, {drawn({200, 3}), labels({20}, 9), labels({20}, 200)});
  EXPECT_EQ(count_of(R"(float32\[600\])", program), 2);
}

/// Two layers of each of the kinds whose results can be made again.
Tensor deep_loss(const Tensors& x) {
  Tensor y = x[0];
  for (const int layer : {1, 2}) {
    const Tensor normal = layers::layer_norm(y, {16}, x[3], x[4]);
    y = y + matmul(layers::silu(matmul(normal, x[layer])) * matmul(normal, x[3 - layer]), x[1]);
    y = layers::batch_norm(matmul(y, x[layer]), std::nullopt, x[4], x[3], true);
    y = matmul(layer == 1 ? layers::relu(y) : layers::silu(y), x[2]);
  }
  return mean(square(y));
}

TEST_P(LowPeak, NormsAndActivationsAreMadeAgainForTheirGradients) {
  const Tensors arguments{drawn({48, 16}), drawn({16, 16}), drawn({16, 16}), drawn({16}),
                          drawn({16})};
  const Function step = training(deep_loss, 5);
  const std::uint64_t plain_bytes = compile(step).stats(arguments).peak_bytes;
  checked_program(step, arguments, 1e-4);
  const TinyDevice tiny(device());
  EXPECT_LT(compile(step).stats(arguments).peak_bytes, plain_bytes * 5 / 6);
}

/// Clipped gradients of square weights that are as large as the activations.
Tensors clipped_gradients(const Tensors& x) {
  const auto loss = [&](const Tensors& weights) {
    Tensor y = x[0];
    for (const Tensor& weight : weights) y = tanh(matmul(y, weight));
    return sum(y);
  };
  return optim::clip_grad_norm(grad(loss, {x.begin() + 1, x.end()}), 1).gradients;
}

TEST_P(LowPeak, ActivationsLieInGradientsThatAreWrittenLater) {
  Tensors arguments;
  for (int i = 0; i < 9; ++i) arguments.push_back(drawn({16, 16}));
  const std::string program = checked_program(clipped_gradients, arguments);
  EXPECT_GE(count_of(R"(, in b\d+ at 0)", program), 3);
  const TinyDevice tiny(device());
  const std::uint64_t matrix_bytes = 1024;
  EXPECT_LT(compile(clipped_gradients).stats(arguments).peak_bytes, (9 + 8 + 8) * matrix_bytes);
}

TEST_P(LowPeakOnCpu, AProgramThatOverwritesItsValuesCanStillRecomputeThem) {
  Tensors arguments{drawn({256, 16})};
  for (int i = 0; i < 12; ++i) arguments.push_back(drawn({16, 16}) / 3);
  const Tensors expected = plain_results(clipped_gradients, arguments);
  const TinyDevice tiny(device());
  const CompiledFunction lean = compile(clipped_gradients);
  const ProgramStats before = lean.stats(arguments);
  set_memory_limit(memory_stats(device()).current_bytes + 11 * 256 * 16 * 4);
  const Tensors actual = lean(arguments);
  set_memory_limit(std::nullopt);
  EXPECT_GT(lean.stats(arguments).launches, before.launches);
  expect_close(actual, expected, 1e-5);
}

}  // namespace
}  // namespace winesap
