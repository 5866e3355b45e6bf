#include "runtime/checked_plan.hpp"

#include <algorithm>
#include <map>

#include "graph/shape.hpp"

namespace winesap {
namespace {

using DoubtList = std::vector<std::shared_ptr<Doubt>>;

/// Whether the doubt can do `harm` no more.
bool is_past(const Doubt& doubt, Harm harm) {
  if (doubt.is_open) return false;
  return !doubt.failure || (harm != Harm::Lost && doubt.failure->was_thrown());
}

/// Slots that stay alive while a run that is given their placements starts.
struct SlotList {
  std::vector<StatusSlot> slots;
  std::vector<Placement> placements;

  void add(StatusSlot slot) {
    placements.push_back(slots.emplace_back(std::move(slot)).placement());
  }
  void clear() {
    slots.clear();
    placements.clear();
  }
};

}  // namespace

/// The doubt behind each cause in one run, and the unions of them.
class CheckedPlan::Run {
 public:
  Run(Ledger& ledger, std::size_t cause_count) : ledger_(ledger), numbers_(cause_count, kNone) {}

  void begin(const Buffers& inputs) {
    flags.clear();
    statuses.clear();
    found.clear();
    if (has_doubts()) std::ranges::fill(numbers_, kNone);
    distinct_.clear();
    unions_.clear();
    renewed_.clear();
    for (std::size_t input = 0; input < inputs.size(); ++input) {
      for (std::size_t harm = 0; harm < kHarmCount; ++harm) {
        std::shared_ptr<Doubt>& doubt = inputs[input]->doubts[harm];
        if (doubt && is_past(*doubt, static_cast<Harm>(harm))) doubt = nullptr;
        if (doubt) set(input * kHarmCount + harm, doubt);
      }
    }
  }

  bool has_doubts() const { return !distinct_.empty(); }

  void set(std::size_t cause, const std::shared_ptr<Doubt>& doubt) {
    const auto known = std::find(distinct_.rbegin(), distinct_.rend(), doubt);
    numbers_[cause] =
        known != distinct_.rend() ? distinct_.rend() - known - 1 : std::ssize(distinct_);
    if (known == distinct_.rend()) distinct_.push_back(doubt);
  }

  std::shared_ptr<Doubt> doubt_for(Harm harm, const Causes& causes) {
    if (!has_doubts() || causes.empty()) return nullptr;
    parts_.clear();
    for (const std::uint32_t cause : causes) {
      if (numbers_[cause] == kNone) continue;
      const std::shared_ptr<Doubt>& doubt = distinct_[numbers_[cause]];
      if (harm == Harm::Lost && doubt->failure) return doubt;
      const std::shared_ptr<Doubt>& part = as_unread(doubt);
      if (std::find(parts_.rbegin(), parts_.rend(), part) == parts_.rend()) parts_.push_back(part);
    }
    const auto has_the_parts = [&](const auto& made) { return made->parts == parts_; };
    if (parts_.size() < 2) return ledger_.any_of(parts_);
    const auto known = std::find_if(unions_.rbegin(), unions_.rend(), has_the_parts);
    return known != unions_.rend() ? *known : unions_.emplace_back(ledger_.any_of(parts_));
  }

  SlotList flags;
  SlotList statuses;
  /// For each risk.
  DoubtList found;

 private:
  static constexpr std::ptrdiff_t kNone = -1;

  const std::shared_ptr<Doubt>& as_unread(const std::shared_ptr<Doubt>& doubt) {
    if (!doubt->failure || !doubt->failure->was_thrown()) return doubt;
    std::shared_ptr<Doubt>& renewed = renewed_[doubt.get()];
    if (!renewed) renewed = ledger_.renew(*doubt->failure);
    return renewed;
  }

  Ledger& ledger_;
  DoubtList distinct_;
  /// For each cause, a place among those.
  std::vector<std::ptrdiff_t> numbers_;
  DoubtList parts_;
  DoubtList unions_;
  std::map<const Doubt*, std::shared_ptr<Doubt>> renewed_;
};

CheckedPlan::CheckedPlan(compiler::Computation computation, Device device, const Options& options)
    : ledger_(Ledger::of(DeviceAccess::backend(device))),
      first_check_(computation.inputs.size() * kHarmCount) {
  LoweredChecks lowered =
      lower_checks(computation.inputs, computation.outputs, options.inputs_may_fail);
  for (Complaint& complaint : lowered.complaints) {
    complaints_.push_back(std::make_shared<const Complaint>(std::move(complaint)));
  }
  flag_causes_ = std::move(lowered.flag_causes);
  std::map<Risk, std::size_t> places;
  for (std::array<Causes, kHarmCount>& causes : lowered.causes) {
    auto& own = output_risks_.emplace_back();
    for (std::size_t harm = 0; harm < kHarmCount; ++harm) {
      const auto [entry, is_new] =
          places.try_emplace({static_cast<Harm>(harm), std::move(causes[harm])}, risks_.size());
      if (is_new) risks_.push_back(entry->first);
      own[harm] = entry->second;
    }
  }
  computation.inputs = joined(computation.inputs, lowered.flags);
  computation.outputs = joined(lowered.statuses, lowered.outputs);
  plan_ = std::make_unique<Plan>(std::move(computation), device, options.tier, options.fuse);
  run_ = std::make_unique<Run>(ledger_, first_check_ + complaints_.size());
}

CheckedPlan::~CheckedPlan() = default;

Buffers CheckedPlan::run(Buffers inputs) {
  ledger_.settle_if_full();
  Run& run = *run_;
  run.begin(inputs);
  for (const Causes& causes : flag_causes_) {
    run.flags.add(ledger_.flag_of(run.doubt_for(Harm::Lost, causes)));
  }
  while (run.statuses.slots.size() < complaints_.size()) run.statuses.add(ledger_.take_slot());

  Buffers outputs = plan_->run(std::move(inputs), run.flags.placements, run.statuses.placements);

  run.flags.clear();
  for (std::size_t check = 0; check < complaints_.size(); ++check) {
    run.set(first_check_ + check,
            ledger_.add_check(std::move(run.statuses.slots[check]), complaints_[check]));
  }
  if (!run.has_doubts()) return outputs;
  for (const auto& [harm, causes] : risks_) run.found.push_back(run.doubt_for(harm, causes));
  for (std::size_t output = 0; output < outputs.size(); ++output) {
    for (std::size_t harm = 0; harm < kHarmCount; ++harm) {
      const std::shared_ptr<Doubt>& doubt = run.found[output_risks_[output][harm]];
      if (outputs[output]->doubts[harm] != doubt) outputs[output]->doubts[harm] = doubt;
    }
  }
  return outputs;
}

void CheckedPlan::mark_suspicion(std::size_t output, std::span<const Suspicion> inputs,
                                 Node& node) const {
  const auto is_in_doubt = [&](std::size_t cause) {
    const Suspicion& input = inputs[cause / kHarmCount];
    return static_cast<Harm>(cause % kHarmCount) == Harm::Lost ? input.may_be_lost()
                                                               : input.may_lack_write();
  };
  const auto is_possible = [&](Harm harm) {
    const Causes& causes = risks_[output_risks_[output][static_cast<std::size_t>(harm)]].second;
    if (!causes.empty() && causes.back() >= first_check_) return true;
    return !inputs.empty() && std::ranges::any_of(causes, is_in_doubt);
  };
  node.suspicion = {};
  if (is_possible(Harm::Lost)) node.suspicion.originate_at(node.serial);
  if (is_possible(Harm::SkippedWrite)) node.suspicion.add_skipped_write();
}

}  // namespace winesap
