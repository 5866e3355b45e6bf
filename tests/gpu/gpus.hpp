/// The GPUs among the test devices, as adapters that a test can open for itself.
#pragma once

#include <gtest/gtest.h>

#include "gpu/driver.hpp"
#include "support/devices.hpp"

namespace winesap::test {

std::vector<std::string> gpu_ids();

class OnEachGpu : public ::testing::TestWithParam<std::string> {
 protected:
  static gpu::Adapter adapter();
};

}  // namespace winesap::test

#define WINESAP_ON_EACH_GPU(fixture)                                                     \
  GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(fixture);                                \
  INSTANTIATE_TEST_SUITE_P(On, fixture, ::testing::ValuesIn(::winesap::test::gpu_ids()), \
                           ::winesap::test::device_label)
