/// `cond`, and the errors that only the device can find.

#include "support/devices.hpp"
#include "support/expectations.hpp"
#include "winesap/compile.hpp"
#include "winesap/error.hpp"
#include "winesap/ops.hpp"

namespace winesap {
namespace {

using test::has_values;
using test::throws;

class Control : public test::OnEachDevice {
 protected:
  static Tensor truth(bool value) { return Tensor::from<bool>({value}); }
  static Tensor index(std::int32_t value) { return Tensor::from<std::int32_t>({value}); }
  static Tensors nothing() { return {}; }
};
WINESAP_ON_EACH_DEVICE(Control);

TEST_P(Control, OnlyTheChosenBranchWrites) {
  const Variable hits(zeros({}));
  const auto count = [&] {
    hits.assign(hits.value() + 1);
    return nothing();
  };
  const CompiledFunction count_if_both = compile([&](const Tensors& x) {
    return cond(x[0], [&] { return cond(x[1], count, nothing); }, nothing);
  });
  for (const int bits : {0, 1, 2, 3, 3}) count_if_both({truth(bits >= 2), truth(bits % 2 == 1)});
  EXPECT_EQ(hits.value().item(), 2);
}

TEST_P(Control, OnlyTheChosenBranchRaisesIndexErrors) {
  const Tensor table = Tensor::from<float>({5, 6});
  const auto look_up = [&](bool chosen) {
    const auto overrun = [&] { return Tensors{take(table, index(2))}; };
    return cond(truth(chosen), overrun, [] { return Tensors{ones({1})}; })[0].item();
  };
  EXPECT_EQ(look_up(false), 1);
  EXPECT_TRUE(throws<IndexError>([&] { look_up(true); }, "out of range"));
}

TEST_P(Control, TheOtherBranchCannotSpoilAGradient) {
  const auto safe_root = [](const Tensors& x) {
    return cond(
        x[0] > 0, [&] { return Tensors{sqrt(x[0])}; }, [&] { return Tensors{x[0] * 3}; })[0];
  };
  EXPECT_TRUE(has_values(grad(safe_root, {Tensor::from<float>({-4})})[0], {3}));
  EXPECT_TRUE(has_values(grad(safe_root, {Tensor::from<float>({4})})[0], {0.25}, 1e-6));
}

TEST_P(Control, AnIndexErrorIsThrownOnceAndTheDeviceGoesOn) {
  const Tensor table = Tensor::from<float>({5, 6});
  evaluate({take(table, index(-3))});
  EXPECT_TRUE(throws<IndexError>([] { synchronize(); }, device().id()));
  EXPECT_EQ(take(table, index(-2)).item(), 5);
}

TEST_P(Control, AnAllocationThatCannotFitIsAnErrorAndNoCrash) {
  const Tensor small = Tensor::from<float>({1});
  EXPECT_TRUE(throws<MemoryError>([&] { evaluate({broadcast_to(small, {1LL << 44}) + 1}); }, ""));
  EXPECT_EQ((small + 1).item(), 2);
}

TEST_P(Control, TensorsMoveBetweenDevicesOnlyWhenAsked) {
  const Tensor here = arange(3) * 2;
  const Tensor there = here.to(Device("cpu"));
  EXPECT_TRUE(has_values(there.to(device()) + here, {0, 4, 8}));
  if (!on_cpu()) {
    EXPECT_TRUE(throws<UsageError>([&] { add(here, there); }, "move one with Tensor::to"));
  }
}

}  // namespace
}  // namespace winesap
