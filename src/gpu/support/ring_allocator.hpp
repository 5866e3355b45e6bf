/// Hands out the bytes of one buffer in a circle, for data that the GPU reads once.
///
/// Submissions are numbered from 1. The ring has a few sections, and remembers the last submission
/// that used each, so a section is reused only after that submission has finished.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "support/arithmetic.hpp"

namespace winesap::gpu {

class RingAllocator {
 public:
  /// Enough for any offset that either API binds or copies at.
  static constexpr std::uint64_t kAlignmentBytes = 256;

  explicit RingAllocator(std::uint64_t section_bytes)
      : section_bytes_(round_up(section_bytes, kAlignmentBytes)) {}

  /// The most that one `take` may ask for.
  std::uint64_t section_bytes() const { return section_bytes_; }
  std::uint64_t capacity_bytes() const { return section_bytes_ * last_use_.size(); }

  /// The offset of `size_bytes` that the queue's open submission may use.
  template <class Queue>
  std::uint64_t take(std::uint64_t size_bytes, Queue& queue) {
    if (used_bytes_ + size_bytes > section_bytes_) {
      const std::size_t next = (section_ + 1) % last_use_.size();
      queue.wait_for(last_use_[next]);
      section_ = next;
      used_bytes_ = 0;
    }
    last_use_[section_] = queue.open_serial();
    const std::uint64_t offset_bytes = (section_ * section_bytes_) + used_bytes_;
    used_bytes_ += round_up(size_bytes, kAlignmentBytes);
    return offset_bytes;
  }

 private:
  std::uint64_t section_bytes_;
  std::array<std::uint64_t, 4> last_use_ = {};
  std::size_t section_ = 0;
  std::uint64_t used_bytes_ = 0;
};

}  // namespace winesap::gpu
