#include "metal_double/executor/watched_memory.hpp"

#include <sys/mman.h>

#include <algorithm>

#include "metal_double/failure.hpp"

namespace metal_double {
namespace {

std::size_t word_count(std::size_t size_bytes) { return (size_bytes + 3) / 4; }

}  // namespace

Mapping::Mapping(std::size_t size_bytes) : size_bytes_(size_bytes) {
  void* start = mmap(nullptr, size_bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  require(start != MAP_FAILED, "the host cannot map ", size_bytes, " bytes");
  start_ = static_cast<std::byte*>(start);
}

Mapping::~Mapping() { munmap(start_, size_bytes_); }

// One mapping holds a margin, the memory, a margin, and a History for each word and each byte.
WatchedMemory::WatchedMemory(std::size_t size_bytes)
    : size_bytes_(size_bytes),
      mapping_((2 * kMarginBytes) + (word_count(size_bytes) * (4 + (5 * sizeof(History))))),
      words_(reinterpret_cast<History*>(start() + (4 * word_count(size_bytes)) + kMarginBytes)),
      bytes_(words_ + word_count(size_bytes)) {}

void WatchedMemory::split(std::size_t word) {
  std::fill_n(bytes_ + (4 * word), 4, words_[word]);
  words_[word].writer = kSplit;
}

}  // namespace metal_double
