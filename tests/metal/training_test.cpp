/// The whole product on each kind of Mac: a part of `winesap verify`, and a real training.
#include <algorithm>

#include "data/images.hpp"
#include "metal/on_double.hpp"
#include "platform/environment.hpp"
#include "verify/training.hpp"
#include "verify/verify.hpp"
#include "winesap/ops.hpp"

namespace winesap::test {
namespace {

/// Enough cases to reach every kernel template and dtype. WINESAP_TEST_CASES chooses others.
constexpr const char* kCasesForTheDouble = "indexing/";

constexpr std::int64_t kImagesPerStep = 8;
constexpr std::int64_t kImagePixels = std::int64_t{28} * 28;

void expect_cnn_to_track_cpu(int steps) {
  const data::Images images = data::read_image_collection("fashion-mnist").test;
  const auto batches = [&](int step) -> Tensors {
    const auto labels = images.labels.begin() + (step * kImagesPerStep);
    const auto pixels = images.pixels.begin() + (step * kImagesPerStep * kImagePixels);
    const std::vector<std::uint8_t> bytes(pixels, pixels + (kImagesPerStep * kImagePixels));
    return {astype(Tensor::from(bytes, {kImagesPerStep, 1, 28, 28}), DType::Float32) / data::kWhite,
            Tensor::from(std::vector(labels, labels + kImagesPerStep))};
  };
  const DeviceScope scope(Device("metal:0"));
  EXPECT_EQ(verify::check_tracks_cpu({"cnn", {1, 28, 28}, {64}, 10}, steps, batches), "");
}

class OnEachMac : public OnDouble, public ::testing::WithParamInterface<std::string> {
 protected:
  /// A variant that calibration dropped would hide its fault from these tests.
  static void expect_flawless(const Ending& ending) {
    EXPECT_TRUE(ending.is_clean());
    EXPECT_FALSE(mentions(ending.output, "warning")) << ending.output;
  }
};

INSTANTIATE_TEST_SUITE_P(Double, OnEachMac, ::testing::Values("m1", "m4", "radeon580", "virtual"),
                         [](const auto& personality) { return personality.param; });

TEST_P(OnEachMac, OpsAgreeWithTheReference) {
  const Ending ending = on(GetParam(), [] {
    const auto check = [](const verify::Result& result) {
      EXPECT_NE(result.outcome, verify::Outcome::Failed) << result.name << ": " << result.detail;
    };
    const auto cases = environment_variable("WINESAP_TEST_CASES").value_or(kCasesForTheDouble);
    EXPECT_GT(verify::run(Device("metal:0"), check, cases).passed, 0);
  });
  expect_flawless(ending);
}

TEST_P(OnEachMac, TheCnnTracksTheCpuOnFashionMnist) {
  const Ending ending = on(GetParam(), [] { expect_cnn_to_track_cpu(10); });
  expect_flawless(ending);
  printf("%s", ending.report.c_str());
}

TEST_F(OnDouble, TrainingTracksTheCpuWhenTheGpusMatricesAreWrong) {
  const Ending ending = on("m1", [] { expect_cnn_to_track_cpu(2); }, "wrong-matrices");
  EXPECT_TRUE(ending.is_clean());
  EXPECT_TRUE(mentions(ending.output, "warning: kernels with matrix-tiles")) << ending.output;
}

}  // namespace
}  // namespace winesap::test
