/// The checker itself: it must fail what is wrong, and allow no more than rounding explains.

#include "verify/reference/reference.hpp"

#include "support/devices.hpp"
#include "verify/case.hpp"
#include "verify/compare.hpp"
#include "verify/reference/primitives.hpp"
#include "winesap/ops.hpp"

namespace winesap::verify {
namespace {

class Checker : public test::OnCpu {};

Element reference_of(const Tensor& x) { return compute_reference({x}).arrays[0].elements[0]; }

bool mentions(const std::string& message, const std::string& words) {
  return message.find(words) != std::string::npos;
}

// The vectors that Philox's authors publish with Random123.
TEST_F(Checker, KnowsPhilox) {
  using Block = std::array<std::uint32_t, 4>;
  EXPECT_EQ(philox_block({0, 0, 0, 0}, {0, 0}),
            (Block{0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8}));
  EXPECT_EQ(philox_block({~0U, ~0U, ~0U, ~0U}, {~0U, ~0U}),
            (Block{0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD}));
  EXPECT_EQ(
      philox_block({0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344}, {0xA4093822, 0x299F31D0}),
      (Block{0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1}));
}

TEST_F(Checker, AllowsNothingInSumsOfWholeNumbers) {
  const Element total = reference_of(sum(arange(1000, DType::Float32)));
  EXPECT_EQ(total.real(), 499500);
  EXPECT_EQ(total.slack, 0);
}

TEST_F(Checker, AllowsOnlyRoundingInOtherSums) {
  const Element total = reference_of(sum(sin(arange(100, DType::Float32) / 100)));
  EXPECT_NEAR(total.real(), 45.54865, 1e-5);
  EXPECT_GT(total.slack, 0);
  EXPECT_LT(total.slack, 1e-5 * total.real());
}

TEST_F(Checker, LeavesOpenWhatRoundingDecides) {
  const Tensor almost_one = Tensor::from<float>({1}) / 3 * 3;
  EXPECT_EQ(reference_of(almost_one < 1).slack, kAnything);
  EXPECT_EQ(reference_of(almost_one < 1.001).slack, 0);
}

TEST_F(Checker, NamesAnElementThatIsSlightlyOff) {
  const Reference reference = compute_reference({Tensor::from<float>({1, 2}) / 3});
  EXPECT_EQ(describe_differences({Tensor::from<float>({1.0F / 3, 2.0F / 3})}, reference.arrays),
            "");
  EXPECT_PRED2(mentions,
               describe_differences({Tensor::from<float>({1.0F / 3, 0.666668F})}, reference.arrays),
               "1 wrong of 2: [1] is 0.666667998, not 0.666666667");
}

TEST_F(Checker, FailsACompiledRunThatDiffers) {
  int calls = 0;
  const Case drifting = {
      "drifting", {reals({3})}, [&](const Tensors& x) -> Tensors { return {x[0] + calls++}; }};
  EXPECT_TRUE(check_case(drifting).starts_with("compiled: result 0"));
}

TEST_F(Checker, FailsAWrongKnownValue) {
  Case doubling = {
      "doubling", {listed({2})}, [](const Tensors& x) -> Tensors { return {x[0] * 2}; }};
  EXPECT_EQ(check_case(doubling.gives({{4}})), "");
  EXPECT_PRED2(mentions, check_case(doubling.gives({{5}})), "is 4, not 5");
}

TEST_F(Checker, FailsACaseThatProvesNothing) {
  const Case vague = {
      "vague", {listed({1})}, [](const Tensors& x) -> Tensors { return {floor(x[0] / 3 * 3)}; }};
  EXPECT_PRED2(mentions, check_case(vague), "proves nothing");
}

}  // namespace
}  // namespace winesap::verify
