/// A compiled function follows changes to modules and variables, and no gradient is lost unseen.
#include "support/devices.hpp"
#include "support/expectations.hpp"
#include "winesap/compile.hpp"
#include "winesap/error.hpp"
#include "winesap/nn/module.hpp"
#include "winesap/ops.hpp"

namespace winesap {
namespace {

using test::has_values;
using test::throws;

class Guarded : public test::OnEachDevice {};
WINESAP_ON_EACH_DEVICE(Guarded);
class Gradients : public test::OnEachDevice {};
WINESAP_ON_EACH_DEVICE(Gradients);

Tensor number(float value) { return Tensor::from<float>({value}, {}); }

/// Multiplies by its weight, and in training adds one.
class Scale : public nn::Layer {
 public:
  explicit Scale(float factor) : weight_(register_parameter("weight", Variable(number(factor)))) {}
  Tensor forward(const Tensor& input) const override { return encode(input); }
  Tensor encode(const Tensor& input) const {
    return input * weight_.value() + (training() ? 1 : 0);
  }

 private:
  Variable weight_;
};

TEST_P(Guarded, FollowsTheModeInAnyMethodWithOneTraceForEach) {
  const Scale layer(2);
  int traces = 0;
  const CompiledFunction run = compile([&](const Tensors& x) -> Tensors {
    ++traces;
    return {layer.encode(x[0])};
  });
  for (const bool mode : {true, false, true, false}) {
    layer.train(mode);
    EXPECT_EQ(run({number(3)})[0].item(), mode ? 7 : 6);
  }
  EXPECT_EQ(traces, 2);
}

TEST_P(Guarded, SetsTheModeOnEveryCall) {
  const Scale layer(2);
  const CompiledFunction run = compile([&](const Tensors& x) -> Tensors {
    layer.eval();
    return {layer(x[0])};
  });
  for (int call = 0; call < 3; ++call) {
    layer.train();
    EXPECT_EQ(run({number(3)})[0].item(), 6);
    EXPECT_FALSE(layer.training());
  }
}

TEST_P(Guarded, FollowsNewChildrenAndReplacedLayers) {
  nn::Sequential model(Scale(2));
  Scale head(1);
  const CompiledFunction run =
      compile([&](const Tensors& x) -> Tensors { return {head(model(x[0]))}; });
  EXPECT_EQ(run({number(3)})[0].item(), 8);
  model.append(Scale(10));
  EXPECT_EQ(run({number(3)})[0].item(), 72);
  head = Scale(-1);
  EXPECT_EQ(run({number(3)})[0].item(), -70);
}

TEST_P(Guarded, FollowsReplacedAndFrozenVariables) {
  Variable weight(number(2));
  const CompiledFunction run = compile([&](const Tensors&) -> Tensors {
    return {weight.value() * (weight.requires_grad() ? 1 : 10)};
  });
  EXPECT_EQ(run()[0].item(), 2);
  const Variable former = weight;
  weight = Variable(number(3));
  EXPECT_EQ(run()[0].item(), 3);
  weight.set_requires_grad(false);
  EXPECT_EQ(run()[0].item(), 30);
  EXPECT_EQ(former.value().item(), 2);
}

TEST_P(Guarded, KeepsItsTraceThroughUnrelatedChangesAndLocalModules) {
  const Scale other(5);
  int traces = 0;
  const CompiledFunction run = compile([&](const Tensors& x) -> Tensors {
    ++traces;
    return {nn::Sequential(nn::Lambda([](const Tensor& h) { return -h; }))(x[0])};
  });
  for (const bool mode : {false, true, false}) {
    EXPECT_EQ(run({number(3)})[0].item(), -3);
    other.train(mode);
  }
  EXPECT_EQ(traces, 1);
}

TEST_P(Gradients, ReachAWeightThatACustomDerivativeCaptures) {
  const ScalarFunction loss = [](const Tensors& x) {
    const Tensor input = x[0] * x[1];
    const auto rule = [](const Tensors& g) { return Tensors{g[0] * 100}; };
    return custom_vjp({input}, {input * square(x[1])}, rule)[0];
  };
  const Function slopes = [&](const Tensors& x) { return grad(loss, x); };
  for (const Function& function : {slopes, Function(compile(slopes))}) {
    const Tensors found = function({number(3), number(2)});
    EXPECT_TRUE(has_values(found[0], {100 * 2}));
    EXPECT_TRUE(has_values(found[1], {100 * 3 + 6 * 2 * 2}));
  }
}

TEST_P(Gradients, AreNotLostThroughTheHost) {
  const auto leaking = [](const Tensors& x) { return x[0] * square(x[0]).item(); };
  EXPECT_TRUE(throws<UsageError>([&] { grad(leaking, {number(3)}); }, "stop_gradient"));
  const auto looking = [](const Tensors& x) {
    return (x[0] > 0).item<bool>() ? x[0] * stop_gradient(square(x[0])).item() : x[0];
  };
  EXPECT_EQ(grad(looking, {number(3)})[0].item(), 9);
}

}  // namespace
}  // namespace winesap
