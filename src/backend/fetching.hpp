/// Reads from the middle of a run, for devices that work while the host goes on.
#pragma once

#include <functional>

#include "backend/backend.hpp"

namespace winesap {

/// What one run can fetch in all.
constexpr std::uint64_t kMostFetchedBytes = std::uint64_t{256} << 10U;

/// Bytes to bring to the host, and their offset among all that are brought. Each number is a
/// multiple of 4.
struct Fetch {
  Placement source;
  std::uint64_t size_bytes = 0;
  std::uint64_t offset_bytes = 0;
};

/// Waits for the fetched bytes, and for no later work. They hold until the next run. There are none
/// if a few later runs have fetched too, or if the device cannot fetch.
using Delivery = std::function<std::span<const std::byte>()>;

class FetchingExecutable : public Executable {
 public:
  /// As `run`, with the fetches made after that many launches.
  virtual Delivery run_and_fetch(std::span<const Placement> placements, std::size_t launches,
                                 std::span<const Fetch> fetches) = 0;
};

}  // namespace winesap
