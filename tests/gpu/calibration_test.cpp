/// Opens the GPU behind a driver that spoils some kernels, as a faulty shader compiler would.
#include <cstdlib>
#include <random>

#include "gpu/gpu_backend.hpp"
#include "gpu/gpus.hpp"
#include "support/expectations.hpp"
#include "verify/training.hpp"
#include "winesap/winesap.hpp"

namespace winesap::gpu {
namespace {

using Fault = std::function<void(ir::Kernel&)>;

class FaultyDriver final : public Driver {
 public:
  FaultyDriver(std::unique_ptr<Driver> real, Fault fault)
      : real_(std::move(real)), fault_(std::move(fault)) {}

  std::unique_ptr<Pipeline> compile(const ir::Kernel& kernel) override {
    ir::Kernel spoiled = kernel;
    fault_(spoiled);
    return real_->compile(spoiled);
  }

  const Capabilities& capabilities() const override { return real_->capabilities(); }
  std::unique_ptr<Memory> allocate(std::uint64_t size_bytes) override {
    return real_->allocate(size_bytes);
  }
  void upload(Region to, std::span<const std::byte> bytes) override { real_->upload(to, bytes); }
  void download(Region from, std::span<std::byte> bytes) override { real_->download(from, bytes); }
  void copy(Region from, Region to, std::uint64_t size_bytes) override {
    real_->copy(from, to, size_bytes);
  }
  std::string describe(const ir::Kernel& kernel) const override { return real_->describe(kernel); }
  void dispatch(const Dispatch& dispatch) override { real_->dispatch(dispatch); }
  std::vector<double> time(std::span<const Dispatch> dispatches) override {
    return real_->time(dispatches);
  }
  void submit() override { real_->submit(); }
  int submissions_in_flight() override { return real_->submissions_in_flight(); }
  void wait_for_oldest() override { real_->wait_for_oldest(); }
  void wait() override { real_->wait(); }

 private:
  std::unique_ptr<Driver> real_;
  Fault fault_;
};

class Calibration : public test::OnEachGpu {
 protected:
  /// Under a name of its own, so that it has no stored calibration yet.
  Device open_with(const Fault& fault) {
    // Devices live until the process ends.
    static auto* const backends = new std::vector<std::unique_ptr<Backend>>;
    Adapter faulty = adapter();
    faulty.info.id += " " + name_ + "/" + std::to_string(backends->size());
    faulty.info.name = name_;
    faulty.open = [&] { return std::make_unique<FaultyDriver>(adapter().open(), fault); };
    return DeviceAccess::device(*backends->emplace_back(open_backend(faulty)));
  }

  static std::string warnings_of(const std::function<void()>& work) {
    ::testing::internal::CaptureStderr();
    work();
    return ::testing::internal::GetCapturedStderr();
  }

 private:
  std::string name_ = "faulty " + std::to_string(std::random_device()());
};
WINESAP_ON_EACH_GPU(Calibration);

void shuffle_wrongly(ir::Kernel& kernel) {
  for (ir::Instruction& instruction : kernel.instructions) {
    if (instruction.opcode == ir::Opcode::ShuffleXor) instruction.immediate = 1;
  }
}

TEST_P(Calibration, DropsAWrongVariantAndTrainingStillTracksTheCpu) {
  std::optional<DeviceScope> scope;
  const std::string warnings = warnings_of([&] { scope.emplace(open_with(shuffle_wrongly)); });
  EXPECT_NE(warnings.find("kernels with shuffles failed"), std::string::npos) << warnings;
  EXPECT_EQ(warnings.find("vector-access"), std::string::npos) << warnings;
  EXPECT_EQ(verify::check_tracks_cpu({"mlp", {40}, {24}, 10}, 5), "");

  const auto compile_nothing = [](ir::Kernel&) {
    ADD_FAILURE() << "the calibration was not stored";
  };
  EXPECT_NE(warnings_of([&] { open_with(compile_nothing); }).find("shuffles"), std::string::npos);
}

TEST_P(Calibration, RefusesAGpuThatGetsTheSimplestKernelWrong) {
  const auto add_for_multiply = [](ir::Kernel& kernel) {
    for (ir::Instruction& instruction : kernel.instructions) {
      if (instruction.opcode == ir::Opcode::Multiply && instruction.type == ir::kF32)
        instruction.opcode = ir::Opcode::Add;
    }
  };
  EXPECT_TRUE(test::throws<DeviceError>([&] { open_with(add_for_multiply); },
                                        "failed its first-use check"));
}

TEST_P(Calibration, ReplacesAKernelThatFailsToCompileLater) {
  const auto refuse_some = [](ir::Kernel& kernel) {
    if (uses(kernel, ir::Opcode::Exp2) && uses(kernel, ir::Opcode::ShuffleXor))
      throw DeviceError("out of registers");
  };
  const DeviceScope scope(open_with(refuse_some));
  const Tensor total = sum(exp(arange(200, DType::Float32) * 0));
  const std::string warnings =
      warnings_of([&] { EXPECT_TRUE(test::has_values(total, {200}, 1e-6)); });
  EXPECT_NE(warnings.find("out of registers"), std::string::npos) << warnings;
}

TEST_P(Calibration, TunesOnceAndKeepsTheResultsRight) {
  std::atomic<int> matmuls = 0;
  const auto count = [&](ir::Kernel& kernel) { matmuls += kernel.name == "matmul" ? 1 : 0; };
  const auto multiply_on = [&](Device device) {
    const DeviceScope scope(device);
    const Tensor row = arange(6, DType::Float32);
    const Tensors factors{reshape(row, {2, 3}), reshape(row, {3, 2})};
    matmuls = 0;
    const Tensors results =
        compile([](const Tensors& x) -> Tensors { return {matmul(x[0], x[1])}; })(factors);
    EXPECT_TRUE(test::has_values(results[0], {10, 13, 28, 40}));
    return matmuls.load();
  };
  setenv("WINESAP_TUNE", "full", 1);
  EXPECT_GT(multiply_on(open_with(count)), 5);
  EXPECT_EQ(multiply_on(open_with(count)), 1);
  setenv("WINESAP_TUNE", "fast", 1);
  EXPECT_TRUE(test::throws<UsageError>([&] { open_with(count); }, "default or full"));
  unsetenv("WINESAP_TUNE");
}

}  // namespace
}  // namespace winesap::gpu
