/// The first use of a GPU whose driver has faults.
#include <atomic>

#include "gpu/calibration_report.hpp"
#include "gpu/faulty_driver.hpp"
#include "support/expectations.hpp"
#include "verify/training.hpp"
#include "winesap/winesap.hpp"

namespace winesap::gpu {
namespace {

class FirstUse : public test::BehindFaultyDriver {};
WINESAP_ON_EACH_GPU(FirstUse);

void shuffle_wrongly(ir::Kernel& kernel) {
  for (ir::Instruction& instruction : kernel.instructions) {
    if (instruction.opcode == ir::Opcode::ShuffleXor) instruction.immediate = 1;
  }
}

TEST_P(FirstUse, DropsAWrongVariantAndTrainingStillTracksTheCpu) {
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

TEST_P(FirstUse, RefusesAGpuThatGetsTheSimplestKernelWrong) {
  const auto add_for_multiply = [](ir::Kernel& kernel) {
    for (ir::Instruction& instruction : kernel.instructions) {
      if (instruction.opcode == ir::Opcode::Multiply && instruction.type == ir::kF32)
        instruction.opcode = ir::Opcode::Add;
    }
  };
  EXPECT_TRUE(test::throws<DeviceError>([&] { open_with(add_for_multiply); },
                                        "failed its first-use check"));
}

TEST_P(FirstUse, ReplacesAKernelThatFailsToCompileLater) {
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

TEST_P(FirstUse, TriesTheKernelsOfALoopAgainThatDidNotCompile) {
  const auto is_out_of_order = std::make_shared<std::atomic<bool>>(false);
  const DeviceScope scope(open_with([is_out_of_order](ir::Kernel&) {
    if (*is_out_of_order) throw DeviceError("the compiler was interrupted");
  }));
  const auto step = [](const Tensors& carry, const Tensors& row) {
    return ScanResult{{carry[0] * 2 + row[0]}, {}};
  };
  const auto horner = compile(
      [&](const Tensors& x) { return Tensors{scan(step, {zeros({})}, {x[0] + 1}).carry[0] - 1}; });
  const Tensor digits = arange(3, DType::Float32);
  evaluate({digits});
  *is_out_of_order = true;
  EXPECT_TRUE(test::throws<DeviceError>([&] { horner({digits}); }, "interrupted"));
  *is_out_of_order = false;
  EXPECT_TRUE(test::has_values(horner({digits})[0], {10}, 0));
}

TEST_P(FirstUse, TriesAVariantAgainThatDidNotCompile) {
  const auto refuse_shuffles = [](ir::Kernel& kernel) {
    if (uses(kernel, ir::Opcode::ShuffleXor)) throw DeviceError("the compiler was interrupted");
  };
  const auto dropped_with = [&](const test::Fault& fault) {
    std::vector<std::string> dropped;
    warnings_of([&] { dropped = describe_calibration(open_with(fault))->dropped_variants; });
    return dropped;
  };
  EXPECT_EQ(dropped_with(refuse_shuffles), std::vector<std::string>{"shuffles"});
  EXPECT_EQ(dropped_with([](ir::Kernel&) {}), std::vector<std::string>());
  EXPECT_EQ(dropped_with(refuse_shuffles), std::vector<std::string>()) << "a pass is stored";
}

/// As if an update had changed how kernels with shuffles are written.
class ChangedDriver final : public test::FaultyDriver {
 public:
  using FaultyDriver::FaultyDriver;

  std::string translate(const ir::Kernel& kernel) const override {
    return FaultyDriver::translate(kernel) + (uses(kernel, ir::Opcode::ShuffleXor) ? "new" : "");
  }
};

TEST_P(FirstUse, IsKeptUntilTheKernelsChange) {
  const CalibrationReport first = describe_calibration(open_with([](ir::Kernel&) {})).value();
  const CalibrationReport again = describe_calibration(open_with(shuffle_wrongly)).value();
  EXPECT_TRUE(again.dropped_variants.empty());
  ASSERT_GE(first.measurements.size(), 6);
  ASSERT_EQ(again.measurements.size(), first.measurements.size());
  for (std::size_t place = 0; place < first.measurements.size(); ++place) {
    EXPECT_GT(first.measurements[place].estimated, 0);
    EXPECT_EQ(again.measurements[place].measured, first.measurements[place].measured);
  }
  EXPECT_FALSE(describe_calibration(Device("cpu")));

  const auto changed = [] {
    return std::make_unique<ChangedDriver>(adapter().open(), shuffle_wrongly);
  };
  EXPECT_NE(warnings_of([&] { open_behind(changed); }).find("shuffles"), std::string::npos);
}

}  // namespace
}  // namespace winesap::gpu
