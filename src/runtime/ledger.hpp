/// The checks that a device has been given, and how they turned out. Everything here but
/// `report_unread_failures` needs the graph lock.
///
/// Each run of a check writes its status to a slot in device memory, and each buffer has doubts,
/// which name the runs that could harm it. Later programs read the slots where they are. The host
/// fetches them only when a doubted value is read, or when thousands have gathered.
#pragma once

#include <optional>
#include <thread>

#include "runtime/execution.hpp"
#include "runtime/failure.hpp"

namespace winesap {

/// Room for one status.
struct StatusSlot {
  struct Page {
    std::shared_ptr<Buffer> buffer;
    std::uint64_t used_bytes = 0;
  };
  std::shared_ptr<Page> page;
  std::uint64_t offset_bytes = 0;

  Placement placement() const { return {page->buffer.get(), offset_bytes}; }
};

/// Whether one run of a check, or any of several, has failed.
struct Doubt {
  /// While it is open it has a complaint, or else parts.
  bool is_open = true;
  std::shared_ptr<const Complaint> complaint = nullptr;
  std::thread::id thread = {};
  std::vector<std::shared_ptr<Doubt>> parts = {};
  /// For several runs, this is filled when a guard first asks.
  StatusSlot status = {};
  /// Once it is settled.
  std::shared_ptr<Failure> failure = nullptr;
};

class Ledger {
 public:
  static Ledger& of(Backend& backend);

  StatusSlot take_slot();
  /// For a check that has been started.
  std::shared_ptr<Doubt> add_check(StatusSlot status, std::shared_ptr<const Complaint> complaint);
  /// Null if there are no parts.
  std::shared_ptr<Doubt> any_of(std::span<const std::shared_ptr<Doubt>> parts);
  /// For a write that is skipped because of a failure that has been thrown: it is a new error.
  std::shared_ptr<Doubt> renew(const Failure& thrown);

  /// A slot that is not 0 if `doubt`, which may be null, has failed. It may have to settle.
  StatusSlot flag_of(const std::shared_ptr<Doubt>& doubt);

  /// Waits for the device, and finds out about every open doubt.
  void settle();
  void settle_if_full();
  /// The slots of the checks that are open, or nothing if more than `most` doubts are.
  std::optional<std::vector<StatusSlot>> open_statuses(std::size_t most) const;
  /// Does not wait, and settles those doubts that follow from the statuses that are known.
  using KnownStatus = std::function<std::optional<std::int32_t>(const StatusSlot&)>;
  void settle_known(const KnownStatus& status_of);
  /// Settles, and says whether any check on the device has ever failed.
  bool has_ever_failed();

  /// Throws if the buffer is lost, or lacks a write of which nobody has been told.
  void require_sound(Buffer& buffer);
  /// Throws, once, if any of this thread's work has failed a check and no read has said so.
  void throw_unread();
  /// Writes all such failures to the log, unless they are those of a parent process.
  void log_unread();

  /// For a device that was opened anew, with all its buffers gone.
  void start_over();

 private:
  explicit Ledger(Backend& backend);

  const std::shared_ptr<Doubt>& open_doubt();
  /// Its parts must be settled. `status` is 0 if it has no complaint.
  void resolve(Doubt& doubt, std::int32_t status);
  StatusSlot constant_slot(bool failed);
  StatusSlot combine(std::vector<StatusSlot> slots);
  void note_unread(const std::shared_ptr<Failure>& failure);

  Backend& backend_;
  int fork_depth_;
  bool has_failed_ = false;
  /// Each after its parts.
  std::vector<std::shared_ptr<Doubt>> open_;
  std::vector<std::shared_ptr<Doubt>> settled_;
  std::shared_ptr<StatusSlot::Page> page_;
  /// The slots since the last settling, and before it.
  std::uint64_t taken_bytes_ = 0;
  std::uint64_t last_taken_bytes_ = 0;
  /// A slot with 0, and one with 1.
  std::shared_ptr<StatusSlot::Page> constants_;
  std::unique_ptr<Plan> combiner_;
  std::vector<std::shared_ptr<Failure>> unread_;
};

/// Logs the failures of all devices that no read has thrown. It is called at exit, and never
/// throws.
void report_unread_failures();

}  // namespace winesap
