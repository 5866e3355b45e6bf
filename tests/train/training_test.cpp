/// The training loop, and the launches of the reference workloads.
#include <algorithm>

#include "data/sweep.hpp"
#include "models/workloads.hpp"
#include "support/devices.hpp"
#include "support/expectations.hpp"
#include "winesap/winesap.hpp"

namespace winesap {
namespace {

using test::has_values;
using test::throws;

class Training : public test::OnEachDevice {};
WINESAP_ON_EACH_DEVICE(Training);

TEST_P(Training, ReferenceStepsTakeFewLaunches) {
  for (const auto& [name, most] : {std::pair{"mlp", 10}, {"cnn", 30}}) {
    const nn::Workload workload = nn::make_workload(name);
    EXPECT_LE(workload.step.stats(workload.arguments).launches, most)
        << workload.step.describe_program(workload.arguments);
  }
}

TEST_P(Training, GenericKernelsTakeTheSameSteps) {
  const auto train_with = [](bool specialize) {
    random::manual_seed(0);
    const nn::Linear layer(3, 2);
    const optim::Adam adam(layer.parameters(), {.lr = 0.1});
    const auto step = compile(
        [&](const Tensors& x) {
          return Tensors{adam.step([&] { return mean(square(layer(x[0]))); })};
        },
        {.specialize = specialize});
    for (const std::int64_t rows : {4, 5, 4}) step({random::normal({rows, 3})});
    return layer.parameters()[0].value().to_vector<float>();
  };
  const std::vector<float> expected = train_with(true);
  const std::vector<float> found = train_with(false);
  for (std::size_t i = 0; i < expected.size(); ++i) EXPECT_NEAR(found[i], expected[i], 1e-5);
}

/// Points in a square, labelled by whether their coordinates differ in sign.
data::Dataset quadrants(std::int64_t count) {
  const Tensor points = random::uniform({count, 2}, -1, 1);
  return data::Dataset(points, astype(prod(points, {1}) < 0, DType::Int32));
}

TEST_P(Training, LearnsAndRepeatsBitForBit) {
  const auto run = [] {
    random::manual_seed(3);
    const nn::Sequential model{nn::Linear(2, 24), nn::ReLU(), nn::Linear(24, 2)};
    const data::Dataset samples = quadrants(250);
    const auto history =
        train::fit(model, optim::Adam(model.parameters(), {.lr = 0.03}), nn::CrossEntropyLoss(),
                   samples, {.epochs = 12, .validation = quadrants(100)});
    EXPECT_EQ(history.size(), 12U);
    EXPECT_EQ(history.back().steps, 12 * 8);
    EXPECT_EQ(history.back().samples, 12 * 250);
    EXPECT_GT(history.back().validation->accuracy.value(), 0.9);
    return model.parameters()[0].value().to_vector<float>();
  };
  EXPECT_EQ(run(), run());
}

TEST_P(Training, AnEpochVisitsEachSampleOnceInTheOrderOfItsSeed) {
  data::Sweep sweep(data::Dataset(arange(11)), {.batch_size = 4, .shuffled = true},
                    [](const data::Batch& batch, auto /*size*/) { return Tensors{batch.inputs}; });
  const auto visit = [&](std::uint64_t seed, std::uint64_t epoch) {
    std::vector<int> seen;
    for (sweep.restart(seed, epoch); !sweep.finished();) {
      for (const int sample : sweep.next()[0].to_vector<int>()) seen.push_back(sample);
    }
    return seen;
  };
  EXPECT_TRUE(std::ranges::is_permutation(visit(1, 1), arange(11).to_vector<int>()));
  EXPECT_EQ(visit(1, 1), visit(1, 1));
  EXPECT_NE(visit(1, 1), visit(1, 2));
  EXPECT_NE(visit(1, 1), visit(2, 1));
}

TEST_P(Training, MetricsCountAShortLastBatchRightly) {
  const data::Dataset samples = quadrants(37);
  const data::Batch all = samples.batch(arange(37));
  const nn::Linear model(2, 2);
  const Tensor outputs = model(all.inputs);
  const auto accuracy = mean(equal(argmax(outputs, 1), all.targets)).item<double>();

  const train::Metrics metrics = train::evaluate(model, nn::CrossEntropyLoss(), samples, 8);
  EXPECT_NEAR(metrics.loss, nn::CrossEntropyLoss()(outputs, all.targets).item(), 1e-5);
  EXPECT_NEAR(metrics.accuracy.value(), accuracy, 1e-6);
  EXPECT_TRUE(has_values(train::predict(model, samples, 8), outputs.to_vector<double>(), 1e-6));

  const auto history = train::fit(model, optim::SGD(model.parameters(), {.lr = 0}),
                                  nn::CrossEntropyLoss(), samples, {.epochs = 2, .batch_size = 8});
  EXPECT_NEAR(history.back().train.accuracy.value(), accuracy, 1e-6);
}

/// One weight, from 0, which training pulls towards 1.
struct PulledWeight {
  nn::Linear model{1, 1, false};
  PulledWeight() { model.weight().assign(zeros({1, 1})); }

