/// Every integer and bool opcode, on run-time values and through the builder's folding.
#include <algorithm>
#include <limits>
#include <optional>

#include "drivers/on_each_driver.hpp"

namespace winesap::gpu::ir {
namespace {

template <class T>
struct IntegerCase {
  const char* name;
  Value (*build)(Value a, Value b);
  T (*expected)(T a, T b);
};

template <class T>
std::vector<IntegerCase<T>> integer_cases() {
  using U = std::make_unsigned_t<T>;
  constexpr T kCountMask = (8 * sizeof(T)) - 1;
#define WINESAP_CASE(built, computed)                                \
  IntegerCase<T> {                                                   \
    #built, [](Value a, Value b) { return convert(built, a.type); }, \
        [](T a, T b) { return static_cast<T>(computed); }            \
  }
  std::vector<IntegerCase<T>> cases = {
      WINESAP_CASE(a + b, U(a) + U(b)),
      WINESAP_CASE(a - b, U(a) - U(b)),
      WINESAP_CASE(a * b, U(a) * U(b)),
      WINESAP_CASE(-a + 7 + b + 9, U(b) - U(a) + 16),
      WINESAP_CASE(minimum(a, b), std::min(a, b)),
      WINESAP_CASE(maximum(a, b), std::max(a, b)),
      WINESAP_CASE(a & b, a & b),
      WINESAP_CASE(a | ~b, a | ~b),
      WINESAP_CASE(a ^ b, a ^ b),
      WINESAP_CASE(a << (b & +kCountMask), U(a) << (b & kCountMask)),
      WINESAP_CASE(a >> (b & +kCountMask), a >> (b & kCountMask)),
      WINESAP_CASE(equal(a, b), a == b),
      WINESAP_CASE(not_equal(a, b), a != b),
      WINESAP_CASE(a < b, a < b),
      WINESAP_CASE(a <= b, a <= b),
      WINESAP_CASE(select(a > b, a, b + 1), a > b ? U(a) : U(b) + 1),
      WINESAP_CASE((a > 2) & ~(b > 2), a > 2 && b <= 2),
      WINESAP_CASE((a > 2) | (b > 2), a > 2 || b > 2),
      WINESAP_CASE((a > 2) ^ (b > 2), (a > 2) != (b > 2)),
      WINESAP_CASE(equal(a > 2, b > 2), (a > 2) == (b > 2)),
      WINESAP_CASE(not_equal(a > 2, b > 2), (a > 2) != (b > 2)),
      WINESAP_CASE(select(a < b, a > 2, b > 2), std::min(a, b) > 2),
  };
  if constexpr (std::is_unsigned_v<T>) {
    cases.push_back(WINESAP_CASE(a / maximum(b, 1), a / std::max<T>(b, 1)));
    cases.push_back(WINESAP_CASE(a % maximum(b, 1), a % std::max<T>(b, 1)));
  }
  if constexpr (std::is_same_v<T, std::uint32_t>) {
    cases.push_back(WINESAP_CASE(multiply_high(a, b), (std::uint64_t{a} * b) >> 32U));
  }
#undef WINESAP_CASE
  return cases;
}

class Integers : public test::OnEachDriver {
 protected:
  /// Thread i pairs value i with itself, with each value loaded, and with each as a constant.
  template <class T>
  static void check_all_pairs() {
    constexpr T kMost = std::numeric_limits<T>::max();
    const std::vector<T> values = {
        0, 1, 8, 29, kMost / 2 + 1, static_cast<T>(-1), static_cast<T>(~kMost + 3)};
    const auto count = static_cast<std::uint32_t>(values.size());
    const Type type{test::element_of<T>()};
    Builder builder("integers", count);
    const int input = builder.add_buffer(type.element);
    const int output = builder.add_buffer(type.element);
    const Value own = builder.load(input, builder.thread_id());
    std::vector<T> expected;
    std::vector<std::string> labels;

    // An operand with no number is the thread's own value.
    const auto add_pair = [&](Value a, std::optional<T> left, Value b, std::optional<T> right) {
      for (const IntegerCase<T>& one : integer_cases<T>()) {
        builder.store(output, builder.thread_id() + expected.size(), one.build(a, b));
        for (const T value : values) {
          expected.push_back(one.expected(left.value_or(value), right.value_or(value)));
          labels.push_back(std::string(one.name) + " of " + std::to_string(left.value_or(value)) +
                           " and " + std::to_string(right.value_or(value)));
        }
      }
    };
    add_pair(own, {}, own, {});
    for (std::uint32_t i = 0; i < count; ++i) {
      const Value constant = builder.constant(type, values[i]);
      const T other = values[((3 * i) + 2) % count];
      add_pair(own, {}, builder.load(input, builder.u32(i)), values[i]);
      add_pair(own, {}, constant, values[i]);
      add_pair(constant, values[i], own, {});
      add_pair(constant, values[i], builder.constant(type, other), other);
    }
    const std::vector<T> results = run<T>(builder, values, expected.size());
    for (std::size_t i = 0; i < expected.size(); ++i)
      ASSERT_EQ(results[i], expected[i]) << labels[i];
  }
};

WINESAP_ON_EACH_DRIVER(Integers);

TEST_P(Integers, I32) { check_all_pairs<std::int32_t>(); }
TEST_P(Integers, U32) { check_all_pairs<std::uint32_t>(); }
TEST_P(Integers, I64) { check_all_pairs<std::int64_t>(); }
TEST_P(Integers, U64) { check_all_pairs<std::uint64_t>(); }

}  // namespace
}  // namespace winesap::gpu::ir
