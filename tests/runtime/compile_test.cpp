/// What `compile` promises: when it traces, and how it treats variables and memory.

#include "winesap/compile.hpp"

#include "models/workloads.hpp"
#include "support/devices.hpp"
#include "support/expectations.hpp"
#include "winesap/error.hpp"
#include "winesap/ops.hpp"
#include "winesap/random.hpp"

namespace winesap {
namespace {

using test::has_values;
using test::throws;

class Compiled : public test::OnEachDevice {
 protected:
  static Tensor floats(const std::vector<float>& values) { return Tensor::from(values); }
  static CompiledFunction compile_action(const std::function<void()>& action) {
    return compile([action](const Tensors&) {
      action();
      return Tensors();
    });
  }
};
WINESAP_ON_EACH_DEVICE(Compiled);

TEST_P(Compiled, TracesOnceForEachShapeAndDtype) {
  int traces = 0;
  const CompiledFunction twice = compile([&](const Tensors& x) -> Tensors {
    ++traces;
    return {x[0] * 2};
  });
  EXPECT_TRUE(has_values(twice({floats({1, 2})})[0], {2, 4}));
  EXPECT_TRUE(has_values(twice({floats({3, 4})})[0], {6, 8}));
  EXPECT_EQ(traces, 1);
  EXPECT_TRUE(has_values(twice({floats({5})})[0], {10}));
  EXPECT_TRUE(has_values(twice({arange(2)})[0], {0, 2}));
  EXPECT_EQ(traces, 3);
}

TEST_P(Compiled, ReturnsArgumentsCapturesAndRepeats) {
  const Tensor captured = floats({1, 2}) * 10;
  const Tensor argument = floats({3, 4});
  const Tensors results = compile([&](const Tensors& x) -> Tensors {
    const Tensor total = x[0] + x[1] + captured;
    return {x[0], captured, total, total};
  })({argument, argument});
  EXPECT_TRUE(has_values(concat(results), {3, 4, 10, 20, 16, 28, 16, 28}));
}

TEST_P(Compiled, SeesEachAssignmentToAVariable) {
  const Variable counter(zeros({}));
  const CompiledFunction count = compile_action([&] { counter.assign(counter.value() + 1); });
  count();
  count();
  EXPECT_EQ(counter.value().item(), 2);
  counter.assign(counter.value() * 10);
  count();
  EXPECT_EQ(counter.value().item(), 21);
}

TEST_P(Compiled, NeverOverwritesWhatIsStillHeld) {
  const Tensor initial = floats({1, 2});
  const Variable variable(initial);
  const Variable twin(initial);
  const CompiledFunction step = compile_action([&] { variable.assign(variable.value() * 2); });
  step();
  const Tensor pending = variable.value() + 1;
  step();
  const Tensor shares_memory = reshape(variable.value(), {2, 1});
  evaluate({shares_memory});
  step();
  EXPECT_TRUE(has_values(concat({initial, twin.value(), pending}), {1, 2, 1, 2, 3, 5}));
  EXPECT_TRUE(has_values(shares_memory, {4, 8}));
  EXPECT_TRUE(has_values(variable.value(), {8, 16}));
}

TEST_P(Compiled, SwapsVariables) {
  const Variable first(floats({1, 2}));
  const Variable second(floats({3, 4}));
  compile_action([&] {
    const Tensor old = first.value();
    first.assign(second.value());
    second.assign(old);
  })();
  EXPECT_TRUE(has_values(concat({first.value(), second.value()}), {3, 4, 1, 2}));
}

TEST_P(Compiled, UpdatesInPlaceWithinItsStatedPeak) {
  const std::uint64_t before = memory_stats().current_bytes;
  const Variable weights(zeros({1 << 16}));
  const CompiledFunction step = compile_action([&] { weights.assign(weights.value() + 1); });
  step();
  reset_peak_memory();
  for (int call = 0; call < 5; ++call) step();
  EXPECT_EQ(step.stats().peak_bytes, sizeof(float) << 16);
  EXPECT_EQ(memory_stats().peak_bytes - before, step.stats().peak_bytes);
}

TEST_P(Compiled, DrawsTheRandomNumbersThatUncompiledCallsDo) {
  const random::Generator generator(7);
  const Function draw = [&](const Tensors&) -> Tensors { return {generator.bits({5})}; };
  const auto draw_twice = [&](const Function& function) {
    generator.manual_seed(7);
    const auto first = function({})[0].to_vector<std::uint32_t>();
    return std::pair(first, function({})[0].to_vector<std::uint32_t>());
  };
  const auto compiled = draw_twice(compile(draw));
  EXPECT_NE(compiled.first, compiled.second);
  EXPECT_EQ(compiled, draw_twice(draw));
}

TEST_P(Compiled, IsDifferentiatedAndNested) {
  const CompiledFunction cube =
      compile([](const Tensors& x) -> Tensors { return {x[0] * x[0] * x[0]}; });
  const CompiledFunction slope = compile([&](const Tensors& inputs) {
    return grad([&](const Tensors& x) { return cube(x)[0]; }, inputs);
  });
  EXPECT_EQ(slope({floats({2})})[0].item(), 12);
}

TEST_P(Compiled, RefusesAReadAndChangesNothing) {
  const Variable variable(floats({1}));
  const CompiledFunction peek = compile_action([&] {
    variable.assign(variable.value() + 1);
    variable.value().item();
  });
  EXPECT_TRUE(throws<UsageError>([&] { peek(); }, "has no value to read"));
  EXPECT_EQ(variable.value().item(), 1);
}

TEST_P(Compiled, RefusesATensorThatEscapedFromATrace) {
  const Variable variable(floats({1}));
  Tensor escaped;
  compile_action([&] { escaped = variable.value() + 1; })();
  EXPECT_TRUE(throws<UsageError>([&] { escaped.item(); }, "traced by compile"));
  EXPECT_TRUE(throws<UsageError>([&] { compile_action([&] { variable.assign(escaped); })(); },
                                 "escaped from another trace"));
}

TEST_P(Compiled, DescribesItselfWithoutRunning) {
  const Variable variable(floats({1, 2}));
  const CompiledFunction step = compile_action([&] { variable.assign(exp(variable.value())); });
  EXPECT_NE(step.describe_graph().find("exp(t0)"), std::string::npos);
  EXPECT_NE(step.describe_program().find("updated in place"), std::string::npos);
  EXPECT_NE(step.describe_kernels(), "");
  EXPECT_TRUE(has_values(variable.value(), {1, 2}));
}

TEST_P(Compiled, KeepsTrainingStepsToFewLaunches) {
  const auto launches = [](std::string_view name) {
    const nn::Workload workload = nn::make_workload(name);
    return workload.step.stats(workload.arguments).launches;
  };
  EXPECT_LE(launches("mlp"), 10);
  EXPECT_LE(launches("cnn"), 30);
}

}  // namespace
}  // namespace winesap
