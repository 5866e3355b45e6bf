/// Index arithmetic simplifies as it goes, and must never change a value in doing so.

#include "compiler/ir/index.hpp"

#include <gtest/gtest.h>

#include "compiler/ir/coordinate_memo.hpp"
#include "verify/inputs.hpp"

namespace winesap::compiler {
namespace {

TEST(Indices, AReshapeAndItsInverseCancel) {
  const Index position = Index::axis(0, 120);
  const Coordinates split = unflatten_index(position, {2, 3, 4, 5});
  const Coordinates regrouped = reshape_coordinates(split, {2, 3, 4, 5}, {4, 30});
  EXPECT_EQ(to_string(flatten_index(regrouped, {4, 30})), to_string(position));
}

TEST(Indices, AMemoChangesNoConversion) {
  const std::vector<Shape> shapes{{2, 3, 4}, {4, 3, 2}, {6, 4}, {4, 6}, {24}, {2, 1, 12}};
  const auto convert_all = [&] {
    std::vector<Coordinates> found;
    for (const Index& position : {Index::axis(0, 24), Index::axis(0, 12), Index::axis(1, 12) + 1}) {
      for (const Shape& from : shapes) {
        const Coordinates at = found.emplace_back(unflatten_index(position, from));
        found.push_back({flatten_index(at, from)});
        for (const Shape& to : shapes) found.push_back(reshape_coordinates(at, from, to));
      }
    }
    return found;
  };
  const std::vector<Coordinates> expected = convert_all();
  const CoordinateMemo memo;
  EXPECT_TRUE(convert_all() == expected);
  EXPECT_TRUE(convert_all() == expected);
}

TEST(Indices, RangesRemoveDivisionsAndBounds) {
  const Index row = Index::axis(0, 7);
  const Index column = Index::axis(1, 4);
  EXPECT_TRUE((row * 8 + column) / 8 == row);
  EXPECT_TRUE((row * 8 + column) % 8 == column);
  Mask mask;
  restrict_mask(mask, row + 1, 8);
  EXPECT_TRUE(mask.empty());
  restrict_mask(mask, row - 1, 8);
  EXPECT_EQ(mask.size(), 1U);
}

/// An index, and its value at one point as plain arithmetic gives it.
struct Followed {
  Index index;
  std::int64_t value;
};

Followed combine(const Followed& a, const Followed& b, verify::Dice& dice) {
  const std::int64_t number = dice.integer(1, 13);
  const std::int64_t rest = (a.value % number + number) % number;
  switch (dice.integer(0, 6)) {
    case 0: return {a.index / number, (a.value - rest) / number};
    case 1: return {a.index % number, rest};
    case 2: return {a.index + (number - 6), a.value + number - 6};
    case 3: return {a.index - b.index, a.value - b.value};
    case 4: return {a.index / number * number + a.index % number, a.value};
    default: return {a.index * number + b.index, a.value * number + b.value};
  }
}

TEST(Indices, RandomExpressionsKeepTheirValuesAndBounds) {
  for (std::uint64_t seed = 0; seed < 3000; ++seed) {
    verify::Dice dice(seed);
    std::vector<std::int64_t> point;
    std::vector<Followed> pool;
    for (int axis = 0; axis < 3; ++axis) {
      const std::int64_t extent = dice.integer(1, 25);
      point.push_back(dice.integer(0, extent));
      pool.push_back({Index::axis(axis, extent), point.back()});
    }
    for (int step = 0; step < 10; ++step) {
      const Followed other = pool[dice.integer(0, std::ssize(pool))];
      const Followed next = combine(pool.back(), other, dice);
      ASSERT_EQ(next.index.evaluate(point.data()), next.value) << "seed " << seed;
      ASSERT_LE(next.index.lowest(), next.value) << "seed " << seed;
      ASSERT_GE(next.index.highest(), next.value) << "seed " << seed;
      pool.push_back(next);
    }
  }
}

}  // namespace
}  // namespace winesap::compiler
