/// Each optimizer against its update rule, written out in float64.
#include <algorithm>
#include <cmath>

#include "support/devices.hpp"
#include "support/expectations.hpp"
#include "winesap/winesap.hpp"

namespace winesap {
namespace {

using test::has_values;
using test::throws;

class Optimizers : public test::OnEachDevice {};
WINESAP_ON_EACH_DEVICE(Optimizers);

struct OneWeight {
  double value;
  double first = 0;
  double second = 0;
  double largest = 0;
};

using Rule = std::function<void(OneWeight& weight, double gradient, int step)>;

Variables new_weights() { return {Variable(Tensor::from<float>({1, -0.5, 0.02F}))}; }

CompiledFunction descend(const optim::Optimizer& optimizer) {
  return compile([&optimizer](const Tensors&) {
    return Tensors{optimizer.step([&] { return sum(square(optimizer.parameters()[0].value())); })};
  });
}

void expect_rule(const optim::Optimizer& optimizer, const Rule& rule) {
  constexpr int kSteps = 6;
  const Variable& weights = optimizer.parameters()[0];
  std::vector<double> expected = weights.value().to_vector<double>();
  for (double& value : expected) {
    OneWeight weight{value};
    for (int step = 1; step <= kSteps; ++step) rule(weight, 2 * weight.value, step);
    value = weight.value;
  }
  const CompiledFunction step = descend(optimizer);
  for (int i = 0; i < kSteps; ++i) step();
  EXPECT_TRUE(has_values(weights.value(), expected, 1e-5));
  EXPECT_EQ(optimizer.steps().value().item<int>(), kSteps);
}

Rule sgd_rule(const optim::SGDOptions& options) {
  return [options](OneWeight& weight, double gradient, int step) {
    gradient += options.weight_decay * weight.value;
    weight.first =
        options.momentum * weight.first + (step == 1 ? 1 : 1 - options.dampening) * gradient;
    weight.value -=
        options.lr * (options.nesterov ? gradient + options.momentum * weight.first : weight.first);
  };
}

Rule adam_rule(const optim::AdamOptions& options) {
  return [options](OneWeight& weight, double gradient, int step) {
    const auto [first_beta, second_beta] = options.betas;
    if (options.decoupled_weight_decay) {
      weight.value *= 1 - options.lr * options.weight_decay;
    } else {
      gradient += options.weight_decay * weight.value;
    }
    weight.first = std::lerp(gradient, weight.first, first_beta);
    weight.second = std::lerp(gradient * gradient, weight.second, second_beta);
    weight.largest = options.amsgrad ? std::max(weight.largest, weight.second) : weight.second;
    const double spread = std::sqrt(weight.largest / (1 - std::pow(second_beta, step)));
    weight.value -=
        options.lr * weight.first / (1 - std::pow(first_beta, step)) / (spread + options.eps);
  };
}

TEST_P(Optimizers, SgdFollowsItsRule) {
  for (const optim::SGDOptions& options :
       {optim::SGDOptions{.lr = 0.1},
        {.lr = 0.1, .momentum = 0.9, .dampening = 0.3, .weight_decay = 0.2},
        {.lr = 0.1, .momentum = 0.8, .nesterov = true}}) {
    expect_rule(optim::SGD(new_weights(), options), sgd_rule(options));
  }
}

TEST_P(Optimizers, AdamFollowsItsRule) {
  for (const optim::AdamOptions& options :
       {optim::AdamOptions{.lr = 0.1},
        {.lr = 0.1, .betas = {0, 0.5}, .eps = 0.1, .weight_decay = 0.3, .amsgrad = true}}) {
    expect_rule(optim::Adam(new_weights(), options), adam_rule(options));
  }
  expect_rule(optim::AdamW(new_weights(), {.lr = 0.1, .weight_decay = 0.5}),
              adam_rule({.lr = 0.1, .weight_decay = 0.5, .decoupled_weight_decay = true}));
}

TEST_P(Optimizers, ACompiledStepFollowsTheLearningRate) {
  const optim::SGD optimizer(new_weights(), {.lr = 0.25});
  const CompiledFunction step = descend(optimizer);
  step();
  optimizer.set_lr(0.375);
  step();
  EXPECT_TRUE(has_values(optimizer.parameters()[0].value(), {0.125, -0.0625, 0.0025}, 1e-7));
}

TEST_P(Optimizers, ASavedStateResumesExactly) {
  const optim::Adam optimizer(new_weights(), {.lr = 0.1});
  const CompiledFunction step = descend(optimizer);
  step();
  const nn::StateDict saved = optimizer.state_dict();
  const optim::Adam resumed({Variable(optimizer.parameters()[0].value())});
  step();
  resumed.load_state_dict(saved);
  descend(resumed)();
  EXPECT_EQ(resumed.parameters()[0].value().to_vector<float>(),
            optimizer.parameters()[0].value().to_vector<float>());
}

TEST_P(Optimizers, EachParameterCountsTheStepsThatUsedIt) {
  const Variable busy(zeros({2})), late(zeros({2})), idle(ones({2}));
  const optim::Adam optimizer({busy, late, idle}, {.lr = 0.5});
  const auto step_on = [&](const Variables& used) {
    return train::compile_step(optimizer, [used](const Tensors&) {
      Tensor total = zeros({});
      for (const Variable& weight : used) total = total + sum(weight.value());
      return total;
    });
  };
  const CompiledFunction both = step_on({busy, late}), one = step_on({busy});
  for (const CompiledFunction* step : {&both, &one, &one, &both}) (*step)();
  // Adam moves by its rate while the gradient is constant.
  EXPECT_TRUE(has_values(busy.value(), {-2, -2}, 1e-5));
  EXPECT_TRUE(has_values(late.value(), {-1, -1}, 1e-5));

  optimizer.set_option("weight_decay", 1);
  optimizer.step(grad([&] { return sum(busy.value()); }, optimizer.parameters()));
  EXPECT_TRUE(has_values(idle.value(), {1, 1}));
  EXPECT_TRUE(throws<UsageError>([&] { step_on({})(); }, "depends on none"));
}

TEST_P(Optimizers, AllLateParametersShareOneLaunchForTheirCounts) {
  const nn::Sequential model(nn::Linear(8, 8), nn::ReLU(), nn::Linear(8, 8), nn::Linear(8, 2));
  const optim::Adam optimizer(model.parameters());
  const CompiledFunction step =
      train::compile_step(optimizer, [&](const Tensors& x) { return mean(square(model(x[0]))); });
  const Tensors batch{ones({4, 8})};
  const ProgramStats together = step.stats(batch);
  for (const std::size_t layer : {0, 2}) {
    model[layer].set_requires_grad(false);
    step(batch);
    model[layer].set_requires_grad(true);
  }
  EXPECT_LE(step.stats(batch).launches, together.launches + 1);
}

TEST_P(Optimizers, AnUncompiledStepWithABadLabelChangesNothing) {
  const nn::Sequential model(nn::Linear(2, 3), nn::BatchNorm(3));
  const optim::AdamW optimizer(model.parameters());
  const train::Step step(optimizer,
                         {.scheduler = optim::lr_scheduler::ExponentialLR(optimizer, 0.5)});
  const auto state = [&] {
    std::map<std::string, std::vector<double>> values;
    for (const nn::StateDict& part : {model.state_dict(), optimizer.state_dict()}) {
      for (const auto& [name, tensor] : part) values[name] = tensor.to_vector<double>();
    }
    return values;
  };
  const auto loss = [&] {
    return nn::functional::cross_entropy(model(Tensor::from<float>({1, 2, 4, 3}, {2, 2})),
                                         Tensor::from<std::int32_t>({0, 3}));
  };
  const auto before = state();
  EXPECT_THROW(optimizer.step(loss).item(), IndexError);
  EXPECT_THROW(step(loss).item(), IndexError);
  EXPECT_EQ(state(), before);
}

TEST_P(Optimizers, ACompiledStepFollowsEveryOption) {
  const optim::SGD optimizer({Variable(ones({}))}, {.lr = 0.25});
  const CompiledFunction step = descend(optimizer);
  step();
  optimizer.set_option("momentum", 0.5);
  optimizer.set_option("dampening", 0.5);
  step();
  step();
  EXPECT_TRUE(has_values(optimizer.parameters()[0].value(), {0.0625}));
  EXPECT_EQ(optimizer.option("momentum"), 0.5);
  EXPECT_TRUE(throws<UsageError>([&] { optimizer.set_option("beta1", 0); }, "dampening"));
}

TEST_P(Optimizers, SchedulersComposeAndOneCyclesTheMomentum) {
  const optim::Adam optimizer(new_weights(), {.lr = 1});
  const optim::lr_scheduler::ExponentialLR halving(optimizer, 0.5);
  const optim::lr_scheduler::StepLR rare(optimizer, 2, 0.1);
  for (int epoch = 0; epoch < 3; ++epoch) {
    halving.step();
    rare.step();
  }
  EXPECT_NEAR(optimizer.option("lr"), 0.0125, 1e-8);

  const optim::lr_scheduler::OneCycleLR cycle(optimizer, 1, 6, {.pct_start = 0.5});
  for (const double expected : {0.95, 0.9, 0.85, 0.875, 0.925, 0.95}) {
    EXPECT_NEAR(optimizer.option("beta1"), expected, 1e-6);
    cycle.step();
  }
}

TEST(OptimizerChecks, MistakesAreNamed) {
  const Variables weights = new_weights();
  EXPECT_TRUE(throws<UsageError>([] { return optim::Adam(Variables{}); }, "no parameters"));
  EXPECT_TRUE(throws<UsageError>([&] { return optim::SGD({weights[0], weights[0]}); }, "twice"));
  EXPECT_TRUE(throws<UsageError>([&] { return optim::SGD(weights, {.lr = -1}); }, "lr"));
  EXPECT_TRUE(
      throws<UsageError>([&] { return optim::SGD(weights, {.nesterov = true}); }, "momentum"));
  EXPECT_TRUE(
      throws<UsageError>([&] { return optim::Adam(weights, {.betas = {0.9, 1}}); }, "below 1"));
  EXPECT_TRUE(throws<ShapeError>([&] { optim::SGD(weights).step({zeros({2})}); }, "[2]"));
  EXPECT_TRUE(throws<UsageError>([&] { optim::SGD(weights).step(Tensors{}); }, "0 gradients"));
}

}  // namespace
}  // namespace winesap
