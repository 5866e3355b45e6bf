/// Aligned host memory. Large blocks are kept for reuse, because the system hands them out as
/// fresh pages, and touching those costs more than most kernels do.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace winesap::cpu {

struct ReturnMemory {
  /// The part of the block that has ever been in use, and all of its addresses.
  std::uint64_t capacity_bytes = 0;
  std::uint64_t reserved_bytes = 0;
  void operator()(std::byte* data) const;
};

/// It may be freed on any thread.
using Memory = std::unique_ptr<std::byte, ReturnMemory>;

/// Aligned and padded to `compiler::kBufferAlignment`. Throws MemoryError if there is no room.
/// If new memory is needed, no more than `spare_bytes` of freed memory is kept.
Memory allocate_memory(std::uint64_t size_bytes, std::uint64_t spare_bytes = UINT64_MAX);

/// The freed memory that is being kept, and the most that ever will be.
std::uint64_t cached_bytes();
std::uint64_t cache_limit_bytes();
void release_cached_memory();

}  // namespace winesap::cpu
