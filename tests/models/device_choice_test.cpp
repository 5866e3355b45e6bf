#include "models/device_choice.hpp"

#include <random>

#include "support/devices.hpp"
#include "winesap/winesap.hpp"

namespace winesap::nn {
namespace {

class ChoiceOfDevice : public test::OnEachDevice {};
WINESAP_ON_EACH_DEVICE(ChoiceOfDevice);

TEST_P(ChoiceOfDevice, TriesBothDevicesOnceAndThenRemembers) {
  std::vector<std::string> tried;
  const auto make = [&] {
    tried.push_back(default_device().id());
    return training_workload(DType::Float32, {"mlp", {4}, {4}, 1}, 4);
  };
  const std::string key = std::to_string(std::random_device()());
  const DeviceChoice first = choose_faster_device(device(), key, make, 6);
  const DeviceChoice second = choose_faster_device(device(), key, make, 6);
  EXPECT_EQ(tried, (std::vector<std::string>{device().id(), "cpu"}));
  EXPECT_EQ(second.device, first.device);
  EXPECT_EQ(second.reason, first.reason);
}

}  // namespace
}  // namespace winesap::nn
