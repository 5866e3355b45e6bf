/// Host memory that the GPU copies from and to.
///
/// Metal does not let the host and the GPU share even distinct parts of one buffer while either
/// writes, so each chunk serves one submission at a time.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "gpu/metal/command_stream.hpp"

namespace winesap::gpu::metal {

class Staging {
 public:
  /// The most that one `take` may ask for.
  static constexpr std::uint64_t kChunkBytes = std::uint64_t{4} << 20U;

  Staging(const Gpu& gpu, CommandStream& stream) : gpu_(gpu), stream_(stream) {}

  /// Room for one copy in the open submission. It may submit, and wait for a chunk to be free.
  Region take(std::uint64_t size_bytes);

 private:
  Allocation* free_chunk();

  const Gpu& gpu_;
  CommandStream& stream_;
  std::vector<std::unique_ptr<Allocation>> chunks_;
  Allocation* current_ = nullptr;
  std::uint64_t used_bytes_ = 0;
};

}  // namespace winesap::gpu::metal
