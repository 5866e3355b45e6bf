/// The profiler's counts, its table and its trace.
#include <algorithm>
#include <thread>

#include "formats/json.hpp"
#include "support/devices.hpp"
#include "support/expectations.hpp"
#include "support/files.hpp"
#include "support/paths.hpp"
#include "winesap/winesap.hpp"

namespace winesap {
namespace {

class Profiles : public test::OnEachDevice {
 protected:
  static Tensor stored_ones(const Shape& shape) {
    return Tensor::from(std::vector<float>(static_cast<std::size_t>(shape[0] * shape[1]), 1),
                        shape);
  }
  static KernelProfile only_kernel(const Function& function, const Tensors& arguments) {
    const Profiler profiler;
    compile(function)(arguments);
    EXPECT_EQ(profiler.kernels().size(), 1U);
    return profiler.kernels().at(0);
  }
};
WINESAP_ON_EACH_DEVICE(Profiles);

TEST_P(Profiles, CountArithmeticAndTraffic) {
  const KernelProfile gemm =
      only_kernel([](const Tensors& x) { return Tensors{matmul(x[0], x[1])}; },
                  {stored_ones({8, 16}), stored_ones({16, 4})});
  EXPECT_EQ(gemm.device, device().id());
  EXPECT_EQ(gemm.flops, 2 * 8 * 16 * 4);
  EXPECT_EQ(gemm.bytes, 4 * (8 * 16 + 16 * 4 + 8 * 4));
  EXPECT_GT(gemm.seconds, 0);

  const KernelProfile sums =
      only_kernel([](const Tensors& x) { return Tensors{sum(exp(slice(x[0], 0, 0, 2)), {1})}; },
                  {stored_ones({100, 16})});
  EXPECT_EQ(sums.flops, 2 * 2 * 16);
  EXPECT_EQ(sums.bytes, 4 * (2 * 16 + 2));
}

TEST_P(Profiles, SeeEveryThreadWhileTheyRunAndChangeNoResult) {
  const Variable count(Tensor::from<float>({0}));
  const CompiledFunction step = compile([&](const Tensors&) {
    count.assign(count.value() + 1);
    return Tensors{};
  });
  step();
  Profiler outer;
  step();
  Profiler inner;
  std::thread([&, scope = device()] {
    const DeviceScope on(scope);
    step();
  }).join();
  outer.stop();
  step();
  step();
  EXPECT_EQ(outer.kernels().at(0).launches, 2);
  EXPECT_EQ(inner.kernels().at(0).launches, 3);
  EXPECT_EQ(count.value().item(), 5);
}

TEST_P(Profiles, GiveATableAndATrace) {
  const Profiler profiler;
  EXPECT_NE(profiler.table().find("No kernel ran"), std::string::npos);
  const Tensor x = stored_ones({8, 8});
  EXPECT_EQ(sum(matmul(matmul(x, x), x)).item(), 4096);
  const std::vector<KernelProfile> kernels = profiler.kernels();
  EXPECT_TRUE(std::ranges::is_sorted(kernels, std::greater(), &KernelProfile::seconds));
  for (const char* words : {"GFLOP/s", "GB/s", "matmul 8x8x8", "100.0%"})
    EXPECT_NE(profiler.table().find(words), std::string::npos) << words;

  const test::TemporaryDirectory folder;
  profiler.save_trace(folder / "trace.json");
  double end = 0;
  std::int64_t slices = 0;
  for (const data::Json& event : data::Json::parse(test::file_bytes(folder / "trace.json"), "trace")
                                     .at("traceEvents")
                                     .items()) {
    if (event.at("ph").string() != "X") continue;
    EXPECT_GT(event.at("ts").number(), end);
    end = event.at("ts").number() + event.at("dur").number();
    ++slices;
  }
  for (const KernelProfile& kernel : kernels) slices -= kernel.launches;
  EXPECT_EQ(slices, 0);
  EXPECT_TRUE(test::throws<UsageError>([&] { profiler.save_trace(folder / "no/trace.json"); },
                                       "no/trace.json"));
  profiler.save_trace(folder / "trace.json");
  const std::string other = test::write_file(folder / "model.json", "{}");
  EXPECT_TRUE(test::throws<UsageError>([&] { profiler.save_trace(other); }, "is not a trace"));
}

}  // namespace
}  // namespace winesap
