/// When pending work runs, and that no depth of graph can exhaust the stack.

#include <algorithm>
#include <thread>

#include "graph/walk.hpp"
#include "support/devices.hpp"
#include "support/expectations.hpp"
#include "winesap/compile.hpp"
#include "winesap/ops.hpp"

namespace winesap {
namespace {

using test::has_values;

class Laziness : public test::OnCpu {};

Tensor count_up(Tensor x, int steps) {
  for (int step = 0; step < steps; ++step) x = x + 1;
  return x;
}

TEST_F(Laziness, NothingIsAllocatedBeforeARead) {
  const std::uint64_t before = memory_stats().current_bytes;
  const Tensor huge = exp(ones({1 << 20, 1 << 20}));
  EXPECT_EQ(huge.size(), 1LL << 40);
  EXPECT_EQ(memory_stats().current_bytes, before);
}

TEST_F(Laziness, PrintsThePendingGraph) {
  const Tensor y = sum(exp(Tensor::from<float>({1, 2})));
  EXPECT_EQ(describe_graph({y}),
            "t0: float32[2] = data\n"
            "t1: float32[2] = exp(t0)\n"
            "t2: float32[] = sum(t1) axes [0]\n"
            "results: t2\n");
  evaluate({y});
  EXPECT_EQ(describe_graph({y}), "t0: float32[] = data\nresults: t0\n");
}

TEST_F(Laziness, ALoopThatNeverReadsKeepsASmallGraph) {
  const Tensor total = count_up(Tensor::from<float>({0}), 20'500);
  EXPECT_LT(pending_order({total}).size(), 2500U);
  EXPECT_EQ(total.item(), 20'500);
}

TEST_F(Laziness, ALoopThatNeverReadsFreesItsInputs) {
  reset_peak_memory();
  const std::uint64_t before = memory_stats().current_bytes;
  const std::vector<float> batch(1 << 18, 1);
  Tensor total = zeros({});
  for (int step = 0; step < 600; ++step) total = total + max(Tensor::from(batch));
  EXPECT_LT(memory_stats().peak_bytes - before, std::uint64_t{300} << 20);
  EXPECT_EQ(total.item(), 600);
}

TEST_F(Laziness, AHeldIntermediateIsComputedOnce) {
  const Tensor held = exp(Tensor::from<float>({0, 1}));
  evaluate({sum(held)});
  EXPECT_EQ(describe_graph({held}), "t0: float32[2] = data\nresults: t0\n");
}

TEST_F(Laziness, ADeepGraphIsWalkedAndDestroyedWithoutRecursion) {
  const SymbolicScope never_runs;
  EXPECT_GT(pending_order({count_up(zeros({}), 200'000)}).size(), 200'000U);
}

TEST_F(Laziness, ADeepFunctionIsDifferentiatedAndCompiled) {
  const Function slope = [](const Tensors& inputs) {
    return grad([](const Tensors& x) { return square(count_up(x[0], 5000)); }, inputs);
  };
  EXPECT_TRUE(has_values(slope({ones({})})[0], {10'002}));
  EXPECT_TRUE(has_values(compile(slope)({ones({})})[0], {10'002}));
}

TEST_F(Laziness, AReadInsideAGradientLosesNothing) {
  const auto cube = [](const Tensors& x) {
    const Tensor squared = x[0] * x[0];
    EXPECT_EQ(stop_gradient(squared).item(), 9);
    return squared * x[0];
  };
  EXPECT_EQ(grad(cube, {full({}, 3)})[0].item(), 27);
}

TEST_F(Laziness, ThreadsMayShareTensors) {
  const Tensor shared = count_up(Tensor::from<float>({0}), 10);
  std::vector<float> totals(4);
  std::vector<std::thread> threads;
  for (float& total : totals) {
    threads.emplace_back([&shared, &total] {
      for (int step = 0; step < 100; ++step) total += (shared + step).item();
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(totals, std::vector<float>(4, 5950));
}

}  // namespace
}  // namespace winesap
