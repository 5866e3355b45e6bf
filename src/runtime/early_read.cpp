#include "runtime/early_read.hpp"

#include <algorithm>
#include <cstring>

#include "support/arithmetic.hpp"

namespace winesap {
namespace {

/// With more doubts open, the loop has not been reading, and the next read settles them all.
constexpr std::size_t kMostFetchedDoubts = 512;

}  // namespace

void EarlyRead::expect_checks(Ledger& ledger, std::span<const StatusSlot> statuses) {
  ledger_ = &ledger;
  own_statuses_.assign(statuses.begin(), statuses.end());
}

// What lies right behind the last fetch makes that longer, as the slots of a page do.
std::optional<std::uint64_t> EarlyRead::add_fetch(Placement source, std::uint64_t size_bytes) {
  const Fetch last = fetches_.empty() ? Fetch() : fetches_.back();
  const std::uint64_t offset_bytes = last.offset_bytes + last.size_bytes;
  if (size_bytes > kMostFetchedBytes - offset_bytes) return std::nullopt;
  if (last.source.buffer == source.buffer &&
      last.source.offset_bytes + last.size_bytes == source.offset_bytes) {
    fetches_.back().size_bytes += size_bytes;
  } else {
    fetches_.push_back({source, size_bytes, offset_bytes});
  }
  return offset_bytes;
}

void EarlyRead::add_status(const StatusSlot& slot) {
  if (const auto offset_bytes = add_fetch(slot.placement(), compiler::kBufferAlignment))
    statuses_.push_back({slot, *offset_bytes});
}

void EarlyRead::start(Executable& executable, const compiler::Program& program,
                      std::span<const Placement> placements,
                      std::span<const std::size_t> written_until) {
  auto* const fetching = dynamic_cast<FetchingExecutable*>(&executable);
  const std::optional<std::vector<StatusSlot>> earlier = ledger_->open_statuses(kMostFetchedDoubts);
  if (fetching == nullptr || !earlier) return executable.run(placements);

  std::size_t launches = 0;
  for (const std::size_t output : wanted_) {
    if (own_statuses_.size() + output >= program.outputs.size()) continue;
    const compiler::BufferId id = program.outputs[own_statuses_.size() + output];
    const auto size_bytes = round_up<std::uint64_t>(program.buffers[id].size_bytes(), 4);
    const auto offset_bytes = size_bytes > 0 ? add_fetch(placements[id], size_bytes) : std::nullopt;
    if (!offset_bytes) continue;
    outputs_.push_back({output, *offset_bytes});
    launches = std::max(launches, written_until[id]);
  }
  if (outputs_.empty()) return executable.run(placements);

  for (const StatusSlot& slot : *earlier) add_status(slot);
  for (std::size_t check = 0; check < own_statuses_.size(); ++check) {
    if (written_until[program.outputs[check]] <= launches) add_status(own_statuses_[check]);
  }
  delivery_ = fetching->run_and_fetch(placements, launches, fetches_);
}

std::optional<std::span<const std::byte>> EarlyRead::wait_for(std::size_t output,
                                                              const Buffer& buffer) {
  const auto item = std::ranges::find(outputs_, output, &Item<std::size_t>::source);
  if (item == outputs_.end() || !delivery_) return std::nullopt;
  const std::span<const std::byte> bytes = delivery_();
  if (bytes.empty()) return std::nullopt;
  ledger_->settle_known([&](const StatusSlot& slot) -> std::optional<std::int32_t> {
    const auto known = std::ranges::find_if(statuses_, [&](const Item<StatusSlot>& one) {
      return one.source.page == slot.page && one.source.offset_bytes == slot.offset_bytes;
    });
    if (known == statuses_.end()) return std::nullopt;
    std::int32_t status = 0;
    std::memcpy(&status, &bytes[known->offset_bytes], sizeof(status));
    return status;
  });
  const auto is_cleared = [](const std::shared_ptr<Doubt>& doubt) {
    return !doubt || (!doubt->is_open && !doubt->failure);
  };
  if (!std::ranges::all_of(buffer.doubts, is_cleared)) return std::nullopt;
  return bytes.subspan(item->offset_bytes, buffer.size_bytes());
}

}  // namespace winesap
