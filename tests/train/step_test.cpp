/// The training step around an optimizer: precision, scaling, clipping, accumulation and schedules.

#include "support/devices.hpp"
#include "support/expectations.hpp"
#include "winesap/winesap.hpp"

namespace winesap {
namespace {

namespace schedules = optim::lr_scheduler;
using test::has_values;
using test::throws;

class Steps : public test::OnEachDevice {};
WINESAP_ON_EACH_DEVICE(Steps);
class StepsOnCpu : public test::OnCpu {};

/// Plain descent at a rate of 1 on a loss whose gradient is the step's argument.
struct Descent {
  Variable weight{zeros({2})};
  optim::SGD optimizer{{weight}, {.lr = 1}};

  CompiledFunction step(const train::StepOptions& options) const {
    return train::compile_step(
        optimizer, [this](const Tensors& x) { return matmul(weight.value(), x[0]); }, options);
  }
};

Tensors slope(float first, float second) { return {Tensor::from<float>({first, second})}; }

TEST_P(Steps, LearnInBothNarrowTypesWithWideWeights) {
  for (const DType precision : {DType::BFloat16, DType::Float16}) {
    random::manual_seed(1);
    const nn::Sequential model(nn::Linear(4, 16), nn::ReLU(), nn::Linear(16, 1));
    const optim::Adam optimizer(model.parameters(), {.lr = 0.02});
    const auto loss = [&](const Tensors& x) {
      const Tensor output = model(x[0]);
      EXPECT_EQ(output.dtype(), precision);
      return nn::functional::mse_loss(output, sum(x[0], {1}, true));
    };
    const CompiledFunction step = train::compile_step(optimizer, loss, {.precision = precision});
    const Tensors batch{random::normal({32, 4})};
    const Tensor first = step(batch)[0];
    for (int i = 0; i < 80; ++i) step(batch);
    EXPECT_EQ(first.dtype(), DType::Float32);
    EXPECT_LT(step(batch)[0].item(), first.item() / 20);
  }
}

TEST_P(Steps, AnOverflowSkipsTheUpdateAndLowersTheScale) {
  const Descent descent;
  const train::Step step(
      descent.optimizer,
      {.precision = DType::Float16, .loss_scaling = {.init_scale = 1024, .growth_interval = 2}});
  const CompiledFunction compiled = compile([&](const Tensors& x) {
    return Tensors{step([&] { return matmul(descent.weight.value(), x[0]); })};
  });
  const Variable scale = step.named_state()[0].second;
  compiled(slope(100, 1));
  EXPECT_TRUE(has_values(descent.weight.value(), {0, 0}));
  EXPECT_EQ(descent.optimizer.steps().value().item(), 0);
  EXPECT_EQ(scale.value().item(), 512);
  for (int i = 0; i < 2; ++i) compiled(slope(100, 1));
  EXPECT_TRUE(has_values(descent.weight.value(), {-200, -2}));
  EXPECT_EQ(scale.value().item(), 1024);
}

TEST_F(StepsOnCpu, ScalingKeepsAGradientThatFloat16WouldLose) {
  const Descent descent;
  const train::Step step(descent.optimizer, {.precision = DType::Float16});
  step([&] { return astype(matmul(descent.weight.value(), ones({2})), DType::Float32) * 0x1p-28; });
  EXPECT_TRUE(has_values(descent.weight.value() * 0x1p28, {-1, -1}));
}

TEST_F(StepsOnCpu, AccumulationClipsTheMeanAndStepsTheScheduleOnce) {
  const Descent descent;
  const CompiledFunction step =
      descent.step({.max_grad_norm = 1,
                    .accumulation_steps = 2,
                    .scheduler = schedules::ExponentialLR(descent.optimizer, 0.5)});
  step(slope(6, 0));
  EXPECT_TRUE(has_values(descent.weight.value(), {0, 0}));
  step(slope(0, 8));
  EXPECT_TRUE(has_values(descent.weight.value(), {-0.6, -0.8}, 1e-6));
  for (int i = 0; i < 2; ++i) step(slope(0.2F, 0));
  EXPECT_TRUE(has_values(descent.weight.value(), {-0.7, -0.8}, 1e-6));
}

TEST_F(StepsOnCpu, FrozenParametersKeepTheirValues) {
  const nn::Sequential model(nn::Linear(2, 2), nn::Linear(2, 1));
  model[0].set_requires_grad(false);
  const nn::StateDict before = model.state_dict();
  const optim::AdamW optimizer(model.parameters());
  const auto loss = [&] { return sum(model(ones({1, 2}))); };
  optimizer.step(loss);
  for (const auto& [name, value] : model.state_dict()) {
    EXPECT_EQ(all(equal(value, before.at(name))).item<bool>(), name.starts_with("0.")) << name;
  }
  model.set_requires_grad(false);
  EXPECT_TRUE(throws<UsageError>([&] { optimizer.step(loss); }, "every parameter is frozen"));
}

TEST_F(StepsOnCpu, AWarmUpHandsOverToACosine) {
  const Descent descent;
  const optim::SGD& sgd = descent.optimizer;
  const schedules::SequentialLR schedule(
      sgd, {schedules::LinearLR(sgd, 0, 1, 2), schedules::CosineAnnealingLR(sgd, 3)}, {2});
  for (const double expected : {0.0, 0.5, 1.0, 0.75, 0.25, 0.0}) {
    EXPECT_NEAR(sgd.lr().value().item(), expected, 1e-6);
    schedule.step();
  }
}

TEST_F(StepsOnCpu, ACompiledFunctionFollowsTheAutocastAroundIt) {
  const CompiledFunction product =
      compile([](const Tensors& x) { return Tensors{matmul(x[0], x[0])}; });
  const Tensors arguments{Tensor::from<float>({257, 0})};
  const Tensor pending = matmul(arguments[0], arguments[0]);
  EXPECT_EQ(product(arguments)[0].item(), 257 * 257);
  const AutocastScope scope(DType::BFloat16);
  EXPECT_EQ(product(arguments)[0].item(), 256 * 256);
  EXPECT_EQ(pending.item(), 257 * 257);
  EXPECT_TRUE(throws<TypeError>([] { const AutocastScope wrong(DType::Int8); }, "bfloat16"));
}

}  // namespace
}  // namespace winesap
