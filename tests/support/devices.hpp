/// The devices that tests run on.
///
///     class Sums : public test::OnEachDevice {};
///     WINESAP_ON_EACH_DEVICE(Sums);
///     TEST_P(Sums, CountOnes) { EXPECT_EQ(sum(ones({3})).item(), 3); }
#pragma once

#include <gtest/gtest.h>

#include <optional>
#include <string>
#include <vector>

#include "winesap/device.hpp"

namespace winesap::test {

/// The ids in WINESAP_TEST_DEVICES, separated by commas, or else those of every device here.
/// In CI on Linux the latter always include a Vulkan device, so that tests fail if there is none.
std::vector<std::string> device_ids();

/// A fixture that makes the device of its parameter the default one.
class OnEachDevice : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override { scope_.emplace(device()); }
  static Device device() { return Device(GetParam()); }
  static bool on_cpu() { return device().info().kind == DeviceKind::Cpu; }

 private:
  std::optional<DeviceScope> scope_;
};

/// A fixture for tests that no device could change.
class OnCpu : public ::testing::Test {
  DeviceScope scope_{Device("cpu")};
};

/// A device's id as GoogleTest allows it in a name: "vulkan0".
std::string device_label(const ::testing::TestParamInfo<std::string>& parameter);

}  // namespace winesap::test

#define WINESAP_ON_EACH_DEVICE(fixture)                                                     \
  INSTANTIATE_TEST_SUITE_P(On, fixture, ::testing::ValuesIn(::winesap::test::device_ids()), \
                           ::winesap::test::device_label)
