/// One call of MPI on memory of the host.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "graph/collective.hpp"
#include "winesap/dtype.hpp"

namespace winesap::ranks {

struct Transfer {
  Collective collective = Collective::Sum;
  /// Of 32 or 64 bits, or bfloat16 for a sum. A broadcast takes any.
  DType dtype = DType::UInt8;
  /// The rank that a broadcast comes from.
  int root = 0;
  /// The result replaces them.
  std::span<std::byte> bytes = {};
  /// Keeps `bytes` alive, as the caller may be interrupted before the transfer ends.
  std::shared_ptr<void> owner = nullptr;
  /// Tells apart transfers of one size. Ranks whose labels differ are not at the same call.
  std::uint64_t label = 0;
};

/// A send or a receive. The two must agree in their tags and in their sizes, which are under 2 GiB.
struct PeerTransfer {
  static constexpr int kAnyPeer = -1;

  bool is_send = false;
  /// A receive from any peer finds the sender here afterwards.
  int peer = 0;
  /// From 1 to 2^23 - 1, which is the most that some networks carry.
  int tag = 1;
  std::span<std::byte> bytes = {};
};

}  // namespace winesap::ranks
