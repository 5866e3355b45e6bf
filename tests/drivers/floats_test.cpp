/// Every float opcode against the C library, with NaN, infinities and signed zeros.
#include <cmath>
#include <limits>

#include "drivers/on_each_driver.hpp"

namespace winesap::gpu::ir {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

struct FloatCase {
  const char* name;
  Value (*build)(Value a, Value b);
  float (*expected)(float a, float b);
  /// Relative. With 0 the sign of a zero counts too.
  float tolerance;
};

#define WINESAP_CASE(built, computed, tolerance)                                                  \
  FloatCase {                                                                                     \
    #built, [](Value a, [[maybe_unused]] Value b) { return convert(built, kF32); },               \
        [](float a, [[maybe_unused]] float b) { return static_cast<float>(computed); }, tolerance \
  }

bool agrees(float actual, float expected, float tolerance) {
  if (std::isnan(expected)) return std::isnan(actual);
  if (actual == expected) return tolerance > 0 || std::signbit(actual) == std::signbit(expected);
  return std::isfinite(expected) && std::abs(actual - expected) <= tolerance * std::abs(expected);
}

class Floats : public test::OnEachDriver {
 protected:
  static void check_all_pairs(const std::vector<float>& values,
                              const std::vector<FloatCase>& cases) {
    const auto count = static_cast<std::uint32_t>(values.size());
    Builder builder("floats", count);
    const int input = builder.add_buffer(Element::F32);
    const int output = builder.add_buffer(Element::F32);
    const Value first = builder.load(input, builder.group_id());
    const Value second = builder.load(input, builder.thread_id());
    const Value pair = (builder.group_id() * count) + builder.thread_id();
    for (std::size_t i = 0; i < cases.size(); ++i) {
      builder.store(output, (pair * cases.size()) + i, cases[i].build(first, second));
    }
    const std::vector<float> results =
        run<float>(builder, values, cases.size() * count * count, count);
    auto result = results.begin();
    for (const float a : values) {
      for (const float b : values) {
        for (const FloatCase& one : cases) {
          EXPECT_TRUE(agrees(*result, one.expected(a, b), one.tolerance))
              << one.name << " of " << a << " and " << b << " gave " << *result;
          ++result;
        }
      }
    }
  }
};

WINESAP_ON_EACH_DRIVER(Floats);

TEST_P(Floats, ArithmeticKeepsSpecialValues) {
  check_all_pairs(
      {0.0F, -0.0F, 1, -2.5F, 3.5F, -0.25F, 1e30F, kInfinity, -kInfinity, kNan},
      {WINESAP_CASE(a + b, a + b, 0), WINESAP_CASE(a - b, a - b, 0), WINESAP_CASE(a * b, a * b, 0),
       WINESAP_CASE(a / b, a / b, 4e-7F), WINESAP_CASE(a * 0, a * 0, 0),
       WINESAP_CASE(a + 0, a + 0, 0), WINESAP_CASE(-a, -a, 0), WINESAP_CASE(abs(a), std::abs(a), 0),
       WINESAP_CASE(floor(a), std::floor(a), 0),
       WINESAP_CASE(round_even(a), std::nearbyint(a), 1e-9F),
       WINESAP_CASE(multiply_add(a, 2, b), std::fma(a, 2.0F, b), 0),
       WINESAP_CASE(equal(a, b), a == b, 0), WINESAP_CASE(not_equal(a, b), a != b, 0),
       WINESAP_CASE(not_equal(a, a), std::isnan(a), 0), WINESAP_CASE(a < b, a < b, 0),
       WINESAP_CASE(a <= b, a <= b, 0), WINESAP_CASE(~(a < b), !(a < b), 0),
       WINESAP_CASE(select(a > 0, b, -kInfinity), a > 0 ? b : -kInfinity, 0),
       WINESAP_CASE(select(a > 0, a.builder->f32(kNan), -0.0F), a > 0 ? kNan : -0.0F, 0)});
}

TEST_P(Floats, SumsAreNotReassociated) {
  check_all_pairs({1, 1e-10F, 3e7F, 0.3F}, {WINESAP_CASE((a + b) - a, (a + b) - a, 0),
                                            WINESAP_CASE((a + 12582912.0F) - 12582912.0F,
                                                         (a + 12582912.0F) - 12582912.0F, 0)});
}

TEST_P(Floats, FunctionsAreClose) {
  check_all_pairs(
      {0.0F, 0.001F, 0.3F, 2, 7.25F, 20, kInfinity},
      {WINESAP_CASE(sqrt(a), std::sqrt(a), 1e-6F), WINESAP_CASE(exp2(a), std::exp2(a), 6e-6F),
       WINESAP_CASE(exp2(-a), std::exp2(-a), 6e-6F), WINESAP_CASE(log2(a), std::log2(a), 1e-6F),
       WINESAP_CASE(minimum(a, b - 1), std::fmin(a, b - 1), 0),
       WINESAP_CASE(maximum(a, b - 1), std::fmax(a, b - 1), 0)});
}

TEST_P(Floats, ConstantsKeepEveryBit) {
  check_all_pairs(
      {1}, {WINESAP_CASE(a * 0.1F, a * 0.1F, 0), WINESAP_CASE(a * 16777215.0F, a * 16777215.0F, 0),
            WINESAP_CASE(a * 1e10F, a * 1e10F, 0),
            WINESAP_CASE(a - -3.4028235e38F, a + 3.4028235e38F, 0),
            WINESAP_CASE(a * 1.1754944e-38F, a * 1.1754944e-38F, 0)});
}

#undef WINESAP_CASE

}  // namespace
}  // namespace winesap::gpu::ir
