#include "gpu/metal/allocation.hpp"

#include <algorithm>

#include "support/arithmetic.hpp"

namespace winesap::gpu::metal {

std::unique_ptr<Allocation> try_to_allocate(const Gpu& gpu, std::uint64_t size_bytes,
                                            bool for_host) {
  // Metal has no empty buffers, and its copies move whole words.
  const auto length = round_up<std::uint64_t>(std::max<std::uint64_t>(size_bytes, 1), 4);
  auto allocation = std::make_unique<Allocation>();
  allocation->buffer = Reference::adopt(
      kNewBuffer(gpu.device.get(), length,
                 for_host ? kResourceStorageModeShared : kResourceStorageModePrivate));
  if (!allocation->buffer) return nullptr;
  allocation->size_bytes = size_bytes;
  if (for_host) allocation->contents = static_cast<std::byte*>(kContents(allocation->buffer.get()));
  if (gpu.target.has_addresses) allocation->address = kGpuAddress(allocation->buffer.get());
  return allocation;
}

}  // namespace winesap::gpu::metal
