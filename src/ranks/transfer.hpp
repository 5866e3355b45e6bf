/// One collective call on memory of the host.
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

}  // namespace winesap::ranks
