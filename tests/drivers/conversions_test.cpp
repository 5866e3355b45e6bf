/// Conversions between all types, and loads and stores of each at every width.
#include <bit>
#include <cmath>
#include <limits>

#include "drivers/on_each_driver.hpp"
#include "graph/scalar.hpp"

namespace winesap::gpu::ir {
namespace {

class Conversions : public test::OnEachDriver {
 protected:
  /// Each thread loads `lanes` values at once, converts them along `path`, and stores them at once.
  template <class To, class From>
  static std::vector<To> convert_all(const std::vector<From>& values,
                                     const std::vector<Element>& path, int lanes = 1) {
    const std::size_t vector_count = values.size() / static_cast<std::size_t>(lanes);
    Builder builder("convert", 64);
    const int input = builder.add_buffer(path.front());
    const int output = builder.add_buffer(path.back());
    const Value index = ((builder.group_id() * 64) + builder.thread_id()) * lanes;
    builder.when(index < values.size(), [&] {
      const Value loaded = builder.load(input, index, lanes);
      std::vector<Value> converted;
      for (int i = 0; i < lanes; ++i) {
        converted.push_back(lane(loaded, i));
        for (const Element element : path) converted.back() = convert(converted.back(), {element});
      }
      builder.store(output, index, make_vector(converted));
    });
    return run<To>(builder, values, values.size(),
                   static_cast<std::uint32_t>((vector_count + 63) / 64));
  }

  template <class To, class From>
  static void check_cast(const std::vector<From>& values, int lanes = 1) {
    std::vector<To> expected;
    for (const From value : values) expected.push_back(static_cast<To>(value));
    const std::vector<Element> path = {test::element_of<From>(), test::element_of<To>()};
    EXPECT_EQ(convert_all<To>(values, path, lanes), expected)
        << to_string(Type{path[0]}) << " to " << to_string(Type{path[1]});
  }

  /// Every 16-bit value must widen exactly, and every midpoint and its neighbours must round
  /// rightly.
  static void check_narrow_float(Element element, float (*widen)(std::uint16_t),
                                 std::uint16_t (*narrow)(float)) {
    const std::vector<std::uint16_t> patterns = test::counting<std::uint16_t>(65536);
    const auto widened_values = convert_all<float>(patterns, {element, Element::F32}, 4);
    std::vector<float> probes = {1e38F,
                                 -1e38F,
                                 65519.996F,
                                 65520,
                                 1e-30F,
                                 std::bit_cast<float>(0x7F800001U),
                                 std::bit_cast<float>(0xFFFFFFFFU),
                                 std::numeric_limits<float>::infinity()};
    for (const std::uint16_t pattern : patterns) {
      const float value = widen(pattern);
      ASSERT_TRUE(same_float(widened_values[pattern], value)) << pattern;
      if (pattern % 7 != 0 || !std::isfinite(value)) continue;
      const float middle = value + ((widen(pattern + 1) - value) / 2);
      probes.insert(probes.end(), {value, middle, std::nextafter(middle, 0.0F),
                                   std::nextafter(middle, 2 * middle)});
    }
    const auto rounded = convert_all<std::uint16_t>(probes, {Element::F32, element}, 2);
    const auto round_trips = convert_all<float>(probes, {Element::F32, element, Element::F32});
    for (std::size_t i = 0; i < probes.size(); ++i) {
      const float expected = widen(narrow(probes[i]));
      ASSERT_TRUE(same_float(widen(rounded[i]), expected)) << probes[i];
      ASSERT_TRUE(same_float(round_trips[i], expected)) << probes[i];
    }
  }

  static bool same_float(float a, float b) {
    return std::isnan(a) ? std::isnan(b)
                         : std::bit_cast<std::uint32_t>(a) == std::bit_cast<std::uint32_t>(b);
  }
};

WINESAP_ON_EACH_DRIVER(Conversions);

TEST_P(Conversions, IntegersExtendByTheirSignAndWrap) {
  check_cast<std::uint64_t, std::int32_t>({-1, 5, INT32_MIN, INT32_MAX}, 2);
  check_cast<std::int64_t, std::uint32_t>({UINT32_MAX, 5, 1U << 31U, 0}, 4);
  check_cast<std::int32_t, std::uint64_t>({UINT64_MAX, (1ULL << 32U) + 7, 1U << 31U, 0}, 4);
  check_cast<std::uint32_t, std::int32_t>({-1, 5});
  check_cast<std::uint64_t, std::int64_t>({-1, 5});
}

TEST_P(Conversions, NarrowIntegers) {
  check_cast<std::int16_t, std::int8_t>({-128, -1, 0, 127, 3, 4, 5, 6}, 4);
  check_cast<std::int8_t, std::int16_t>({-32768, -129, 128, 300}, 2);
  check_cast<std::uint16_t, std::uint8_t>({255, 128, 0});
  check_cast<std::uint8_t, std::uint16_t>({65535, 256, 257, 9}, 4);
  check_cast<std::int8_t, std::uint8_t>({255, 1, 128});
  const std::vector<std::int32_t> values = {200, -200, 70000};
  EXPECT_EQ(convert_all<std::int32_t>(values, {Element::I32, Element::I8, Element::I32}),
            (std::vector{-56, 56, 112}));
  EXPECT_EQ(convert_all<std::int32_t>(values, {Element::I32, Element::U16, Element::I32}),
            (std::vector{200, 65336, 4464}));
}

TEST_P(Conversions, FloatsTruncate) {
  check_cast<std::int32_t, float>({-2.9F, 2.9F, -0.5F, -2147483648.0F});
  check_cast<std::uint32_t, float>({0.9F, 3e9F});
  check_cast<std::int64_t, float>({-2.9F, -1e18F});
  check_cast<std::uint64_t, float>({2.9F, 1e19F});
}

TEST_P(Conversions, IntegersBecomeFloats) {
  check_cast<float, std::int32_t>({-3, INT32_MIN, 16777215});
  check_cast<float, std::uint32_t>({3, 3U << 30U});
  check_cast<float, std::int64_t>({-3, -(1LL << 50U)});
  check_cast<float, std::uint64_t>({3, 3ULL << 62U});
}

TEST_P(Conversions, Half) { check_narrow_float(Element::F16, half_to_float, float_to_half); }

TEST_P(Conversions, Bfloat) { check_narrow_float(Element::BF16, bfloat_to_float, float_to_bfloat); }

TEST_P(Conversions, BitcastsKeepBits) {
  Builder builder("bitcast", 2);
  const int input = builder.add_buffer(Element::F32);
  const int output = builder.add_buffer(Element::U64);
  const Value index = convert(builder.thread_id(), kU64);
  const Value doubled = bitcast(bitcast(builder.load(input, index), kU32) + (1 << 23), kF32);
  builder.store(output, index, bitcast(convert(bitcast(-doubled, kI32), kI64), kU64));
  EXPECT_EQ(run<std::uint64_t>(builder, std::vector{1.0F, -1.5F}, 2),
            (std::vector<std::uint64_t>{0xFFFFFFFFC0000000, 0x40400000}));
}

}  // namespace
}  // namespace winesap::gpu::ir
