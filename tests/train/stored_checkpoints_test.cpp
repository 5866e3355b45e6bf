/// Checkpoints of `fit` that an earlier release wrote go on as they did there.
#include <filesystem>

#include "support/devices.hpp"
#include "support/expectations.hpp"
#include "support/paths.hpp"
#include "winesap/winesap.hpp"

namespace winesap {
namespace {

namespace schedules = optim::lr_scheduler;

/// The stored checkpoints are of 5 steps. A cosine then has reached 0, and is stretched to go on.
nn::StateDict train_for(std::int64_t steps, const std::string& schedule, const std::string& path) {
  random::manual_seed(1);
  const nn::Sequential model{nn::Linear(3, 4, false), nn::BatchNorm(4), nn::Dropout(0.25)};
  const data::Dataset samples(reshape(arange(48) * 7 % 16, {16, 3}) / 8,
                              reshape(arange(64) * 5 % 8, {16, 4}) / 4);
  const optim::Adam adam(model.parameters(), {.lr = 0.1, .weight_decay = 0.01});
  train::StepOptions step{.accumulation_steps = 2};
  if (schedule == "cosine") step.scheduler = schedules::CosineAnnealingLR(adam, steps / 2);
  if (schedule == "one-cycle") step.scheduler = schedules::OneCycleLR(adam, 0.2, 8);
  train::fit(model, adam, nn::MSELoss(), samples,
             {.steps = steps,
              .batch_size = 4,
              .step = step,
              .checkpoint = {.path = path, .resume = true}});
  return model.state_dict();
}

class StoredCheckpoints : public test::OnEachDevice {};
WINESAP_ON_EACH_DEVICE(StoredCheckpoints);

TEST_P(StoredCheckpoints, GoOnAsTheyDid) {
  for (const std::string schedule : {"cosine", "one-cycle"}) {
    const std::string stored = test::source_directory() + "/tests/stored/0.1/fit-" + schedule;
    const test::TemporaryDirectory folder;
    std::filesystem::copy_file(stored + ".safetensors", folder / "run");
    EXPECT_TRUE(
        test::throws<UsageError>([&] { train_for(4, schedule, folder / "run"); }, "step 5"));
    const nn::StateDict weights = train_for(12, schedule, folder / "run");
    for (const auto& [name, expected] : safetensors::load(stored + "-continued.safetensors")) {
      EXPECT_TRUE(test::has_values(weights.at(name), expected.to_vector<double>(), 1e-5))
          << schedule << " " << name;
    }
  }
}

}  // namespace
}  // namespace winesap
