/// Exchanges that do not depend on each other share a few buffers, or buckets. Each bucket leaves
/// as soon as it is written, while the device goes on with the rest of the program.
#pragma once

#include "backend/backend.hpp"
#include "graph/node.hpp"
#include "ranks/courier.hpp"

namespace winesap {

struct Bucket {
  /// Op::Exchange nodes, and where each starts.
  Tensors members;
  std::vector<std::uint64_t> offsets_bytes;
  std::uint64_t size_bytes = 0;
  /// Without its memory.
  ranks::Transfer transfer;
};

/// The order and the layout follow from the graph alone, so they are the same on every rank.
std::vector<Bucket> fill_buckets(Tensors exchanges);

/// A bucket on its way. MPI works in the buffer itself if the device shares the host's memory.
class CollectiveInFlight {
 public:
  /// Waits for the device.
  CollectiveInFlight(Backend& backend, std::shared_ptr<Buffer> buffer, ranks::Transfer transfer);
  /// Waits until the buffer holds the result.
  void receive();

 private:
  ranks::Delivery start(ranks::Transfer transfer);

  Backend& backend_;
  std::shared_ptr<Buffer> buffer_;
  /// Null unless the bytes had to be copied to the host.
  std::shared_ptr<std::vector<std::byte>> staging_;
  ranks::Delivery delivery_;
};

}  // namespace winesap
