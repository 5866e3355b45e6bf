/// Heat, low-power mode and sleep, as the Metal double plays them.
#include <filesystem>

#include "program.hpp"
#include "support/requirements.hpp"

namespace winesap::test {
namespace {

class Power : public Program {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(build_directory() + "/tests/metal_double"))
      GTEST_SKIP() << "the double is for Linux";
  }

  Outcome run_on_double(const std::string& faults, const std::string& arguments) const {
    return run(arguments, "WINESAP_METAL_REPORT=report WINESAP_METAL_FAULTS=" + faults +
                              " WINESAP_BUILD_DIR='" + build_directory() + "' '" +
                              source_directory() + "/tests/metal_double/run' m1");
  }
};

TEST_F(Power, DoctorWarnsOfLowPowerModeAndHeat) {
  const std::string hot = run_on_double("thermal=2,low-power", "doctor").output;
  EXPECT_TRUE(contains(hot, "Low Power Mode is on"));
  EXPECT_TRUE(contains(hot, "thermal pressure is serious"));
  const std::string cool = run_on_double("", "doctor").output;
  EXPECT_TRUE(contains(cool, "metal:0"));
  EXPECT_FALSE(contains(cool, "Low Power Mode"));
  EXPECT_FALSE(contains(cool, "thermal"));
}

TEST_F(Power, TrainingShowsHeatAndHoldsOffSleep) {
  WINESAP_REQUIRE(std::filesystem::exists("/usr/share/datasets/fashion-mnist"),
                  "dataset-fashion-mnist");
  const Outcome outcome =
      run_on_double("thermal=3", "train --model mlp --data fashion-mnist --steps 3 --device cpu");
  EXPECT_EQ(outcome.code, 0) << outcome.errors;
  EXPECT_TRUE(contains(outcome.errors, "thermal pressure critical"));
  EXPECT_TRUE(contains(read("report"), "sleep held off"));
}

}  // namespace
}  // namespace winesap::test
