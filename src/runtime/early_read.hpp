/// Brings small outputs to the host as soon as they are written. A loop that reads its loss then
/// waits for the forward pass alone, and prepares the next step while the GPU finishes this one.
/// The program and its results are the same either way. Everything here needs the graph lock.
#pragma once

#include <optional>

#include "backend/fetching.hpp"
#include "runtime/ledger.hpp"

namespace winesap {

/// It serves one run.
class EarlyRead {
 public:
  /// The numbers of the outputs that are wanted.
  explicit EarlyRead(std::vector<std::size_t> outputs) : wanted_(std::move(outputs)) {}

  /// Comes before `start`. The run's checks write to `statuses`, which are its first outputs.
  void expect_checks(Ledger& ledger, std::span<const StatusSlot> statuses);
  /// Starts the run. Each buffer is final after its number in `written_until` of launches.
  void start(Executable& executable, const compiler::Program& program,
             std::span<const Placement> placements, std::span<const std::size_t> written_until);

  /// Waits for the bytes of an output, whose buffer is `buffer`. Gives nothing unless they were
  /// fetched and no check can have harmed them. They hold until the next run.
  std::optional<std::span<const std::byte>> wait_for(std::size_t output, const Buffer& buffer);

 private:
  /// Something that was fetched, and its offset among the fetched bytes.
  template <class Source>
  struct Item {
    Source source;
    std::uint64_t offset_bytes;
  };

  /// Nothing if there is no room.
  std::optional<std::uint64_t> add_fetch(Placement source, std::uint64_t size_bytes);
  void add_status(const StatusSlot& slot);

  std::vector<std::size_t> wanted_;
  Ledger* ledger_ = nullptr;
  std::vector<StatusSlot> own_statuses_;
  std::vector<Fetch> fetches_;
  std::vector<Item<std::size_t>> outputs_;
  std::vector<Item<StatusSlot>> statuses_;
  Delivery delivery_;
};

}  // namespace winesap
