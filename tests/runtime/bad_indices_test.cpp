#include <cmath>
#include <thread>

#include "graph/atomic_step.hpp"
#include "graph/checks.hpp"
#include "support/devices.hpp"
#include "support/expectations.hpp"
#include "winesap/winesap.hpp"

namespace winesap {
namespace {

using test::has_values;
using test::throws;

class BadIndices : public test::OnEachDevice {
 protected:
  /// No test may leave an error that it has not read.
  void TearDown() override { EXPECT_NO_THROW(synchronize()); }

  static Tensor at(int index) { return Tensor::from<int>({index}); }
  static Tensor look_up(const Tensor& index) { return take(Tensor::from<float>({5, 6}), index); }
  static Tensor computed(const Tensor& x) {
    evaluate({x});
    return x;
  }
  static ::testing::AssertionResult is_refused(const Tensor& x,
                                               const std::string& words = "range") {
    return throws<IndexError>([&] { x.to_vector<float>(); }, words);
  }
  static ::testing::AssertionResult throws_once_then_holds(const Tensor& x,
                                                           const std::vector<double>& values) {
    const ::testing::AssertionResult refused = is_refused(x);
    return refused ? has_values(x, values) : refused;
  }
};
WINESAP_ON_EACH_DEVICE(BadIndices);

TEST_P(BadIndices, EveryReadOfWhatDependsOnOneThrowsAndNoOtherDoes) {
  const Tensor bad = look_up(at(7));
  const Tensor good = look_up(at(-1));
  evaluate({bad, good});
  EXPECT_TRUE(has_values(good, {6}));
  for (int turn = 0; turn < 2; ++turn) {
    EXPECT_TRUE(is_refused(bad, "index 7 is out of range for an axis of length 2"));
    EXPECT_TRUE(is_refused(bad * 0 + good));
    EXPECT_TRUE(is_refused(compile([](const Tensors& x) { return Tensors{-x[0]}; })({bad})[0]));
    EXPECT_TRUE(has_values(good + 1, {7}));
  }
}

TEST_P(BadIndices, TheMessageNamesTheIndexAsItWasGiven) {
  EXPECT_TRUE(is_refused(look_up(at(-3)), "index -3 is"));
  EXPECT_TRUE(is_refused(look_up(Tensor::from<std::int64_t>({1LL << 32})), "2147483647 or more"));
  EXPECT_TRUE(is_refused(one_hot(at(-1), 3), "label -1 is out of range; each must be from 0 to 2"));
}

TEST_P(BadIndices, AnotherThreadDoesNotTakeTheError) {
  const Tensor bad = computed(look_up(at(2)));
  std::thread([&] {
    const DeviceScope scope(device());
    EXPECT_TRUE(has_values(look_up(at(1)), {6}));
    EXPECT_NO_THROW(synchronize());
  }).join();
  EXPECT_TRUE(is_refused(bad));
}

TEST_P(BadIndices, AnAssignmentIsSkippedAndThrowsOnce) {
  const Variable variable(ones({1}));
  variable.assign(look_up(at(2)));
  EXPECT_TRUE(throws_once_then_holds(variable.value(), {1}));

  const Tensor known = look_up(at(2));
  EXPECT_TRUE(is_refused(known));
  variable.assign(known);
  EXPECT_TRUE(throws_once_then_holds(variable.value(), {1}));
  variable.assign(look_up(at(1)));
  EXPECT_TRUE(has_values(variable.value(), {6}));
}

TEST_P(BadIndices, AStepChangesNoVariableAndLaterStepsDo) {
  const Variable total(zeros({1}));
  const Variable count(zeros({1}));
  const auto body = [&](const Tensors& x) {
    count.assign(count.value() + 1);
    total.assign(total.value() + look_up(x[0]));
    return Tensors{};
  };
  const auto uncompiled = [&](const Tensors& x) {
    AtomicStep step;
    body(x);
    step.commit();
    return Tensors{};
  };
  for (const Function& step : {Function(compile(body)), Function(uncompiled)}) {
    for (const Variable& variable : {total, count}) variable.assign(zeros({1}));
    for (const int index : {0, 2, 9, 1}) step({at(index)});
    EXPECT_TRUE(throws_once_then_holds(count.value(), {2}));
    EXPECT_TRUE(has_values(total.value(), {11}));
  }
}

TEST_P(BadIndices, AStepHeedsTheChecksBehindItsArguments) {
  const Variable total(zeros({1}));
  const CompiledFunction step = compile([&](const Tensors& x) {
    total.assign(total.value() + x[0]);
    return Tensors{};
  });
  step({ones({1})});
  // With none, one, several and very many checks that the host has not yet seen.
  for (const int sound_checks : {0, 1, 20, 200}) {
    for (const int index : {2, 0}) {
      Tensor argument = computed(look_up(at(index)));
      for (int i = 0; i < sound_checks; ++i) argument = computed(argument + look_up(at(1)) * 0);
      step({argument});
    }
  }
  EXPECT_TRUE(throws_once_then_holds(total.value(), {21}));
}

TEST_P(BadIndices, ALongRunOfBadStepsIsOneError) {
  const Variable total(zeros({1}));
  const CompiledFunction step = compile([&](const Tensors& x) {
    total.assign(total.value() + 1);
    return Tensors{look_up(x[0])};
  });
  const Tensors bad = {at(2)};
  Tensor last;
  for (int turn = 0; turn < 9000; ++turn) last = step(bad)[0];
  EXPECT_TRUE(is_refused(last));
  EXPECT_TRUE(has_values(total.value(), {0}));
}

TEST_P(BadIndices, AWriteInPlaceIsSkippedAndStopsStepsUntilItHasThrown) {
  const Variable total(zeros({2}));
  Tensor target = ones({2});
  for (const int index : {2, 1}) {
    target = computed(written_in_place(target, scatter(target, at(index), zeros({1}))));
  }
  total.assign(target);
  evaluate({total.value()});
  EXPECT_TRUE(throws_once_then_holds(target, {1, 0}));
  EXPECT_TRUE(has_values(total.value(), {0, 0}));
  total.assign(target);
  EXPECT_TRUE(has_values(total.value(), {1, 0}));
}

TEST_P(BadIndices, ASkippedWriteKeepsATargetAsSoundOrAsLostAsItWas) {
  const Tensor bad = look_up(at(2));
  const Tensor good = look_up(at(1));
  EXPECT_TRUE(throws_once_then_holds(written_in_place(good, good + bad), {6}));
  EXPECT_TRUE(has_values(written_in_place(bad, good), {6}));
  const Tensor still_lost = written_in_place(bad, bad + good);
  for (int turn = 0; turn < 2; ++turn) EXPECT_TRUE(is_refused(still_lost));
}

TEST_P(BadIndices, AWriteInPlaceHasTheGradientOfWhatItKeeps) {
  const auto written = [](const Tensors& x) {
    return sum(written_in_place(x[0], x[0] * look_up(at(1))));
  };
  EXPECT_TRUE(has_values(grad(written, {ones({1})})[0], {6}));
}

TEST_P(BadIndices, AVariableThatBeganLostStopsItsSteps) {
  const Variable lost(look_up(at(2)));
  const CompiledFunction read = compile([&](const Tensors&) { return Tensors{-lost.value()}; });
  EXPECT_TRUE(throws<IndexError>([&] { read({})[0].item(); }, "range"));
  lost.assign(ones({1}));
  EXPECT_TRUE(has_values(read({})[0], {-1}));
}

TEST_P(BadIndices, AScanThatMeetsOneChangesNoVariable) {
  const Variable turns(zeros({}));
  const auto sum_of = [&](const Tensors& x) {
    const auto body = [&](const Tensors& carry, const Tensors& row) {
      turns.assign(turns.value() + 1);
      return ScanResult{{carry[0] + look_up(row[0])}, {}};
    };
    return scan(body, {zeros({})}, x).carry;
  };
  for (const Function& run : {Function(sum_of), Function(compile(sum_of))}) {
    turns.assign(zeros({}));
    const Tensor bad = run({Tensor::from<int>({0, 4, 1})})[0];
    for (int turn = 0; turn < 2; ++turn) EXPECT_TRUE(is_refused(bad, "index 4"));
    EXPECT_TRUE(has_values(turns.value(), {0}));
    EXPECT_TRUE(has_values(run({Tensor::from<int>({0, 1, 1})})[0], {17}));
    EXPECT_TRUE(has_values(turns.value(), {3}));
  }
}

TEST_P(BadIndices, AWhileLoopStopsAtOne) {
  const Tensors last = while_loop([](const Tensors& x) { return look_up(x[0]) > 0; },
                                  [](const Tensors& x) { return Tensors{x[0] + 1}; }, {at(0)});
  EXPECT_TRUE(is_refused(last[0], "index 2"));
}

TEST_P(BadIndices, AStepThatThrowsIsUndone) {
  const Variable count(zeros({1}));
  const auto step = [&] {
    AtomicStep whole;
    count.assign(ones({1}));
    look_up(at(2)).item();
    whole.commit();
  };
  EXPECT_TRUE(throws<IndexError>(step, "range"));
  EXPECT_TRUE(has_values(count.value(), {0}));
}

TEST_P(BadIndices, NoClassIsDrawnFromWeightsThatAreNoDistribution) {
  for (const bool replacement : {false, true}) {
    const auto draw = [&](const std::vector<float>& weights) {
      return random::multinomial(reshape(Tensor::from(weights), {2, 2}), 1, replacement);
    };
    for (const float bad : {NAN, INFINITY, -1.F, 0.F}) {
      EXPECT_TRUE(throws<UsageError>([&] { draw({1, 1, bad, 0}).to_vector<int>(); }, "weights"));
    }
    EXPECT_TRUE(has_values(draw({0, 3, 1e-30F, 0}), {1, 0}));
  }
  for (const float bad : {NAN, -INFINITY}) {
    const Tensor logits = Tensor::from<float>({bad, -INFINITY});
    EXPECT_TRUE(throws<UsageError>([&] { random::categorical(logits).item(); }, "logits"));
  }
}

}  // namespace
}  // namespace winesap
