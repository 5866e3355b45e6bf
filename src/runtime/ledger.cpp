#include "runtime/ledger.hpp"

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <map>
#include <utility>

#include "platform/forks.hpp"
#include "support/environment.hpp"
#include "winesap/ops/elementwise.hpp"

namespace winesap {
namespace {

constexpr std::uint64_t kSlotBytes = compiler::kBufferAlignment;
/// Each page is a fetch of its own. The first is as large as what was last fetched, and they grow.
constexpr std::uint64_t kSmallestPageBytes = 16 * kSlotBytes;
constexpr std::uint64_t kLargestPageBytes = 4096 * kSlotBytes;
constexpr std::size_t kMostOpenDoubts = 16384;
constexpr std::size_t kMostUnread = 1024;
/// One launch combines this many statuses. For many times as many, waiting is quicker.
constexpr std::size_t kCombinedSlots = 8;
constexpr std::size_t kMostVisitedDoubts = 128;

std::map<const Backend*, std::unique_ptr<Ledger>>& ledgers() {
  // Never destroyed, like the back ends.
  static auto* const all = new std::map<const Backend*, std::unique_ptr<Ledger>>;
  return *all;
}

/// The last page that was fetched. Doubts come in the order of their slots.
class StatusReader {
 public:
  explicit StatusReader(Backend& backend) : backend_(backend) {}

  std::int32_t read(const StatusSlot& slot) {
    if (slot.page != page_) {
      bytes_.resize(slot.page->used_bytes);
      backend_.read({slot.page->buffer.get()}, bytes_);
      page_ = slot.page;
    }
    std::int32_t status = 0;
    std::memcpy(&status, &bytes_[slot.offset_bytes], sizeof(status));
    return status;
  }

