#include "cpu/allocator.hpp"

#include <hwy/base.h>
#include <pthread.h>
#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <mutex>
#include <vector>

#include "compiler/ir/program.hpp"
#include "platform/memory.hpp"
#include "platform/processor.hpp"
#include "support/arithmetic.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"

namespace winesap::cpu {
namespace {

/// Below this, malloc's own free lists do well.
constexpr std::uint64_t kSmallestCachedBytes = 64ULL << 10U;
constexpr std::uint64_t kHugePageBytes = 2ULL << 20U;
constexpr std::size_t kMostCachedBlocks = 256;

class BlockCache {
 public:
  /// Never destroyed, since buffers may be freed while the process exits.
  static BlockCache& instance() {
    static BlockCache& cache = *new BlockCache;
    return cache;
  }

  /// The smallest block that holds `capacity_bytes` and is less than twice as large, or null.
  Memory take(std::uint64_t capacity_bytes) {
    const std::lock_guard lock(mutex_);
    auto best = blocks_.end();
    // AddressSanitizer must see the true end of each block.
    std::uint64_t most_bytes = HWY_IS_ASAN == 0 ? 2 * capacity_bytes - 1 : capacity_bytes;
    // Of equal blocks, the newest is the likeliest to be in the processor's cache.
    for (auto block = blocks_.begin(); block != blocks_.end(); ++block) {
      if (block->capacity_bytes < capacity_bytes || block->capacity_bytes > most_bytes) continue;
      best = block;
      most_bytes = block->capacity_bytes;
    }
    if (best == blocks_.end()) return {nullptr, ReturnMemory{}};
    return hand_out(best, best->capacity_bytes);
  }

  /// The largest smaller block that has room to grow to `capacity_bytes`, or null.
  Memory take_to_grow(std::uint64_t capacity_bytes) {
    const std::lock_guard lock(mutex_);
    const auto worth = [&](const Block& block) {
      const bool grows =
          block.capacity_bytes < capacity_bytes && capacity_bytes <= block.reserved_bytes;
      return grows ? block.capacity_bytes : 0;
    };
    const auto best = std::ranges::max_element(blocks_, {}, worth);
    if (best == blocks_.end() || worth(*best) == 0) return {nullptr, ReturnMemory{}};
    return hand_out(best, capacity_bytes);
  }

  /// Frees as much in smaller blocks, the largest first, as a new one of `capacity_bytes` will
  /// take. A tensor that grows from step to step would otherwise leave a block of each size behind.
  /// Returns the size of the largest.
  std::uint64_t make_way_for(std::uint64_t capacity_bytes) {
    const std::lock_guard lock(mutex_);
    const auto worth = [&](const Block& block) {
      return block.capacity_bytes < capacity_bytes ? block.capacity_bytes : 0;
    };
    std::uint64_t largest_bytes = 0;
    for (std::uint64_t freed_bytes = 0; freed_bytes < capacity_bytes;) {
      const auto largest = std::ranges::max_element(blocks_, {}, worth);
      if (largest == blocks_.end() || worth(*largest) == 0) break;
      freed_bytes += largest->capacity_bytes;
      largest_bytes = std::max(largest_bytes, largest->capacity_bytes);
      release(largest);
    }
    return largest_bytes;
  }

  void keep(std::byte* data, std::uint64_t capacity_bytes, std::uint64_t reserved_bytes) {
    const std::lock_guard lock(mutex_);
    if (blocks_.size() == kMostCachedBlocks) release(blocks_.begin());
    while (size_bytes_ + capacity_bytes > cache_limit_bytes()) release(blocks_.begin());
    blocks_.push_back({data, capacity_bytes, reserved_bytes});
    size_bytes_ += capacity_bytes;
  }

  void trim(std::uint64_t kept_bytes) {
    const std::lock_guard lock(mutex_);
    while (size_bytes_ > kept_bytes) release(blocks_.begin());
  }

  std::uint64_t size_bytes() {
    const std::lock_guard lock(mutex_);
    return size_bytes_;
  }

 private:
  struct Block {
    std::byte* data;
    std::uint64_t capacity_bytes;
    std::uint64_t reserved_bytes;
  };

  BlockCache() {
    // Reserved so that freeing never throws.
    blocks_.reserve(kMostCachedBlocks);
    const auto unlock = [] { instance().mutex_.unlock(); };
    pthread_atfork([] { instance().mutex_.lock(); }, unlock, unlock);
  }

  Memory hand_out(std::vector<Block>::iterator block, std::uint64_t capacity_bytes) {
    Memory memory(block->data, ReturnMemory{capacity_bytes, block->reserved_bytes});
    size_bytes_ -= block->capacity_bytes;
    blocks_.erase(block);
    return memory;
  }

