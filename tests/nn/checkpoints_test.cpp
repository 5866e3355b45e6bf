/// `fit` with checkpoints, on a run that has every kind of state.
#include "support/devices.hpp"
#include "support/expectations.hpp"
#include "support/paths.hpp"
#include "winesap/winesap.hpp"

namespace winesap {
namespace {

class Checkpoints : public test::OnEachDevice {
 protected:
  /// Gives all the weights and buffers, and a moving average, after `steps` steps.
  static std::vector<float> train_for(std::int64_t steps, train::CheckpointOptions checkpoint) {
    random::manual_seed(1);
    const nn::Sequential model{nn::Linear(3, 4), nn::BatchNorm(4), nn::Dropout(0.5)};
    const data::Dataset samples(random::normal({16, 3}), random::normal({16, 4}));
    const optim::Adam adam(model.parameters(), {.lr = 0.1});
    const Variable average(zeros({4, 3}));
    const auto follow = [&] {
      average.assign(average.value() / 2 + model.parameters()[0].value());
    };
    checkpoint.extra_state = {{"average", average}};
    train::fit(model, adam, nn::MSELoss(), samples,
               {.steps = steps,
                .batch_size = 4,
                .step = {.accumulation_steps = 2,
                         .scheduler = optim::lr_scheduler::ExponentialLR(adam, 0.9),
                         .after_update = follow},
                .checkpoint = checkpoint});

    std::vector<float> values = average.value().to_vector<float>();
    for (const auto& [name, tensor] : model.state_dict()) {
      for (const float value : tensor.to_vector<float>()) values.push_back(value);
    }
    return values;
  }

  test::TemporaryDirectory folder_;
};
WINESAP_ON_EACH_DEVICE(Checkpoints);

TEST_P(Checkpoints, ARunInPiecesEqualsAnUnbrokenOne) {
  const train::CheckpointOptions resumed{.path = folder_ / "run", .resume = true};
  const std::vector<float> early = train_for(3, resumed);
  train_for(4, resumed);
  const std::vector<float> late = train_for(9, resumed);
  EXPECT_EQ(late, train_for(9, {}));
  EXPECT_NE(late, early);
  EXPECT_TRUE(test::throws<UsageError>([&] { train_for(8, resumed); }, "from step 9"));
}

}  // namespace
}  // namespace winesap
