/// Control flow, and what the threads of a group do together: shared memory, shuffles and tiles.
#include <algorithm>

#include "drivers/on_each_driver.hpp"
#include "support/expectations.hpp"
#include "winesap/error.hpp"

namespace winesap::gpu::ir {
namespace {

class Groups : public test::OnEachDriver {};
WINESAP_ON_EACH_DRIVER(Groups);

TEST_P(Groups, ThreadsTakeTheirOwnBranchesAndLoops) {
  Builder builder("control", 20);
  const int input = builder.add_buffer(Element::U32);
  const int output = builder.add_buffer(Element::U32);
  const Value end = builder.load(input, builder.thread_id());
  const Local total(builder.u32(0));
  const Local flipped(end > 100);
  builder.loop(2, end, 3, [&](Value i) {
    const Value before = total.get();
    builder.branch(
        equal(i % 2, 0),
        [&] {
          const Local inner(builder.u32(1));
          builder.loop(0, convert(i, kU64), 1,
                       [&](Value j) { inner.set(inner.get() + convert(j, kU32)); });
          total.set(inner.get());
        },
        [&] { builder.when(i > 5, [&] { flipped.set(~flipped.get()); }); });
    total.set(total.get() + before);
  });
  builder.store(output, builder.thread_id(),
                select(flipped.get(), total.get() + 1000, total.get()));

  std::vector<std::uint32_t> expected;
  for (std::uint32_t thread = 0; thread < 20; ++thread) {
    std::uint32_t sum = 0;
    bool flip = false;
    for (std::uint32_t i = 2; i < thread; i += 3) {
      sum += i % 2 == 0 ? 1 + (i * (i - 1) / 2) : sum;
      flip = flip != (i % 2 == 1 && i > 5);
    }
    expected.push_back(flip ? sum + 1000 : sum);
  }
  EXPECT_EQ(run<std::uint32_t>(builder, test::counting<std::uint32_t>(20), 20), expected);
}

TEST_P(Groups, SharedLanesAreStoredAloneAndLoadedTogether) {
  Builder builder("lanes", 128);
  const int input = builder.add_buffer(Element::F32);
  const int output = builder.add_buffer(Element::F32);
  const int shared = builder.add_shared_array({Element::F32, 4}, 32);
  const Value thread = builder.thread_id();
  const Value base = builder.group_id() * 128;
  builder.shared_store_lane(shared, thread % 32, thread / 32, builder.load(input, base + thread));
  builder.barrier();
  const Value entry = builder.shared_load(shared, thread % 32);
  const Value other = builder.shared_load_lane(shared, 31 - (thread % 32), thread / 32);
  builder.store(output, base + thread, lane(entry, 3) + (other * 1000));

  std::vector<float> expected;
  for (int i = 0; i < 256; ++i) {
    expected.push_back(static_cast<float>(((i & 128) + 96 + (i % 32)) + (1000 * (i ^ 31))));
  }
  EXPECT_EQ(run<float>(builder, test::counting<float>(256), 256, 2), expected);
}

TEST_P(Groups, BarriersInALoopSumAGroup) {
  Builder builder("tree", 256);
  const int input = builder.add_buffer(Element::I64);
  const int output = builder.add_buffer(Element::I64);
  const int shared = builder.add_shared_array(kI64, 256);
  const Value thread = builder.thread_id();
  builder.shared_store(shared, thread, builder.load(input, thread) << 32);
  builder.loop(1, 9, 1, [&](Value level) {
    const Value half = 256 >> level;
    builder.barrier();
    builder.when(thread < half, [&] {
      builder.shared_store(
          shared, thread,
          builder.shared_load(shared, thread) + builder.shared_load(shared, thread + half));
    });
  });
  builder.when(equal(thread, 0),
               [&] { builder.store(output, thread, builder.shared_load(shared, thread)); });
  EXPECT_EQ(run<std::int64_t>(builder, test::counting<std::int64_t>(256), 1)[0],
            std::int64_t{32640} << 32);
}

TEST_P(Groups, ShufflesReachTheWholeSubgroup) {
  const std::uint32_t width = driver().capabilities().subgroup_width;
  Builder builder("shuffle", 128);
  const int input = builder.add_buffer(Element::F32);
  const int output = builder.add_buffer(Element::F32);
  Value sum = builder.load(input, builder.thread_id());
  for (std::uint32_t mask = 1; mask < width; mask *= 2) sum = sum + shuffle_xor(sum, mask);
  const Value partner = shuffle_xor(-convert(builder.thread_id(), kI32), width - 1);
  builder.store(output, builder.thread_id(), (sum * 256) - convert(partner, kF32));

  std::vector<float> expected;
  for (std::uint32_t i = 0; i < 128; ++i) {
    const std::uint32_t total = (i / width * width * width) + (width * (width - 1) / 2);
    expected.push_back(static_cast<float>((total * 256) + (i ^ (width - 1))));
  }
  EXPECT_EQ(run<float>(builder, test::counting<float>(128), 128), expected);
}

/// Two subgroups share a 16 x 16 matrix M. Subgroup s gives rows 8s on of M * transpose(M[0:8]) +
/// M[:, 8:].
void build_tile_product(Builder& builder, Element element, std::uint32_t width) {
  const int input = builder.add_buffer(Element::F32);
  const int output = builder.add_buffer(Element::F32);
  const int factors = builder.add_shared_array({element, 4}, 64);
  const int sums = builder.add_shared_array(kF32, 256);
  builder.loop(builder.thread_id(), 256, 2 * width, [&](Value i) {
    builder.shared_store_lane(factors, i / 4, i % 4, convert(builder.load(input, i), {element}));
    builder.shared_store(sums, i, builder.load(input, i));
  });
  builder.barrier();
  const Value first_row = builder.thread_id() / width * 8;
  const Local product(builder.tile_zero());
  builder.loop(0, 4, 2, [&](Value column) {
    product.set(tile_multiply_add(
        builder.tile_load(TileRole::Left, factors, (first_row * 4) + column, 4),
        builder.tile_load(TileRole::Right, factors, column, 4, true), product.get()));
  });
  const Value copied = builder.tile_load(TileRole::Sum, sums, (first_row * 16) + 8, 16);
  builder.barrier();
  builder.tile_store(sums, first_row * 8, 8, product.get());
  builder.tile_store(sums, (first_row * 8) + 128, 8, copied);
  builder.barrier();
  builder.loop(builder.thread_id(), 128, 2 * width, [&](Value i) {
    builder.store(output, i, builder.shared_load(sums, i) + builder.shared_load(sums, i + 128));
  });
}

TEST_P(Groups, TilesMultiplyOrAreRefused) {
  std::vector<float> matrix;
  for (int i = 0; i < 256; ++i) matrix.push_back(static_cast<float>((i * i % 23) - 11));
  std::vector<float> expected;
  for (std::size_t i = 0; i < 128; ++i) {
    expected.push_back(matrix[(i / 8 * 16) + 8 + (i % 8)]);
    for (std::size_t k = 0; k < 16; ++k)
      expected.back() += matrix[(i / 8 * 16) + k] * matrix[(i % 8 * 16) + k];
  }
  const Capabilities& device = driver().capabilities();
  for (const Element element : {Element::F32, Element::F16, Element::BF16}) {
    Builder builder("tiles", 2 * device.subgroup_width);
    build_tile_product(builder, element, device.subgroup_width);
    if (std::count(device.tile_elements.begin(), device.tile_elements.end(), element) > 0) {
      EXPECT_EQ(run<float>(builder, matrix, 128), expected) << to_string(Type{element});
    } else {
      EXPECT_TRUE(
          test::throws<DeviceError>([&] { driver().compile(builder.finish()); }, "does not fit"));
    }
  }
}

TEST_P(Groups, KernelsBeyondTheLimitsAreRefused) {
  const Capabilities& device = driver().capabilities();
  Builder wide("wide", device.max_group_threads + 1);
  EXPECT_TRUE(test::throws<DeviceError>([&] { driver().compile(wide.finish()); }, "threads"));
  Builder greedy("greedy", 1);
  greedy.add_shared_array(kF32, (device.shared_memory_bytes / 4) + 1);
  EXPECT_TRUE(
      test::throws<DeviceError>([&] { driver().compile(greedy.finish()); }, "shared memory"));
  Builder far("far", 256);
  far.store(far.add_buffer(Element::U32), far.thread_id(),
            shuffle_xor(far.thread_id(), device.subgroup_width));
  EXPECT_TRUE(test::throws<DeviceError>([&] { driver().compile(far.finish()); }, "subgroups"));
}

}  // namespace
}  // namespace winesap::gpu::ir
