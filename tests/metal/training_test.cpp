/// The whole product on each kind of Mac: a part of `winesap verify`, and a real training.
#include "verify/training.hpp"
#include "data/images.hpp"
#include "metal/on_double.hpp"
#include "support/environment.hpp"
#include "verify/verify.hpp"
#include "winesap/ops.hpp"

namespace winesap::test {
namespace {

/// Enough cases to reach every kernel template and dtype. WINESAP_TEST_CASES chooses others.
constexpr const char* kCasesForTheDouble =
    "elementwise/smooth functions|elementwise/forty updates|elementwise/sliced off|"
    "special/no unsafe algebra|special/rectifier|dtype/conversions, bool|dtype/mixed precision|"
    "dtype/arithmetic, int64|dtype/matmul, bfloat16|dtype/matmul, float16|dtype/known|"
    "reduction/odd rows|reduction/softmax of long rows|matmul/odd|matmul/long inner, prime|"
    "convolution/odd channels|pooling/overlapping and padded|indexing/embedding|"
    "indexing/index past the end|random/known|causal attention";

constexpr std::int64_t kImagesPerStep = 4;
constexpr std::int64_t kImagePixels = std::int64_t{28} * 28;

void expect_cnn_to_track_cpu(int steps) {
  const data::Images images = data::read_image_collection("fashion-mnist").test;
  const auto batches = [&](int step) -> Tensors {
    const auto labels = images.labels.begin() + (step * kImagesPerStep);
    const auto pixels = images.pixels.view().begin() + (step * kImagesPerStep * kImagePixels);
    const std::vector<std::uint8_t> bytes(pixels, pixels + (kImagesPerStep * kImagePixels));
    return {astype(Tensor::from(bytes, {kImagesPerStep, 1, 28, 28}), DType::Float32) / data::kWhite,
            Tensor::from(std::vector(labels, labels + kImagesPerStep))};
  };
  const DeviceScope scope(Device("metal:0"));
  EXPECT_EQ(verify::check_tracks_cpu({"cnn", {1, 28, 28}, {64}, 10}, steps, batches), "");
}

class OnEachMac : public OnDouble, public ::testing::WithParamInterface<std::string> {
 protected:
  static Ending calibrate_alone() {
    return on(GetParam(), [] { Device("metal:0"); });
  }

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
  const Ending calibration = calibrate_alone();
  for (const char* name : {"map", "reduce", "matmul", "scatter", "shared_launch"}) {
    const std::string kernel = std::string("kernel winesap_") + name;
    EXPECT_GT(ending.count(kernel), calibration.count(kernel)) << "no case uses " << name;
  }
}

TEST_P(OnEachMac, TheCnnTracksTheCpuOnFashionMnist) {
  const Ending ending = on(GetParam(), [] { expect_cnn_to_track_cpu(10); });
  expect_flawless(ending);
  // The first-use check multiplies matrices too, and so does not count.
  const char* products = "simdgroup_matrix products";
  const bool is_apple_silicon = GetParam() == "m1" || GetParam() == "m4";
  EXPECT_EQ(ending.count(products) > calibrate_alone().count(products), is_apple_silicon);
}

TEST_F(OnDouble, TrainingTracksTheCpuWhenTheGpusMatricesAreWrong) {
  const Ending ending = on("m1", [] { expect_cnn_to_track_cpu(2); }, "wrong-matrices");
  EXPECT_TRUE(ending.is_clean());
  EXPECT_TRUE(mentions(ending.output, "warning: kernels with matrix-tiles")) << ending.output;
}

}  // namespace
}  // namespace winesap::test
