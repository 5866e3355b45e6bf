/// The promises of gpu/driver.hpp: the order of copies and dispatches, arguments, and lifetimes.
#include <cstring>
#include <random>
#include <thread>

#include "drivers/on_each_driver.hpp"
#include "support/expectations.hpp"
#include "winesap/error.hpp"

namespace winesap::gpu {
namespace {

using Numbers = std::vector<std::uint32_t>;

/// x[group] = x[group] * factor + parameter 0, so the order of dispatches shows in the result.
ir::Kernel scale_and_add(std::uint32_t factor = 3) {
  ir::Builder builder("scale_and_add", 1);
  const int x = builder.add_buffer(ir::Element::U32);
  builder.store(x, builder.group_id(),
                (builder.load(x, builder.group_id()) * factor) + builder.parameter(0));
  return builder.finish();
}

/// The last buffer gets the sum of the others' first elements and of the parameters, each weighted.
ir::Kernel weighted_sum(std::uint32_t buffer_count, std::uint32_t parameter_count) {
  ir::Builder builder("weighted_sum", 1);
  ir::Value sum = builder.u32(0);
  for (std::uint32_t i = 1; i < buffer_count; ++i) {
    sum = sum + (builder.load(builder.add_buffer(ir::Element::U32), builder.u32(0)) * i);
  }
  for (std::uint32_t i = 0; i < parameter_count; ++i) sum = sum + (builder.parameter(i) * (i + 1));
  builder.store(builder.add_buffer(ir::Element::U32), builder.group_id(), sum);
  return builder.finish();
}

class Drivers : public test::OnEachDriver {
 protected:
  static void launch(const Pipeline& pipeline, Region region, std::uint32_t parameter,
                     std::uint32_t group_count = 1, std::uint32_t first_group = 0) {
    driver().dispatch({&pipeline, {&region, 1}, {&parameter, 1}, first_group, group_count});
  }
};

WINESAP_ON_EACH_DRIVER(Drivers);

TEST_P(Drivers, TheHostReadsACopyWithoutTheWorkAfterIt) {
  const auto pipeline = driver().compile(scale_and_add());
  const MemoryPointer x = to_device(Numbers{1});
  const std::unique_ptr<Memory> fetched = driver().allocate_for_host(64);
  ASSERT_NE(fetched, nullptr);
  launch(*pipeline, {x.get()}, 2);
  driver().copy({x.get()}, {fetched.get(), 8}, 4);
  EXPECT_FALSE(driver().is_idle(*fetched));
  driver().submit_for_host();
  launch(*pipeline, {x.get()}, 1);
  while (!driver().is_idle(*fetched)) driver().wait_for_oldest();
  std::uint32_t seen = 0;
  std::memcpy(&seen, fetched->mapped() + 8, sizeof(seen));
  EXPECT_EQ(seen, 5);
  EXPECT_EQ(from_device<std::uint32_t>(x, 1), Numbers{16});
}

TEST_P(Drivers, RandomCopiesOfAnySizeAndOffsetKeepTheirOrder) {
  constexpr std::size_t kBytes = 60001;
  std::mt19937 random(7);
  std::vector<std::vector<std::uint8_t>> mirrors(2, std::vector<std::uint8_t>(kBytes));
  const MemoryPointer memories[] = {to_device(mirrors[0]), to_device(mirrors[1])};
  for (int step = 0; step < 300; ++step) {
    const std::size_t grain = step % 2 == 0 ? 1 : 4;
    const std::size_t size = random() % (step % 5 == 0 ? 30000 : 40) / grain * grain;
    const std::size_t from = random() % (kBytes - size) / grain * grain;
    const std::size_t to = random() % (kBytes - size) / grain * grain;
    const std::size_t side = random() % 2;
    std::uint8_t* target = mirrors[side].data() + to;
    const auto action = random() % 8;
    if (action < 4) {
      for (std::size_t i = 0; i < size; ++i) target[i] = static_cast<std::uint8_t>(random());
      driver().upload({memories[side].get(), to}, std::as_bytes(std::span(target, size)));
    } else if (action < 7) {
      std::memcpy(target, mirrors[1 - side].data() + from, size);
      driver().copy({memories[1 - side].get(), from}, {memories[side].get(), to}, size);
    } else {
      ASSERT_EQ(from_device<std::uint8_t>(memories[side], size, to),
                std::vector(target, target + size));
    }
  }
  EXPECT_EQ(from_device<std::uint8_t>(memories[0], kBytes), mirrors[0]);
  EXPECT_EQ(from_device<std::uint8_t>(memories[1], kBytes), mirrors[1]);
}

TEST_P(Drivers, CopiesAreOrderedWithDispatches) {
  const auto pipeline = driver().compile(scale_and_add());
  const MemoryPointer memory = to_device(Numbers(48, 1));
  const Numbers replacement = {100};
  launch(*pipeline, {memory.get()}, 2);
  driver().copy({memory.get()}, {memory.get(), 64}, 4);
  driver().upload({memory.get()}, std::as_bytes(std::span(replacement)));
  const Region region{memory.get()};
  driver().dispatch({pipeline.get(), {&region, 1}, replacement, 0, 1, false});
  const Numbers results = from_device<std::uint32_t>(memory, 17);
  EXPECT_EQ(results[0], 400);
  EXPECT_EQ(results[16], 5);
}

TEST_P(Drivers, ManySubmissionsRunInOrder) {
  const auto pipeline = driver().compile(scale_and_add());
  const MemoryPointer memory = to_device(Numbers{1});
  std::uint32_t expected = 1;
  for (std::uint32_t step = 0; step < 300; ++step) {
    launch(*pipeline, {memory.get()}, step);
    expected = (expected * 3) + step;
    if (step % 3 == 0) driver().submit();
    ASSERT_LE(driver().submissions_in_flight(), 16);
  }
  EXPECT_EQ(from_device<std::uint32_t>(memory, 1)[0], expected);
  EXPECT_EQ(driver().submissions_in_flight(), 0);
}

TEST_P(Drivers, AnEmptyGridStillGivesItsBarrier) {
  const auto pipeline = driver().compile(scale_and_add());
  const MemoryPointer memory = to_device(Numbers{1});
  const Region region{memory.get()};
  const Numbers parameters = {1};
  launch(*pipeline, region, 2);
  launch(*pipeline, region, 50, 0);
  driver().dispatch({pipeline.get(), {&region, 1}, parameters, 0, 1, false});
  EXPECT_EQ(from_device<std::uint32_t>(memory, 1)[0], 16);
}

TEST_P(Drivers, ARangeOfALargeGridRunsOnce) {
  const auto pipeline = driver().compile(scale_and_add());
  Numbers expected = test::counting<std::uint32_t>(140000);
  const MemoryPointer memory = to_device(expected);
  launch(*pipeline, {memory.get()}, 1, 139990, 5);
  for (std::size_t i = 5; i < 139995; ++i) expected[i] = (expected[i] * 3) + 1;
  EXPECT_TRUE(from_device<std::uint32_t>(memory, expected.size()) == expected);
}

TEST_P(Drivers, KernelsTakeAsManyArgumentsAsTheIrAllows) {
  // The sizes cross each API's limit, and the many dispatches go round its table more than once.
  for (const auto& [buffer_count, parameter_count] :
       {std::pair{15U, 1U}, {15U, 2U}, {30U, 0U}, {31U, 3U}, {128U, 512U}}) {
    const auto pipeline = driver().compile(weighted_sum(buffer_count, parameter_count));
    for (const std::uint32_t slab_count : {3U, buffer_count}) {
      std::vector<MemoryPointer> slabs;
      for (std::uint32_t i = 0; i < slab_count; ++i)
        slabs.push_back(to_device(Numbers(16 * 128, 0)));
      std::vector<Region> regions;
      std::uint32_t sum = 0;
      for (std::uint32_t i = 1; i < buffer_count; ++i) {
        regions.push_back({slabs[i % slab_count].get(), std::uint64_t{64} * i});
        driver().upload(regions.back(), std::as_bytes(std::span(&i, 1)));
        sum += i * i;
      }
      const MemoryPointer output = driver().allocate(4 * 400);
      regions.push_back({output.get()});
      Numbers expected;
      for (std::uint32_t group = 0; group < 400; ++group) {
        const Numbers parameters(parameter_count, group);
        driver().dispatch({pipeline.get(), regions, parameters, group, 1, true});
        expected.push_back(sum + (group * parameter_count * (parameter_count + 1) / 2));
      }
      EXPECT_EQ(from_device<std::uint32_t>(output, 400), expected)
          << buffer_count << " in " << slab_count;
    }
  }
}

TEST_P(Drivers, WorkKeepsWhatItUsesAlive) {
  const MemoryPointer result = driver().allocate(4);
  {
    const MemoryPointer scratch = to_device(Numbers{5});
    launch(*driver().compile(scale_and_add()), {scratch.get()}, 2);
    driver().copy({scratch.get()}, {result.get()}, 4);
  }
  EXPECT_EQ(from_device<std::uint32_t>(result, 1)[0], 17);
}

TEST_P(Drivers, ObjectsMayOutliveTheirDriver) {
  auto own_driver = test::open_driver(GetParam());
  MemoryPointer memory = own_driver->allocate(4);
  auto pipeline = own_driver->compile(scale_and_add());
  const Region region{memory.get()};
  Numbers value = {2};
  own_driver->upload(region, std::as_bytes(std::span(value)));
  own_driver->dispatch({pipeline.get(), {&region, 1}, value});
  own_driver->download(region, std::as_writable_bytes(std::span(value)));
  EXPECT_EQ(value[0], 8);
  own_driver->dispatch({pipeline.get(), {&region, 1}, value});
  own_driver->submit();
  own_driver->dispatch({pipeline.get(), {&region, 1}, value});
  own_driver.reset();
  std::thread([&] {
    memory.reset();
    pipeline.reset();
  }).join();
}

TEST_P(Drivers, ThreadsCompileAtOnce) {
  Driver& shared = driver();
  std::vector<std::unique_ptr<Pipeline>> pipelines(6);
  std::vector<std::thread> threads;
  for (std::uint32_t i = 0; i < 6; ++i) {
    threads.emplace_back([&, i] { pipelines[i] = shared.compile(scale_and_add(2 + (i % 3))); });
  }
  for (std::thread& thread : threads) thread.join();
  const MemoryPointer memory = to_device(Numbers{1});
  for (const auto& pipeline : pipelines) launch(*pipeline, {memory.get()}, 0);
  EXPECT_EQ(from_device<std::uint32_t>(memory, 1)[0], 24 * 24);
}

TEST_P(Drivers, TimingRunsEachDispatchOnceAndInOrder) {
  const auto pipeline = driver().compile(scale_and_add());
  const MemoryPointer memory = to_device(Numbers{1});
  const Region region{memory.get()};
  const Numbers parameters = {1};
  const std::vector<Dispatch> dispatches(100,
                                         {pipeline.get(), {&region, 1}, parameters, 0, 1, false});
  const std::vector<double> seconds = driver().time(dispatches);
  ASSERT_EQ(seconds.size(), 100);
  std::uint32_t expected = 1;
  for (const double one : seconds) {
    EXPECT_GE(one, 0);
    expected = (expected * 3) + 1;
  }
  EXPECT_EQ(from_device<std::uint32_t>(memory, 1)[0], expected);
  EXPECT_TRUE(driver().time({}).empty());
}

TEST_P(Drivers, BadRequestsThrowAndLeaveTheDriverUsable) {
  const std::uint64_t too_many_bytes = driver().capabilities().max_allocation_bytes + 1;
  EXPECT_TRUE(test::throws<MemoryError>([&] { driver().allocate(too_many_bytes); }, "no room"));
  const MemoryPointer memory = to_device(Numbers{1, 2});
  EXPECT_TRUE(test::throws<InternalError>([&] { from_device<std::uint32_t>(memory, 2, 4); },
                                          "past the end"));
  const auto pipeline = driver().compile(scale_and_add());
  EXPECT_TRUE(test::throws<InternalError>([&] { driver().dispatch({pipeline.get()}); },
                                          "was given 0 and 0"));
  EXPECT_NE(driver().allocate(0), nullptr);
  EXPECT_EQ(from_device<std::uint32_t>(memory, 2), (Numbers{1, 2}));
}

TEST_P(Drivers, DescriptionsNameTheKernel) {
  EXPECT_NE(driver().describe(scale_and_add()).find("scale_and_add"), std::string::npos);
}

}  // namespace
}  // namespace winesap::gpu
