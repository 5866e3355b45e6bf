/// When the tape's work starts, and in which stretches.
#include <algorithm>

#include "cuts.hpp"
#include "tape.hpp"

namespace winesap::python::pytorch {
namespace {

constexpr std::uint64_t kMostUploadedBytes = std::uint64_t{256} << 20U;
/// A smaller upload is taken for a constant within a model, and a larger one for the next batch.
constexpr std::uint64_t kLeastBatchBytes = 4096;
/// Less work than this is not worth a program of its own.
constexpr std::int64_t kLeastFinishedWeight = 64;

std::optional<Slot> result_slot(const Cell* cell) {
  if (cell == nullptr || cell->slot.value_or(-1) < 0) return std::nullopt;
  return Slot(*cell->slot);
}

}  // namespace

void Tape::cut_long_tape() {
  {
    const Exclusive lock;
    const Pending::Mark earlier = std::exchange(pending_.earlier_backward_end, {});
    if (!pending_.conclude && earlier.weight > long_weight) return cut_at(earlier.index);
    if (pending_.weight() <= kLongestWeight) return;
    if (!pending_.conclude && pending_.backward_end.index > 0 && backward_pass() < 0)
      return cut_at(pending_.backward_end.index);
  }
  flush();
}

void Tape::cut_at(std::size_t index) {
  Selection start(index, true);
  start.resize(pending_.code().records.size());
  const Pending::Remainder rest = pending_.postpone(start);
  run_all(nullptr);
  pending_.take_over(rest);
}

bool Tape::is_inferring() {
  return !pending_.conclude && backward_pass() < 0 &&
         !nb::cast<bool>(run_python(hooks_.is_grad_enabled));
}

void Tape::note_upload(std::uint64_t size_bytes) {
  if (pending_.code().records.empty()) uploaded_bytes_ = 0;
  const bool follows_batch =
      size_bytes >= kLeastBatchBytes && pending_.weight() >= kLeastFinishedWeight && is_inferring();
  if (follows_batch || uploaded_bytes_ > kMostUploadedBytes) flush();
  uploaded_bytes_ += size_bytes;
}

Tensor Tape::contents(const Cell& cell) {
  auto [array, was_cut_out] = start_work_for(cell);
  if (was_cut_out) start_finished_work();
  return std::move(array);
}

std::pair<Tensor, bool> Tape::start_work_for(const Cell& cell) {
  for (;; flush_for(&cell, false)) {
    const Exclusive lock;
    if (cell.array.defined() || !cell.slot) return {cell.contents(), false};
    // The writes of an update are skipped together, so it is never taken apart.
    if (pending_.conclude) continue;
    const Selection part = slight_work_for(pending_, Slot(*cell.slot));
    if (part.empty()) continue;
    run_first(part, Purpose::Check);
    return {cell.contents(), true};
  }
}

// A loop may read nothing but its masks. It is then cut there, which repeats.
void Tape::start_finished_work() {
  const Exclusive lock;
  if (pending_.conclude || backward_pass() >= 0) return;
  if (pending_.backward_end.weight > long_weight) {
    cut_at(pending_.backward_end.index);
  } else if (pending_.weight() - pending_.backward_end.weight > long_weight ||
             (pending_.weight() >= kLeastFinishedWeight && is_inferring())) {
    run_all(nullptr);
  }
}

void Tape::flush_for(const Cell* read, bool ends_update) {
  nb::object conclude;
  Tensor skipped;
  {
    const Exclusive lock;
    conclude = pending_.conclude;
    skipped = run_all(read);
  }
  if (skipped.defined()) run_python(conclude, skipped, ends_update);
}

// A step is the same program whatever came before it, also as the first of a resumed run.
Tensor Tape::run_all(const Cell* read) {
  uploaded_bytes_ = 0;
  if (pending_.code().records.empty()) return {};
  const bool is_update = pending_.conclude.is_valid();
  const bool trains = is_update || pending_.backward_end.index > 0;
  if (!trains && is_inferring()) return run_pending(Purpose::Inference);
  if (!trains && read == nullptr) return run_pending(Purpose::Other);

  if (is_resuming_) run_first(first_time_work(pending_, runner().jit.outlines()), Purpose::Other);
  has_history |= is_update;
  if (has_history && (trains || (follows_update_ && result_slot(read))))
    run_first(leftovers(pending_, trains ? std::nullopt : result_slot(read)), Purpose::Other);
  follows_update_ = is_update;
  is_resuming_ &= !is_update;
  return run_pending(is_update ? Purpose::Update : Purpose::Other);
}

void Tape::run_first(const Selection& part, Purpose purpose) {
  if (part.empty()) return;
  if (std::ranges::find(part, false) == part.end()) {
    run_pending(purpose);
    return;
  }
  const Pending::Remainder rest = pending_.postpone(part);
  run_pending(purpose);
  pending_.take_over(rest);
}

Tensor Tape::run_pending(Purpose purpose) {
  Pending work = std::exchange(pending_, std::exchange(spare_, {}));
  Stretch stretch = work.detach();
  const bool is_wanted = !stretch.cells.empty() || work.conclude;
  Tensor skipped = is_wanted ? runner().run(stretch, purpose) : Tensor();
  work.clear();
  spare_ = std::move(work);
  return skipped;
}

}  // namespace winesap::python::pytorch
