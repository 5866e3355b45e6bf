#include "backend/backend.hpp"

#include <algorithm>

#include "platform/memory.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"

namespace winesap {

Buffer::Buffer(Backend& backend, std::uint64_t size_bytes)
    : backend_(backend), size_bytes_(size_bytes) {
  const std::uint64_t current = backend.current_bytes_ += size_bytes;
  backend.peak_bytes_ = std::max(backend.peak_bytes_.load(), current);
}

Buffer::~Buffer() { backend_.current_bytes_ -= size_bytes_; }

std::uint64_t Backend::budget_bytes() {
  // Other programs come and go, so an offer is good only for this much growth.
  constexpr std::uint64_t kTrustedGrowthBytes = std::uint64_t{128} << 20U;
  if (memory_limit_bytes() != kNoMemoryLimit) return memory_limit_bytes();
  last_offer_bytes_ = offered_bytes();
  trusted_bytes_ = std::min(last_offer_bytes_, current_bytes_ + kTrustedGrowthBytes);
  return last_offer_bytes_;
}

bool Backend::has_room(std::uint64_t size_bytes) {
  const std::uint64_t current = current_bytes_.load(std::memory_order_relaxed);
  const auto fits = [&](std::uint64_t bound) {
    return size_bytes <= bound - std::min(bound, current);
  };
  if (const std::uint64_t limit = memory_limit_bytes(); limit != kNoMemoryLimit) return fits(limit);
  if (fits(trusted_bytes_)) return true;
  if (!fits(budget_bytes())) return false;
  trusted_bytes_ += std::min(size_bytes, last_offer_bytes_ - trusted_bytes_);
  return true;
}

void Backend::require_room(std::uint64_t size_bytes) {
  if (has_room(size_bytes)) return;
  throw MemoryError(text("no room for {} ({} bytes) beside {} of other tensors, as {}; {}",
                         describe_bytes(size_bytes), size_bytes, describe_bytes(current_bytes_),
                         describe_budget(), advice_on_memory()));
}

std::uint64_t Backend::spare_bytes() const {
  const std::uint64_t limit = memory_limit_bytes();
  const std::uint64_t budget = limit != kNoMemoryLimit ? limit : last_offer_bytes_;
  return budget - std::min(budget, current_bytes_.load(std::memory_order_relaxed));
}

std::string Backend::describe_budget() {
  const std::uint64_t budget = budget_bytes();
  return text("{} on {} is {} ({} bytes)",
              memory_limit_bytes() != kNoMemoryLimit ? "the memory limit" : "the memory available",
              info().id, describe_bytes(budget), budget);
}

std::string Backend::advice_on_memory() {
  const char* remedy =
      address_space_left_bytes() ? "raise the limit of ulimit -v or -d" : "close other programs";
  return text("use a smaller batch or model, or {}",
              memory_limit_bytes() != kNoMemoryLimit ? "raise the limit" : remedy);
}

std::atomic<std::int64_t>& compiled_kernel_count() {
  static std::atomic<std::int64_t> count = 0;
  return count;
}

}  // namespace winesap