 private:
  Backend& backend_;
  std::shared_ptr<StatusSlot::Page> page_;
  std::vector<std::byte> bytes_;
};

void close_doubt(Doubt& doubt, std::shared_ptr<Failure> failure) {
  doubt.is_open = false;
  doubt.complaint = nullptr;
  doubt.parts.clear();
  doubt.status = {};
  doubt.failure = std::move(failure);
}

std::unique_ptr<Plan> make_combiner(Device device) {
  compiler::Computation computation{{}, {make_constant(0, {}, DType::UInt32, device)}, {}};
  while (computation.inputs.size() < kCombinedSlots) {
    computation.inputs.push_back(make_placeholder(computation.outputs[0]));
    computation.outputs[0] = computation.outputs[0] | computation.inputs.back();
  }
  return std::make_unique<Plan>(computation, device, Tier::Light, true);
}

}  // namespace

Ledger::Ledger(Backend& backend) : backend_(backend), fork_depth_(fork_depth()) {}

Ledger& Ledger::of(Backend& backend) {
  std::unique_ptr<Ledger>& ledger = ledgers()[&backend];
  if (!ledger) {
    ledger.reset(new Ledger(backend));
    // Once for each device, so that it comes before whatever that device's driver does at exit.
    std::atexit(report_unread_failures);
  }
  return *ledger;
}

StatusSlot Ledger::take_slot() {
  if (!page_ || page_->used_bytes == page_->buffer->size_bytes()) {
    const std::uint64_t size_bytes =
        std::clamp(std::bit_ceil(page_ ? 4 * taken_bytes_ : last_taken_bytes_), kSmallestPageBytes,
                   kLargestPageBytes);
    page_ = std::make_shared<StatusSlot::Page>(StatusSlot::Page{backend_.allocate(size_bytes)});
  }
  page_->used_bytes += kSlotBytes;
  taken_bytes_ += kSlotBytes;
  return {page_, page_->used_bytes - kSlotBytes};
}

// Freeing thousands at once would keep an idle GPU waiting, so settled ones are used again.
const std::shared_ptr<Doubt>& Ledger::open_doubt() {
  while (!settled_.empty() && settled_.back().use_count() > 1) settled_.pop_back();
  if (settled_.empty()) return open_.emplace_back(std::make_shared<Doubt>());
  const std::shared_ptr<Doubt>& doubt = open_.emplace_back(std::move(settled_.back()));
  settled_.pop_back();
  doubt->is_open = true;
  doubt->failure = nullptr;
  return doubt;
}

std::shared_ptr<Doubt> Ledger::add_check(StatusSlot status,
                                         std::shared_ptr<const Complaint> complaint) {
  const std::shared_ptr<Doubt>& doubt = open_doubt();
  doubt->complaint = std::move(complaint);
  doubt->thread = std::this_thread::get_id();
  doubt->status = std::move(status);
  return doubt;
}

std::shared_ptr<Doubt> Ledger::any_of(std::span<const std::shared_ptr<Doubt>> parts) {
  if (parts.size() < 2) return parts.empty() ? nullptr : parts[0];
  const std::shared_ptr<Doubt>& doubt = open_doubt();
  doubt->parts.assign(parts.begin(), parts.end());
  return doubt;
}

std::shared_ptr<Doubt> Ledger::renew(const Failure& thrown) {
  auto doubt = std::make_shared<Doubt>();
  close_doubt(*doubt, thrown.renewed());
  note_unread(doubt->failure);
  return doubt;
}

StatusSlot Ledger::constant_slot(bool failed) {
  if (!constants_) {
    std::array<std::byte, 2 * kSlotBytes> bytes{};
    bytes[kSlotBytes] = std::byte{1};
    std::shared_ptr<Buffer> buffer = backend_.allocate(bytes.size());
    backend_.write({buffer.get()}, bytes);
    constants_ = std::make_shared<StatusSlot::Page>(StatusSlot::Page{std::move(buffer)});
  }
  return {constants_, failed ? kSlotBytes : 0};
}

StatusSlot Ledger::combine(std::vector<StatusSlot> slots) {
  while (slots.size() > 1) {
    if (!combiner_) combiner_ = make_combiner(DeviceAccess::device(backend_));
    const std::size_t count = std::min(slots.size(), kCombinedSlots);
    std::array<Placement, kCombinedSlots> inputs;
    for (std::size_t i = 0; i < inputs.size(); ++i) inputs[i] = slots[i % count].placement();
    slots.push_back(take_slot());
    combiner_->run_at(inputs, std::array{slots.back().placement()});
    slots.erase(slots.begin(), slots.begin() + static_cast<std::ptrdiff_t>(count));
  }
  return slots.empty() ? constant_slot(false) : slots[0];
}

StatusSlot Ledger::flag_of(const std::shared_ptr<Doubt>& doubt) {
  if (!doubt || !doubt->is_open) return constant_slot(doubt && doubt->failure);
  if (doubt->status.page) return doubt->status;
  std::vector<StatusSlot> slots;
  std::vector<const Doubt*> reached = {doubt.get()};
  for (std::size_t next = 0; next < reached.size(); ++next) {
    if (reached.size() > kMostVisitedDoubts) {
      settle();
      return flag_of(doubt);
    }
    const Doubt& one = *reached[next];
    if (one.failure) return constant_slot(true);
    if (one.status.page) {
      slots.push_back(one.status);
      continue;
    }
    for (const std::shared_ptr<Doubt>& part : one.parts) {
      if (std::ranges::count(reached, part.get()) == 0) reached.push_back(part.get());
    }
  }
  return doubt->status = combine(std::move(slots));
}

void Ledger::note_unread(const std::shared_ptr<Failure>& failure) {
  if (unread_.size() == kMostUnread) {
    std::erase_if(unread_, [](const auto& known) { return !known->is_unread(); });
    unread_.resize(std::min(unread_.size(), kMostUnread / 2));
  }
  unread_.push_back(failure);
}

void Ledger::resolve(Doubt& doubt, std::int32_t status) {
  std::shared_ptr<Failure> failure;
  for (const std::shared_ptr<Doubt>& part : doubt.parts) {
    if (part->failure) failure = Failure::join(failure, part->failure);
  }
  if (status != 0) {
    failure = std::make_shared<Failure>(*doubt.complaint, status, backend_.info().id, doubt.thread);
    note_unread(failure);
    has_failed_ = true;
  }
  close_doubt(doubt, std::move(failure));
}

std::optional<std::vector<StatusSlot>> Ledger::open_statuses(std::size_t most) const {
  if (open_.size() > most) return std::nullopt;
  std::vector<StatusSlot> slots;
  for (const std::shared_ptr<Doubt>& doubt : open_) {
    if (doubt->complaint) slots.push_back(doubt->status);
  }
  return slots;
}

void Ledger::settle_known(const KnownStatus& status_of) {
  std::vector<std::shared_ptr<Doubt>> still_open;
  for (std::shared_ptr<Doubt>& doubt : open_) {
    if (doubt->is_open && std::ranges::none_of(doubt->parts, &Doubt::is_open)) {
      const std::optional<std::int32_t> status = doubt->complaint ? status_of(doubt->status) : 0;
      if (status) resolve(*doubt, *status);
    }
    (doubt->is_open ? still_open : settled_).push_back(std::move(doubt));
  }
  open_ = std::move(still_open);
}

// If the device fails or the user interrupts, the rest stays open.
void Ledger::settle() {
  if (open_.empty()) return;
  StatusReader reader(backend_);
  for (const std::shared_ptr<Doubt>& doubt : open_) {
    if (doubt->is_open) resolve(*doubt, doubt->complaint ? reader.read(doubt->status) : 0);
  }
  std::ranges::move(open_, std::back_inserter(settled_));
  open_.clear();
  page_.reset();
  last_taken_bytes_ = std::exchange(taken_bytes_, 0);
}

bool Ledger::has_ever_failed() {
  settle();
  return has_failed_;
}

void Ledger::settle_if_full() {
  if (open_.size() >= kMostOpenDoubts) settle();
}

void Ledger::require_sound(Buffer& buffer) {
  const auto needs_settling = [](const std::shared_ptr<Doubt>& doubt) {
    return doubt && (doubt->is_open || doubt->failure);
  };
  // Open doubts may yet join other failures to the one that is about to be thrown.
  if (std::ranges::any_of(buffer.doubts, needs_settling)) settle();
  std::shared_ptr<Failure> worst;
  Harm worst_harm = Harm::Lost;
  for (const Harm harm : {Harm::Lost, Harm::SkippedWrite, Harm::SkippedStep}) {
    const std::shared_ptr<Doubt>& doubt = buffer.doubts[static_cast<std::size_t>(harm)];
    if (!doubt || !doubt->failure || (harm != Harm::Lost && doubt->failure->was_thrown())) continue;
    if (!worst) worst_harm = harm;
    worst = Failure::join(worst, doubt->failure);
  }
  if (!worst) return;
  worst->mark_thrown();
  buffer.doubts[static_cast<std::size_t>(worst_harm)]->failure->throw_for(worst_harm);
}

void Ledger::throw_unread() {
  settle();
  std::shared_ptr<Failure> all;
  for (const std::shared_ptr<Failure>& failure : unread_) {
    if (failure->is_unread() && failure->thread() == std::this_thread::get_id()) {
      all = Failure::join(all, failure);
    }
  }
  if (all) all->throw_for(Harm::Lost);
}

void Ledger::log_unread() {
  constexpr int kMostLogged = 5;
  if (fork_depth() != fork_depth_) return;
  settle();
  int logged = 0;
  for (const std::shared_ptr<Failure>& failure : std::exchange(unread_, {})) {
    if (!failure->is_unread() || logged++ >= kMostLogged) continue;
    log_line(LogLevel::Warning, "an error was never read: " + failure->message() +
                                    ", and whatever depended on it was not written");
  }
}

void Ledger::start_over() {
  for (const std::shared_ptr<Doubt>& doubt : std::exchange(open_, {})) {
    if (doubt->is_open) close_doubt(*doubt, nullptr);
  }
  page_.reset();
  constants_.reset();
}

void report_unread_failures() {
  // Another thread may be in the middle of work that never ends.
  constexpr int kTries = 1000;
  std::unique_lock lock(graph_mutex(), std::try_to_lock);
  for (int tries = 0; !lock && tries < kTries; ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    std::ignore = lock.try_lock();
  }
  if (!lock) return;
  for (const auto& [backend, ledger] : ledgers()) {
    try {
      ledger->log_unread();
    } catch (const std::exception& error) {
      log_line(LogLevel::Info, error.what());
    }
  }
}

}  // namespace winesap
