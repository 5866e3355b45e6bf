/// Keeps the double honest: it must take, and run rightly, the MSL that SPIRV-Cross writes, which
/// is what Macs are given by every program that uses MoltenVK.
#include <algorithm>
#include <cmath>

#include "metal/bare_metal.hpp"
#include "metal/on_double.hpp"
#include "platform/subprocess.hpp"
#include "support/files.hpp"
#include "support/paths.hpp"
#include "support/requirements.hpp"

namespace winesap::test {
namespace {

class ForeignMsl : public OnDouble {
 protected:
  void SetUp() override {
    OnDouble::SetUp();
    if (IsSkipped()) return;
    WINESAP_REQUIRE(has_program("glslangValidator"), "glslang");
    WINESAP_REQUIRE(has_program("spirv-cross"), "SPIRV-Cross");
    for (std::size_t i = 0; i < BareMetal::kBufferFloats; ++i) {
      input_.push_back(static_cast<float>((i * i + 5 * i) / 7 % 16) - 8);
    }
  }

  void expect_results(const std::string& shader, Size groups, Size threads,
                      const std::vector<float>& expected) const {
    const TemporaryDirectory folder;
    ASSERT_EQ(run_subprocess({"glslangValidator", "--quiet", "--target-env", "vulkan1.1", "-o",
                              folder / "spv", source_directory() + "/tests/metal/glsl/" + shader}),
              0);
    ASSERT_EQ(run_subprocess({"spirv-cross", "--msl", "--msl-version", "30000",
                              "--msl-decoration-binding", "--msl-force-native-arrays", "--output",
                              folder / "msl", folder / "spv"}),
              0);
    const std::string source = file_bytes(folder / "msl");
    const auto work = [&] {
      const BareMetal metal;
      const std::vector<float> found =
          metal.run(metal.pipeline(source, "main0"), input_, groups, threads);
      for (std::size_t i = 0; i < expected.size(); ++i) {
        ASSERT_NEAR(found[i], expected[i], 1e-5 * std::abs(expected[i])) << "element " << i;
      }
    };
    for (const char* personality : {"m1", "radeon580"}) {
      EXPECT_TRUE(on(personality, work).is_clean()) << personality << ":\n" << source;
    }
  }

  std::vector<float> input_;
};

TEST_F(ForeignMsl, TiledProduct) {
  std::vector<float> expected(256);
  for (std::size_t i = 0; i < 256; ++i) {
    for (std::size_t k = 0; k < 16; ++k) {
      expected[i] += input_[(i / 16 * 16) + k] * input_[256 + (k * 16) + (i % 16)];
    }
  }
  expect_results("product.comp", {2, 2}, {8, 8}, expected);
}

TEST_F(ForeignMsl, SoftmaxInSubgroups) {
  std::vector<float> expected;
  for (std::size_t i = 0; i < 256; ++i) {
    double total = 0;
    for (std::size_t k = 0; k < 128; ++k) total += std::exp(input_[(i / 128 * 128) + k]);
    expected.push_back(static_cast<float>(std::exp(input_[i]) / total));
  }
  expect_results("softmax.comp", {2}, {128}, expected);
}

TEST_F(ForeignMsl, Vectors) {
  std::vector<float> expected;
  for (std::size_t id = 0; id < 128; ++id) {
    const float* x = &input_[4 * id];
    float squares = 0;
    for (std::size_t i = 0; i < 4; ++i) {
      const float leaky = x[3 - i] > 0 ? x[3 - i] : x[3 - i] / 4;
      expected.push_back(std::clamp(leaky, -1.0F, 3.0F) + (x[i] > 0 ? 1.0F : 0.0F));
      squares += x[i] * x[i];
    }
    const bool has_positive = *std::max_element(x, x + 4) > 0;
    expected.insert(expected.end(), {(2 * x[2]) + (x[0] / 2), (2 * x[3]) + (x[1] / 2),
                                     has_positive ? squares : std::tanh(x[0]), std::abs(x[1])});
  }
  expect_results("vectors.comp", {2}, {64}, expected);
}

TEST_F(ForeignMsl, HistogramWithAtomics) {
  std::vector<float> expected(16);
  for (const float x : input_) ++expected[static_cast<std::size_t>(x + 8)];
  expect_results("histogram.comp", {}, {256}, expected);
}

}  // namespace
}  // namespace winesap::test
