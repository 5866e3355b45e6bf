/// A thread's working memory, reused from one group to the next so that it stays in cache.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "cpu/allocator.hpp"
#include "support/arithmetic.hpp"

namespace winesap::cpu {

class Scratch {
 public:
  /// Uninitialized room for `count` items, aligned to a cache line. It lasts until `clear`.
  template <class T = std::byte>
  T* take(std::int64_t count) {
    const auto size_bytes =
        round_up<std::uint64_t>(static_cast<std::uint64_t>(count) * sizeof(T), 64);
    if (chunks_.empty() || used_bytes_ + size_bytes > capacity_bytes_) {
      const std::uint64_t larger_bytes =
          std::max(capacity_bytes_ * 2, capacity_bytes_ + size_bytes);
      chunks_.push_back(allocate_memory(larger_bytes));
      capacity_bytes_ = larger_bytes;
      used_bytes_ = 0;
    }
    void* const start = chunks_.back().get() + used_bytes_;
    used_bytes_ += size_bytes;
    return static_cast<T*>(start);
  }

  /// Keeps only the last chunk, which is the largest.
  void clear() {
    if (chunks_.size() > 1) chunks_.erase(chunks_.begin(), chunks_.end() - 1);
    used_bytes_ = 0;
  }

 private:
  std::vector<Memory> chunks_;
  std::uint64_t capacity_bytes_ = 0;
  std::uint64_t used_bytes_ = 0;
};

}  // namespace winesap::cpu
