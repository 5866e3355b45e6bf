#include "backend/backend.hpp"

#include <algorithm>

namespace winesap {

Buffer::Buffer(Backend& backend, std::uint64_t size_bytes)
    : backend_(backend), size_bytes_(size_bytes) {
  const std::uint64_t current = backend.current_bytes_ += size_bytes;
  backend.peak_bytes_ = std::max(backend.peak_bytes_.load(), current);
}

Buffer::~Buffer() { backend_.current_bytes_ -= size_bytes_; }

}  // namespace winesap
