/// `fit` with checkpoints, on a run that has every kind of state.
#include <cmath>
#include <filesystem>

#include "support/devices.hpp"
#include "support/expectations.hpp"
#include "support/files.hpp"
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

TEST_P(Checkpoints, AnotherKindOfFileIsNeverReplaced) {
  const std::string path = test::write_file(folder_ / "notes", "mine");
  EXPECT_TRUE(test::throws<UsageError>([&] { train_for(1, {.path = path}); }, "not a checkpoint"));
  EXPECT_EQ(test::file_bytes(path), "mine");
}

TEST_P(Checkpoints, ARunThatStartsAnewKeepsEachEarlierOne) {
  const std::string path = folder_ / "run";
  std::vector<std::string> files;
  for (const int steps : {1, 2, 3}) {
    train_for(steps, {.path = path});
    files.push_back(test::file_bytes(path));
  }
  EXPECT_TRUE(test::file_bytes(path + ".old") == files[0]);
  EXPECT_TRUE(test::file_bytes(path + ".old.2") == files[1]);
}

// The loss is from before the update, and stays finite.
TEST_P(Checkpoints, NoneIsTakenOfInfiniteState) {
  const auto refusal = [&](const std::string& spoilt, const std::string& words) {
    const nn::Sequential model{nn::Linear(3, 4), nn::BatchNorm(4)};
    const optim::SGD sgd(model.parameters());
    const auto spoil = [&] {
      nn::StateDict state = model.state_dict();
      state[spoilt] = full_like(state[spoilt], HUGE_VAL);
      model.load_state_dict(state);
    };
    const train::FitOptions options{
        .steps = 1, .step = {.after_update = spoil}, .checkpoint = {.path = folder_ / "run"}};
    const data::Dataset samples(random::normal({4, 3}), random::normal({4, 4}));
    return test::throws<train::DivergenceError>(
        [&] { train::fit(model, sgd, nn::MSELoss(), samples, options); }, words);
  };
  EXPECT_TRUE(refusal("0.bias", "a weight became infinite"));
  EXPECT_TRUE(refusal("1.running_var", "1.running_var became infinite"));
  EXPECT_FALSE(std::filesystem::exists(folder_ / "run"));
}

}  // namespace
}  // namespace winesap