  void release(std::vector<Block>::iterator block) {
    std::free(block->data);
    size_bytes_ -= block->capacity_bytes;
    blocks_.erase(block);
  }

  std::mutex mutex_;
  std::vector<Block> blocks_;
  std::uint64_t size_bytes_ = 0;
};

bool is_cached(std::uint64_t size_bytes) {
  return size_bytes >= kSmallestCachedBytes && size_bytes <= cache_limit_bytes();
}

/// Cached blocks come in 16 sizes for each doubling. AddressSanitizer gets the true size: borrowed
/// memory has no padding, so no kernel may count on it.
std::uint64_t capacity_for(std::uint64_t size_bytes) {
  const std::uint64_t padded =
      is_cached(size_bytes) ? std::bit_floor(size_bytes) / 16 : compiler::kBufferAlignment;
  const std::uint64_t step = HWY_IS_ASAN == 0 ? padded : 1;
  return round_up(std::max<std::uint64_t>(size_bytes, 1), step);
}

/// A block that takes the place of one nearly as large gets addresses to grow into. They take no
/// memory until they are touched, and growing then touches only the new pages.
std::uint64_t reserve_for(std::uint64_t capacity_bytes, std::uint64_t displaced_bytes) {
  const bool grows = HWY_IS_ASAN == 0 && capacity_bytes >= kHugePageBytes &&
                     2 * displaced_bytes > capacity_bytes && is_cached(2 * capacity_bytes);
  return grows && !address_space_left_bytes() ? 2 * capacity_bytes : capacity_bytes;
}

Memory allocate_from_system(std::uint64_t capacity_bytes, std::uint64_t reserved_bytes) {
  const bool huge = capacity_bytes >= kHugePageBytes;
  void* data = nullptr;
  if (posix_memalign(&data, huge ? kHugePageBytes : compiler::kBufferAlignment, reserved_bytes) !=
      0) {
    return {nullptr, ReturnMemory{}};
  }
#ifdef MADV_HUGEPAGE
  if (huge) madvise(data, reserved_bytes, MADV_HUGEPAGE);
#endif
  return {static_cast<std::byte*>(data), ReturnMemory{capacity_bytes, reserved_bytes}};
}

[[noreturn]] void refuse(std::uint64_t size_bytes) {
  if (const auto left_bytes = address_space_left_bytes()) {
    throw MemoryError(
        text("cpu: no room for {}, as ulimit leaves this process {}; use a smaller batch or model, "
             "or raise the limit of ulimit -v or -d",
             describe_bytes(size_bytes), describe_bytes(*left_bytes)));
  }
  throw MemoryError(
      text("cpu: no room for {} on a machine with {} of memory; use a smaller batch or model",
           describe_bytes(size_bytes), describe_bytes(processor().usable_memory_bytes)));
}

}  // namespace

void ReturnMemory::operator()(std::byte* data) const {
  if (is_cached(capacity_bytes)) {
    BlockCache::instance().keep(data, capacity_bytes, reserved_bytes);
  } else {
    std::free(data);
  }
}

Memory allocate_memory(std::uint64_t size_bytes, std::uint64_t spare_bytes) {
  // The system would promise this much, and kill the process when it touched the pages.
  if (size_bytes > processor().usable_memory_bytes) refuse(size_bytes);
  const std::uint64_t capacity_bytes = capacity_for(size_bytes);
  BlockCache& cache = BlockCache::instance();
  std::uint64_t reserved_bytes = capacity_bytes;
  if (capacity_bytes >= kSmallestCachedBytes) {
    if (Memory kept = cache.take(capacity_bytes)) return kept;
    Memory grown = cache.take_to_grow(capacity_bytes);
    if (!grown) reserved_bytes = reserve_for(capacity_bytes, cache.make_way_for(capacity_bytes));
    cache.trim(spare_bytes);
    if (grown) return grown;
  }
  if (Memory memory = allocate_from_system(capacity_bytes, reserved_bytes)) return memory;
  cache.trim(0);
  if (Memory memory = allocate_from_system(capacity_bytes, capacity_bytes)) return memory;
  refuse(size_bytes);
}

std::uint64_t cached_bytes() { return BlockCache::instance().size_bytes(); }

void release_cached_memory() { BlockCache::instance().trim(0); }

std::uint64_t cache_limit_bytes() {
  return std::min<std::uint64_t>(processor().usable_memory_bytes / 16, 1ULL << 30U);
}

}  // namespace winesap::cpu
