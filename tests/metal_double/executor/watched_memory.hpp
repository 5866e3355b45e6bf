/// Memory that remembers who read and wrote each part of it last.
#pragma once

#include <cstddef>
#include <cstdint>

namespace metal_double {

/// Zeros that take up room only once they are touched.
class Mapping {
 public:
  explicit Mapping(std::size_t size_bytes);
  ~Mapping();
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;

  std::byte* start() const { return start_; }

 private:
  std::byte* start_;
  std::size_t size_bytes_;
};

/// Times are those of the clock in accesses.cpp, and 0 is never.
struct History {
  std::uint32_t write_time;
  std::uint32_t read_time;
  std::uint16_t writer;
  std::uint16_t reader;
};

class WatchedMemory {
 public:
  explicit WatchedMemory(std::size_t size_bytes);

  std::byte* start() const { return mapping_.start() + kMarginBytes; }
  std::size_t size_bytes() const { return size_bytes_; }
  bool contains(const void* address) const {
    return address >= start() && address < start() + size_bytes_;
  }

  /// Calls `visit` with each History of a range: one for each word, or for each byte of a word
  /// that has ever been accessed in part.
  template <class Visit>
  void for_each(std::size_t offset, std::size_t size, const Visit& visit) {
    const std::size_t end = offset + size;
    while (offset < end) {
      History& word = words_[offset / 4];
      if (word.writer != kSplit && offset % 4 == 0 && offset + 4 <= end) {
        visit(word);
        offset += 4;
        continue;
      }
      if (word.writer != kSplit) split(offset / 4);
      visit(bytes_[offset++]);
    }
  }

 private:
  /// Unused on both sides, so that an overrun does not land in a neighbour.
  static constexpr std::size_t kMarginBytes = std::size_t{1} << 20U;
  static constexpr std::uint16_t kSplit = 0xFFFF;

  void split(std::size_t word);

  std::size_t size_bytes_;
  Mapping mapping_;
  History* words_;
  History* bytes_;
};

}  // namespace metal_double
