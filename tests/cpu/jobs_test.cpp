/// Each way in which the CPU cuts up work, on each instruction set and with any number of threads.
#include <gtest/gtest.h>

#include <bit>
#include <cmath>

#include "cpu/kernels/instruction_set.hpp"
#include "graph/scalar.hpp"
#include "ops/composites/attention.hpp"
#include "own_device.hpp"
#include "verify/case.hpp"
#include "verify/verify.hpp"
#include "winesap/winesap.hpp"

namespace winesap {
namespace {

using verify::exact_reals;
using verify::reals;
using verify::reals_between;

/// A case, and words that the description of its kernels must have, or it would test another path.
struct Path {
  verify::Case test;
  std::string words;
};

Tensors matmul(const Tensors& x) { return {matmul(x[0], x[1]) + 1}; }

Tensors adam_step(const Tensor& gradient, const Tensor& weight, const Tensor& mean,
                  const Tensor& square) {
  const Tensor average = mean * 0.9 + gradient * 0.1;
  const Tensor spread = square * 0.99 + gradient * gradient * 0.01;
  return {average, spread, weight - 0.1 * (average / (sqrt(spread) + 0.5))};
}

Tensors convolution_update(const Tensors& x) {
  const auto forward = [&](const Tensors& weight) { return Tensors{conv2d(x[0], weight[0])}; };
  return adam_step(vjp(forward, {x[2]}, {x[1]}).gradients[0], x[2], x[3], x[4]);
}

Function normalizer(int axis) {
  return [axis](const Tensors& x) -> Tensors {
    const Tensor centered = x[0] - mean(x[0], {axis}, true);
    return {centered * (1 / sqrt(mean(centered * centered, {axis}, true) + 1)) * x[1] + x[2]};
  };
}

Tensors depthwise(const Tensors& x) {
  return {moveaxis(conv2d(moveaxis(x[0], -1, 1), x[1], {}, {.padding = 1, .groups = 12}), 1, -1)};
}

/// Two batches go whole to one thread or two, and in parts to more.
Tensors attention_with_gradients(const Tensors& x) {
  const auto attend = [](const Tensors& y) {
    const Tensor distance = expand_dims(arange(53), 1) * 6 - arange(275);
    const Tensor is_seen = (abs(distance) < 40) & not_equal(distance, 7);
    const AttentionSettings settings{.scale = 0.6, .dropout = 0.25};
    return Tensors{winesap::attend({y[0], y[1], y[2], is_seen, settings, full({}, 5, DType::UInt64),
                                    full({}, 9, DType::UInt64)})};
  };
  ValuesAndGradients found = vjp(attend, {x[0], x[1], x[2]}, {x[3]});
  found.gradients.push_back(found.values[0]);
  return found.gradients;
}

std::vector<Path> paths() {
  const Shape weight{20, 6, 3, 3};
  const Shape wide{70, 1000};
  const auto linear = [](const Tensors& x) {
    return Tensors{matmul(x[0], matrix_transpose(x[1]))};
  };
  const auto turned = [](const Tensors& x) {
    return Tensors{matmul(matrix_transpose(x[0]), x[1])};
  };
  const auto update = [](const Tensors& x) {
    return adam_step(matmul(x[0], x[1]), x[2], x[3], x[4]);
  };
  return {
      {{"streamed vectors", {exact_reals({5, 130}), exact_reals({130, 601})}, matmul},
       "vectors in place"},
      {{"one row by dots", {exact_reals({1, 2101}), exact_reals({301, 2101})}, linear},
       "1 rows by dots"},
      {{"a batch of single rows", {exact_reals({2, 3, 1, 50}), exact_reals({3, 50, 45})}, matmul},
       "1 rows by axpys"},
      {{"rows by dots",
        {exact_reals({2, 8, 259}, DType::BFloat16), exact_reals({2, 259, 37}, DType::BFloat16)},
        [](const Tensors& x) {
          return Tensors{matmul(x[0], matrix_transpose(reshape(x[1], {2, 37, 259})))};
        }},
       "8 rows by dots"},
      {{"rows by axpys",
        {exact_reals({7, 45}, DType::Float16), exact_reals({45, 1203}, DType::Float16)},
        matmul},
       "7 rows by axpys"},
      {{"widened rows",
        {exact_reals({16, 1100}, DType::BFloat16), exact_reals({301, 1100}, DType::BFloat16)},
        linear},
       "right packed broadcast"},
      {{"widened panels",
        {exact_reals({70, 257}, DType::Float16), exact_reals({70, 131}, DType::Float16)},
        turned},
       "left packed broadcast, vectors packed"},
      {{"swapped", {exact_reals({16, 100}), exact_reals({301, 100})}, linear},
       "right in place broadcast"},
      {{"packed broadcast", {exact_reals({70, 257}), exact_reals({70, 131})}, turned},
       "left packed broadcast"},
      {{"parts", {exact_reals({7, 4100}), exact_reals({4100, 9})}, matmul}, "8 parts"},
      {{"evaluated",
        {exact_reals({19, 38}, DType::Float16), exact_reals({40, 21}, DType::Float16)},
        [](const Tensors& x) { return matmul({pad(x[0], {{0, 0}, {1, 1}}), x[1]}); }},
       "evaluated"},
      {{"fused update",
        {reals({70, 3}), reals({3, 1000}), reals(wide), reals(wide), reals_between(wide, 1, 2)},
        update},
       "stores in 7 passes"},
      {{"staged",
        {reals({2, 6, 7, 7}), reals({2, 20, 5, 5}), reals(weight), reals(weight),
         reals_between(weight, 1, 2)},
        convolution_update},
       "; then"},
      {{"joined in blocks",
        {reals({50, 32}), reals({50, 16}), reals({50, 48})},
        [](const Tensors& x) { return Tensors{concat(x, 1)}; }},
       "4 pieces"},
      {{"joined along two axes",
        {reals({3, 200, 5}), reals({3, 2, 2}), reals({3, 2, 3})},
        [](const Tensors& x) {
          const Tensor cache = concat({x[0], concat({-x[1], exp(x[2])}, 2)}, 1);
          return Tensors{stack({cache, flip(cache, {1})}, -1)};
        }},
       "pieces"},
      {{"attention in blocks",
        {reals({2, 53, 3}), reals({2, 275, 3}), reals({275, 3}), reals({2, 53, 3})},
        attention_with_gradients},
       "attention gradients"},
      {{"periodic table",
        {exact_reals({3, 2, 39, 41}), exact_reals({5, 2, 3, 3})},
        [](const Tensors& x) { return Tensors{conv2d(x[0], x[1])}; }},
       "in place"},
      {{"norm of rows", {reals({700, 100}), reals({100}), reals({100})}, normalizer(1)},
       "rows outside"},
      {{"norm of columns", {reals({1500, 20}), reals({20}), reals({20})}, normalizer(0)},
       "3 sweeps, 3 parts"},
      {{"norm of long rows", {reals({5, 2500}), reals({2500}), reals({2500})}, normalizer(1)},
       "3 sweeps, 1 parts"},
      {{"depthwise", {exact_reals({2, 9, 11, 12}), exact_reals({12, 1, 3, 3})}, depthwise},
       "rows inside"},
  };
}

Tensors inputs_of(const verify::Case& test) {
  Tensors inputs;
  for (const verify::Array& array : verify::make_inputs(test)) inputs.push_back(array.upload());
  return inputs;
}

std::vector<std::vector<float>> results_of(const verify::Case& test, int threads,
                                           bool fuse = true) {
  const DeviceScope scope(test::open_cpu({.thread_count = threads}));
  std::vector<std::vector<float>> results;
  for (const Tensor& result : compile(test.function, {.fuse = fuse})(inputs_of(test)))
    results.push_back(result.to_vector<float>());
  return results;
}

class InstructionSet : public ::testing::TestWithParam<std::string> {
 protected:
  InstructionSet() { cpu::use_instruction_set(GetParam()); }
  ~InstructionSet() override { cpu::use_instruction_set(""); }
};

INSTANTIATE_TEST_SUITE_P(Each, InstructionSet, ::testing::ValuesIn(cpu::instruction_sets()));

TEST_P(InstructionSet, PassesTheCaseTable) {
  const Device device = test::open_cpu({.thread_count = 2});
  ASSERT_TRUE(device.info().driver.starts_with(GetParam()));
  const auto expect_pass = [](const verify::Result& result) {
    EXPECT_EQ(result.outcome, verify::Outcome::Passed) << result.name << ": " << result.detail;
  };
  EXPECT_GT(verify::run(device, expect_pass, "/|!training/").passed, 100);
}

TEST_P(InstructionSet, AgreesWithTheReferenceOnEachPath) {
  const DeviceScope scope(test::open_cpu({.thread_count = 3}));
  for (const Path& path : paths()) EXPECT_EQ(verify::check_case(path.test), "") << path.test.name;
}

TEST_P(InstructionSet, RoundsTo16BitsAsTheScalarCodeDoes) {
  const DeviceScope scope(test::open_cpu({}));
  // Every exponent, with values of both formats, the ties between them, and their neighbours.
  std::vector<float> values;
  for (std::uint32_t high = 0; high < 1U << 20U; high += high % 4096 < 48 ? 1 : 37) {
    for (const std::uint32_t low : {0U, 1U, 0xFFFU})
      values.push_back(std::bit_cast<float>(high << 12U | low));
  }
  for (const DType dtype : {DType::Float16, DType::BFloat16}) {
    const Tensor narrow = astype(Tensor::from(values), dtype);
    evaluate({narrow});
    const std::vector<float> stored = astype(narrow, DType::Float32).to_vector<float>();
    const std::vector<float> fused =
        astype(astype(Tensor::from(values), dtype), DType::Float32).to_vector<float>();
    int wrong = 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
      const auto expected = convert_scalar(values[i], dtype).as<float>();
      for (const float found : {stored[i], fused[i]})
        wrong += found == expected || (std::isnan(found) && std::isnan(expected)) ? 0 : 1;
    }
    EXPECT_EQ(wrong, 0) << to_string(dtype);
  }
}

TEST(Paths, AreTaken) {
  const DeviceScope scope(test::open_cpu({}));
  for (const Path& path : paths()) {
    const std::string kernels = compile(path.test.function).describe_kernels(inputs_of(path.test));
    EXPECT_NE(kernels.find(path.words), std::string::npos) << path.test.name << ": " << kernels;
  }
}

TEST(Paths, GiveTheSameBitsWithAnyNumberOfThreads) {
  for (Path& path : paths()) {
    // Inexact sums, so that a change in their order would show.
    for (verify::Input& input : path.test.inputs)
      input = reals_between(input.shape, 0.5, 1, input.dtype);
    const auto alone = results_of(path.test, 1);
    for (const int threads : {2, 7})
      EXPECT_TRUE(results_of(path.test, threads) == alone) << path.test.name;
  }
}

TEST(SymbolicJobs, GiveTheBitsOfFixedOnesFromOneTraceForAllImageSizes) {
  const DeviceScope scope(test::open_cpu({.thread_count = 2}));
  const auto step = [](const Tensors& x) {
    const auto loss = [&](const Tensors& weights) {
      const Tensor y = conv2d(x[0], weights[0], {}, {.padding = 1});
      const Tensor normal =
          nn::functional::batch_norm(y, std::nullopt, weights[1], weights[1], true);
      return mean(square(max_pool2d(normal, 2)));
    };
    return grad(loss, {x[1], x[2]});
  };
  const CompiledFunction varying = compile(step);
  std::int64_t traces = 0;
  // The tensors cross the size that fits the cache, and two sizes come back.
  for (const std::int64_t side : {33, 64, 35, 50, 64, 41, 35}) {
    const Tensors inputs =
        inputs_of({"images", {reals({4, 2, side, side}), reals({16, 2, 3, 3}), reals({16})}, step});
    const std::int64_t before = compile_stats().traces;
    const Tensors found = varying(inputs);
    traces += compile_stats().traces - before;
    const Tensors expected = compile(step)(inputs);
    for (std::size_t i = 0; i < found.size(); ++i)
      EXPECT_EQ(found[i].to_vector<float>(), expected[i].to_vector<float>()) << side;
  }
  EXPECT_EQ(traces, 2);
}

TEST(FusedTrees, GiveTheBitsOfTheirOpsApart) {
  const Shape shape{37, 129};
  const verify::Case test{
      "trees",
      {reals(shape), reals(shape), reals(shape), reals_between(shape, 0, 1)},
      [](const Tensors& x) {
        Tensors results = adam_step(x[0], x[1], x[2], x[3]);
        results.insert(
            results.end(),
            {(x[0] - x[1]) * x[2] * x[3] + x[1], x[3] + x[2] * (x[1] - x[3]), x[0] * x[2] - x[3],
             x[1] - x[0] * x[3], where(x[0] <= x[1], x[2], x[3]), where(x[2] < x[1], x[0], x[3])});
        return results;
      }};
  EXPECT_TRUE(results_of(test, 1) == results_of(test, 1, false));
}

}  // namespace
}  // namespace winesap
