#include <random>

#include "gpu/gpus.hpp"
#include "gpu/slab_allocator.hpp"
#include "support/expectations.hpp"
#include "winesap/error.hpp"

namespace winesap::gpu {
namespace {

using Block = SlabAllocator::Block;

class Slabs : public test::OnEachGpu {
 protected:
  std::unique_ptr<Driver> driver_ = adapter().open();
  SlabAllocator allocator_{*driver_};
};
WINESAP_ON_EACH_GPU(Slabs);

bool overlap(const Block& a, const Block& b) {
  return a.region.memory == b.region.memory &&
         a.region.offset_bytes < b.region.offset_bytes + b.size_bytes &&
         b.region.offset_bytes < a.region.offset_bytes + a.size_bytes;
}

TEST_P(Slabs, NeverGiveOneByteOutTwice) {
  std::mt19937 generator(1);
  std::vector<Block> held;
  for (int draw = 0; draw < 1500; ++draw) {
    const std::uint64_t size_bytes = generator() % (std::uint64_t{1} << (generator() % 25));
    const Block block = allocator_.take(size_bytes);
    ASSERT_GE(block.size_bytes, size_bytes);
    ASSERT_EQ(block.region.offset_bytes % 64, 0);
    for (const Block& other : held) ASSERT_FALSE(overlap(block, other));
    held.push_back(block);
    if (held.size() < 40) continue;
    std::swap(held[generator() % held.size()], held.back());
    allocator_.give_back(held.back());
    held.pop_back();
  }
}

TEST_P(Slabs, JoinFreedNeighbours) {
  const std::array blocks{allocator_.take(1024), allocator_.take(1024), allocator_.take(1024),
                          allocator_.take(1)};
  for (const int place : {0, 2, 1}) allocator_.give_back(blocks.at(place));
  const Block joined = allocator_.take(3072);
  EXPECT_EQ(joined.region.memory, blocks[0].region.memory);
  EXPECT_EQ(joined.region.offset_bytes, blocks[0].region.offset_bytes);
}

TEST_P(Slabs, KeepNoSlabThatATensorHasOutgrown) {
  for (std::uint64_t mebibytes = 9; mebibytes <= 20; ++mebibytes)
    allocator_.give_back(allocator_.take(mebibytes << 20U));
  EXPECT_GT(allocator_.held_bytes(), 20U << 20U);
  EXPECT_LE(allocator_.held_bytes(), 22U << 20U);
}

TEST_P(Slabs, KeepThoseThatALoopNeedsInTurn) {
  const auto step = [&] {
    for (const std::uint64_t mebibytes : {130, 10}) {
      allocator_.give_back(allocator_.take(mebibytes << 20U));
    }
  };
  step();
  EXPECT_EQ(allocator_.held_bytes(), 10U << 20U);
  step();
  EXPECT_EQ(allocator_.held_bytes(), 140U << 20U);
}

TEST_P(Slabs, RefuseWhatCannotFitAndGoOn) {
  EXPECT_TRUE(test::throws<MemoryError>([&] { allocator_.take(UINT64_MAX); }, "no room"));
  EXPECT_EQ(allocator_.take(256).size_bytes, 256);
}

}  // namespace
}  // namespace winesap::gpu
