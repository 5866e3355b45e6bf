/// Aligned host memory. Large blocks are kept for reuse, because the system hands them out as
/// fresh pages, and touching those costs more than most kernels do.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace winesap::cpu {

struct ReturnMemory {
  std::uint64_t capacity_bytes = 0;
  void operator()(std::byte* data) const;
};

/// It may be freed on any thread.
using Memory = std::unique_ptr<std::byte, ReturnMemory>;

/// Aligned and padded to `compiler::kBufferAlignment`. Throws MemoryError if there is no room.
Memory allocate_memory(std::uint64_t size_bytes);

/// The freed memory that is being kept, and the most that ever will be.
std::uint64_t cached_bytes();
std::uint64_t cache_limit_bytes();

}  // namespace winesap::cpu