  static data::Dataset towards(double target) {
    return data::Dataset(ones({4, 1}), full({4, 1}, target));
  }
  std::vector<train::Progress> fit(double lr, const train::FitOptions& options) const {
    return train::fit(model, optim::SGD(model.parameters(), {.lr = lr}), nn::MSELoss(), towards(1),
                      options);
  }
};

TEST_P(Training, StepsMayEndWithinAnEpoch) {
  const auto history = PulledWeight().fit(0.25, {.steps = 6, .batch_size = 1});
  ASSERT_EQ(history.size(), 2U);
  EXPECT_EQ(history.back().steps, 6);
  EXPECT_FLOAT_EQ(history.back().train.loss, (0x1p-8 + 0x1p-10) / 2);
  EXPECT_FALSE(history.back().train.accuracy);
}

TEST_P(Training, StopsEarlyAndRestoresTheBestWeights) {
  const PulledWeight weight;
  const auto history = weight.fit(0.25, {.epochs = 50,
                                         .validation = PulledWeight::towards(0.75),
                                         .patience = 3,
                                         .restore_best = true});
  EXPECT_EQ(history.size(), 5U);
  EXPECT_EQ(weight.model.weight().value().item(), 0.75F);
}

TEST_P(Training, ReportsTheStepAtWhichItDiverged) {
  EXPECT_TRUE(throws<train::DivergenceError>(
      [] { PulledWeight().fit(1e12, {.epochs = 9, .batch_size = 1}); }, "at step 3, in epoch 1"));
}

TEST_P(Training, EvaluatesWithoutDropoutAndRestoresTheMode) {
  const nn::Dropout model;
  EXPECT_EQ(train::evaluate(model, nn::MSELoss(), PulledWeight::towards(1)).loss, 0);
  EXPECT_TRUE(model.training());
}

TEST(TrainingChecks, MistakesAreNamed) {
  const PulledWeight weight;
  EXPECT_TRUE(throws<UsageError>([&] { weight.fit(0, {.epochs = 0}); }, "1 or more"));
  EXPECT_TRUE(throws<UsageError>([&] { weight.fit(0, {.batch_size = 0}); }, "batch_size"));
  EXPECT_TRUE(throws<UsageError>([&] { weight.fit(0, {.patience = 2}); }, "validation"));
  const auto evaluate_on = [&](const data::Dataset& samples, const train::Loss& loss) {
    return [&weight, samples, loss] { train::evaluate(weight.model, loss, samples); };
  };
  EXPECT_TRUE(
      throws<UsageError>(evaluate_on(data::Dataset(ones({2, 1})), nn::MSELoss()), "no targets"));
  EXPECT_TRUE(
      throws<UsageError>(evaluate_on(data::Dataset(ones({0, 1})), nn::MSELoss()), "no samples"));
  EXPECT_TRUE(throws<ShapeError>(
      evaluate_on(PulledWeight::towards(1), nn::MSELoss(nn::Reduction::None)), "one value"));
  EXPECT_TRUE(throws<ShapeError>([] { return data::Dataset(ones({2}), ones({3})); }, "differ"));
}

}  // namespace
}  // namespace winesap
