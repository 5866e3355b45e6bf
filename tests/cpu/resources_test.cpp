/// The pool of threads, and the allocator.
#include <gtest/gtest.h>
#include <hwy/base.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <stdexcept>
#include <thread>

#include "cpu/allocator.hpp"
#include "cpu/thread_pool.hpp"
#include "support/environment.hpp"
#include "support/expectations.hpp"
#include "winesap/error.hpp"

namespace winesap::cpu {
namespace {

bool does_each_item_once(ThreadPool& pool, std::int64_t item_count, int threads) {
  std::vector<std::atomic<int>> visits(item_count);
  pool.share(item_count, threads, [&](Worker& worker) {
    while (const std::optional<std::int64_t> item = worker.next()) ++visits[*item];
  });
  return std::all_of(visits.begin(), visits.end(), [](const auto& count) { return count == 1; });
}

TEST(ThreadPool, DoesEachItemOnce) {
  ThreadPool pool(4);
  for (int round = 0; round < 500; ++round)
    ASSERT_TRUE(does_each_item_once(pool, round % 41, 1 + round % 5)) << round;
}

TEST(ThreadPool, WakesThreadsThatHaveGoneToSleep) {
  ThreadPool pool(3);
  for (int round = 0; round < 2; ++round) {
    // No thread gets past its first item until all three have one.
    std::atomic<int> arrived = 0;
    pool.share(3, 3, [&](Worker& worker) {
      while (worker.next()) {
        ++arrived;
        while (arrived < 3) std::this_thread::yield();
      }
    });
    EXPECT_EQ(arrived, 3);
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
}

TEST(ThreadPool, PassesAnErrorOnAndKeepsWorking) {
  ThreadPool pool(3);
  const auto fail = [](Worker& worker) {
    while (const std::optional<std::int64_t> item = worker.next()) {
      if (*item == 90) throw std::runtime_error("item 90");
    }
  };
  EXPECT_TRUE(test::throws<std::runtime_error>([&] { pool.share(100, 3, fail); }, "item 90"));
  EXPECT_TRUE(does_each_item_once(pool, 100, 3));
}

TEST(ThreadPool, WorksInTheChildOfAFork) {
  ThreadPool pool(2);
  ASSERT_TRUE(does_each_item_once(pool, 100, 2));
  const pid_t child = fork();
  if (child == 0) _exit(does_each_item_once(pool, 100, 2) ? 0 : 1);
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
}

TEST(ThreadPool, TakesItsSizeFromTheEnvironment) {
  const std::string before = environment_variable("WINESAP_THREADS").value_or("");
  setenv("WINESAP_THREADS", "5", 1);
  EXPECT_EQ(default_thread_count(), 5);
  for (const char* setting : {"0", "-1", "2x", "many", "1025", "99999999999"}) {
    setenv("WINESAP_THREADS", setting, 1);
    EXPECT_TRUE(test::throws<UsageError>(default_thread_count, "from 1 to 1024")) << setting;
  }
  setenv("WINESAP_THREADS", before.c_str(), 1);
}

TEST(Allocator, ReusesLargeBlocks) {
  Memory memory = allocate_memory(1 << 20);
  const auto first = reinterpret_cast<std::uintptr_t>(memory.get());
  memory.reset();
  EXPECT_GE(cached_bytes(), 1U << 20U);
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(allocate_memory(1 << 20).get()), first);
}

TEST(Allocator, KeepsNoBlockThatATensorHasOutgrown) {
  constexpr std::uint64_t kRowBytes = 64 << 10;
  const Memory emptying = allocate_memory(cache_limit_bytes(), 0);
  for (std::uint64_t rows = 1; rows <= 200; ++rows) allocate_memory(rows * kRowBytes);
  EXPECT_LE(cached_bytes(), 220 * kRowBytes);
}

TEST(Allocator, LetsABlockThatHasGrownOnceGrowInPlace) {
  const Memory emptying = allocate_memory(cache_limit_bytes(), 0);
  const auto address_for = [](std::uint64_t size_bytes) {
    const Memory memory = allocate_memory(size_bytes);
    const auto address = reinterpret_cast<std::uintptr_t>(memory.get());
    return address;
  };
  address_for(4 << 20);
  const std::uintptr_t first = address_for(5 << 20);
  EXPECT_EQ(cached_bytes(), 5U << 20U);
  const std::uintptr_t second = address_for(9 << 20);
  EXPECT_EQ(cached_bytes(), 9U << 20U);
  // AddressSanitizer must see the true end of each block.
  EXPECT_TRUE(second == first || HWY_IS_ASAN != 0);
}

TEST(Allocator, KeepsABoundedAmount) {
  std::vector<Memory> blocks(5);
  for (Memory& block : blocks) block = allocate_memory(cache_limit_bytes() / 4 + 1);
  blocks.clear();
  EXPECT_LE(cached_bytes(), cache_limit_bytes());
}

TEST(Allocator, RefusesMoreThanTheMachineHas) {
  EXPECT_TRUE(test::throws<MemoryError>([] { allocate_memory(1ULL << 60U); }, "smaller batch"));
}

}  // namespace
}  // namespace winesap::cpu
