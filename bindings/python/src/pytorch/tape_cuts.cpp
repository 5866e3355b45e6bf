/// When the tape's work starts, and in which stretches.
///
/// Results round by the program that computes them. A process fills its caches and prepares its
/// data in its first step, which in a resumed process is a later step of the run. So that such a
/// run keeps its bits, this first-time work is taken out of the step, and runs apart and
/// uncompiled.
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
/// Several models of one kind may each have the same first-time work.
constexpr std::int64_t kMostFirstTimes = 8;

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
    recipes_.revive(cell, pending_);
    if (cell.array.defined() || !cell.slot) return {cell.contents(), false};
    // The writes of an update are skipped together, so it is never taken apart.
    if (pending_.conclude) continue;
    if (cell.is_data_set) {
      run_data_set(cell);
      return {cell.contents(), false};
    }
    const Selection part = slight_work_for(pending_, Slot(*cell.slot));
    if (part.empty()) continue;
    run_first(part, Purpose::Check);
    return {cell.contents(), true};
  }
}

void Tape::run_data_set(const Cell& cell) {
  // Outside a resumed step, the second step has made it again, so it is a batch after all.
  if (!is_resuming) std::erase(data_sizes_, cell.packing->size());
  run_first(pending_.code().needed_for({Slot(*cell.slot)}, false), Purpose::Setup);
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
  recipes_.prune();
  if (pending_.code().records.empty()) return {};
  const bool is_update = pending_.conclude.is_valid();
  const bool trains = is_update || pending_.backward_end.index > 0;
  if (!trains && is_inferring()) return run_pending(Purpose::Inference);
  if (!trains && read == nullptr) return run_pending(Purpose::Other);

  // Only the first steps need them.
  const Weights trained = steps < kUsualStep ? weights() : Weights();
  const bool is_first = steps == 0 && !trained.empty();
  has_history = has_history || is_update || (trains && is_first);
  const bool repeats = (is_first || is_resuming) && note_early_tape();
  if (is_first && !is_resuming && !repeats) add_data_sizes(pending_, trained, data_sizes_);
  if (has_history || is_first)
    run_all_but_step(trains ? std::nullopt : result_slot(read), trains, trained, repeats);
  const Purpose cut_short = trains && is_first ? Purpose::FirstBackward : Purpose::Other;
  const Purpose purpose = is_update ? Purpose::Update : cut_short;
  follows_update_ = is_update;
  Tensor skipped =
      trains && is_first && !repeats ? run_first_step(purpose, trained) : run_step(purpose);
  if (is_update) {
    if (steps == 1) early_tapes_.clear();
    steps = std::min(steps + 1, kUsualStep);
    is_resuming = false;
    recent_.note_update();
  }
  return skipped;
}

// Says whether the tape has come too often to have first-time work. The first update may be far
// off, as it is during an agent's rollouts, or never come.
bool Tape::note_early_tape() { return ++early_tapes_[pending_.weight()] > kMostFirstTimes; }

// A process that resumes cannot tell its own first-time work from what the unbroken run does anew
// in the same step. So both take out all that they cannot tell to be usual.
void Tape::run_all_but_step(std::optional<Slot> read, bool trains, const Weights& trained,
                            bool repeats) {
  const bool starts_step = trains || (follows_update_ && read);
  if (starts_step)
    run_first(leftovers(pending_, read), is_resuming ? Purpose::Setup : Purpose::Other);
  if (is_resuming ? !repeats : steps == 1 || (steps > 1 && starts_step)) run_extra_work();
  // The first two steps have no usual tape to compare with, so they go by what the program keeps.
  if (!trained.empty() && (steps == 1 || (trains && !repeats)))
    run_first(lasting_work(pending_, trained), Purpose::Setup);
  if (is_resuming && steps > 0) recent_.add(pending_);
}

// Work that comes in two steps in a row stays in the second, whose tape is a recent one.
void Tape::run_extra_work() {
  if (!is_resuming && recent_.note_return(pending_)) return;
  std::vector<const Outline*> known = recent_.outlines();
  std::ranges::copy(runner().jit.outlines(), std::back_inserter(known));
  const Selection extra = first_time_work(pending_, known);
  if (!is_resuming) recent_.add(pending_);
  if (is_resuming || (!extra.empty() && !touches_weights(pending_, extra, weights())))
    run_first(extra, Purpose::Setup);
}

// What looks like a batch may be the data of all steps, which a resumed process computes apart. So
// the step's own values of it are replaced by lazy arrays, which cost no launch unless used again.
Tensor Tape::run_first_step(Purpose purpose, const Weights& trained) {
  const Slots values = inexact_setup_values(pending_, trained);
  if (values.empty()) return run_step(purpose);
  Stretch copy = pending_.copy_for(values);
  const Tensors arrays = runner().defer(copy);
  Tensor skipped = run_step(purpose);
  for (std::size_t i = 0; i < arrays.size(); ++i) copy.cells[i]->array = arrays[i];
  return skipped;
}

Tensor Tape::run_step(Purpose purpose) {
  std::vector<Recipes::Recipe> withheld = Recipes::withhold(pending_);
  Tensor skipped = run_pending(purpose);
  recipes_.keep(std::move(withheld));
  return skipped;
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
  const auto may_be_setup = [&] { return is_inexact_setup(work, stretch.code, weights()); };
  Tensor skipped = is_wanted ? runner().run(stretch, {purpose, phase(), may_be_setup}) : Tensor();
  work.clear();
  spare_ = std::move(work);
  return skipped;
}

}  // namespace winesap::python::pytorch
