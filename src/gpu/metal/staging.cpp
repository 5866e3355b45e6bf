#include "gpu/metal/staging.hpp"

#include "gpu/support/checks.hpp"
#include "support/arithmetic.hpp"

namespace winesap::gpu::metal {
namespace {

/// One for each submission that may be unfinished, and a few for the open one.
constexpr std::size_t kMaxStagingChunks = 12;

}  // namespace

Allocation* Staging::free_chunk() {
  for (const auto& chunk : chunks_) {
    if (stream_.has_finished(chunk->last_use)) return chunk.get();
  }
  if (chunks_.size() < kMaxStagingChunks) {
    if (auto chunk = try_to_allocate(gpu_, kChunkBytes, true)) {
      return chunks_.emplace_back(std::move(chunk)).get();
    }
  }
  if (chunks_.empty()) throw_no_room(gpu_.info.name, kChunkBytes, gpu_.capabilities);
  stream_.wait();
  return chunks_.front().get();
}

Region Staging::take(std::uint64_t size_bytes) {
  if (current_ == nullptr || current_->last_use != stream_.open_serial() ||
      used_bytes_ + size_bytes > kChunkBytes) {
    current_ = free_chunk();
    used_bytes_ = 0;
  }
  const Region room{current_, used_bytes_};
  used_bytes_ += round_up<std::uint64_t>(size_bytes, 64);
  return room;
}

}  // namespace winesap::gpu::metal
