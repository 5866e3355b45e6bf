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

  std::byte* take(std::uint64_t capacity_bytes) {
    const std::lock_guard lock(mutex_);
    // The newest block is the likeliest to be in the processor's cache.
    const auto found = std::find_if(blocks_.rbegin(), blocks_.rend(), [&](const Block& block) {
      return block.capacity_bytes == capacity_bytes;
    });
    if (found == blocks_.rend()) return nullptr;
    std::byte* const data = found->data;
    blocks_.erase(std::next(found).base());
    size_bytes_ -= capacity_bytes;
    return data;
  }

  void keep(std::byte* data, std::uint64_t capacity_bytes) {
    const std::lock_guard lock(mutex_);
    if (blocks_.size() == kMostCachedBlocks) free_oldest();
    while (size_bytes_ + capacity_bytes > cache_limit_bytes()) free_oldest();
    blocks_.push_back({data, capacity_bytes});
    size_bytes_ += capacity_bytes;
  }

  void trim(std::uint64_t kept_bytes) {
    const std::lock_guard lock(mutex_);
    while (size_bytes_ > kept_bytes) free_oldest();
  }

  std::uint64_t size_bytes() {
    const std::lock_guard lock(mutex_);
    return size_bytes_;
  }

 private:
  struct Block {
    std::byte* data;
    std::uint64_t capacity_bytes;
  };

  BlockCache() {
    // Reserved so that freeing never throws.
    blocks_.reserve(kMostCachedBlocks);
    const auto unlock = [] { instance().mutex_.unlock(); };
    pthread_atfork([] { instance().mutex_.lock(); }, unlock, unlock);
  }

  void free_oldest() {
    std::free(blocks_.front().data);
    size_bytes_ -= blocks_.front().capacity_bytes;
    blocks_.erase(blocks_.begin());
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

std::byte* allocate_from_system(std::uint64_t capacity_bytes) {
  const bool huge = capacity_bytes >= kHugePageBytes;
  void* data = nullptr;
  if (posix_memalign(&data, huge ? kHugePageBytes : compiler::kBufferAlignment, capacity_bytes) !=
      0) {
    return nullptr;
  }
#ifdef MADV_HUGEPAGE
  if (huge) madvise(data, capacity_bytes, MADV_HUGEPAGE);
#endif
  return static_cast<std::byte*>(data);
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
    BlockCache::instance().keep(data, capacity_bytes);
  } else {
    std::free(data);
  }
}

Memory allocate_memory(std::uint64_t size_bytes, std::uint64_t spare_bytes) {
  // The system would promise this much, and kill the process when it touched the pages.
  if (size_bytes > processor().usable_memory_bytes) refuse(size_bytes);
  const std::uint64_t capacity_bytes = capacity_for(size_bytes);
  BlockCache& cache = BlockCache::instance();
  std::byte* data = is_cached(capacity_bytes) ? cache.take(capacity_bytes) : nullptr;
  if (data == nullptr && size_bytes >= kSmallestCachedBytes) cache.trim(spare_bytes);
  if (data == nullptr) data = allocate_from_system(capacity_bytes);
  if (data == nullptr) {
    cache.trim(0);
    data = allocate_from_system(capacity_bytes);
  }
  if (data == nullptr) refuse(size_bytes);
  return {data, ReturnMemory{capacity_bytes}};
}

std::uint64_t cached_bytes() { return BlockCache::instance().size_bytes(); }

std::uint64_t cache_limit_bytes() {
  return std::min<std::uint64_t>(processor().usable_memory_bytes / 16, 1ULL << 30U);
}

}  // namespace winesap::cpu
