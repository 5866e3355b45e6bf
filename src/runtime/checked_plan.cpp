#include "runtime/checked_plan.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <utility>

#include "compiler/lower/lower_graph.hpp"
#include "graph/shape.hpp"
#include "runtime/early_read.hpp"
#include "support/arithmetic.hpp"

namespace winesap {
namespace {

using DoubtList = std::vector<std::shared_ptr<Doubt>>;

/// Whether the doubt can do `harm` no more.
bool is_past(const Doubt& doubt, Harm harm) {
  if (doubt.is_open) return false;
  return !doubt.failure || (harm != Harm::Lost && doubt.failure->was_thrown());
}

/// The ledger keeps a complaint past the call whose length it names.
std::shared_ptr<const Complaint> with_current_limit(std::shared_ptr<const Complaint> complaint) {
  if (!complaint->limit.is_symbolic()) return complaint;
  auto fixed = std::make_shared<Complaint>(*complaint);
  fixed->limit = complaint->limit.current();
  return fixed;
}

constexpr std::size_t kWordBits = 64;

std::vector<int> numbers_of_bits(std::span<const std::uint64_t> words) {
  std::vector<int> numbers;
  for (std::size_t i = 0; i < words.size(); ++i) {
    for (std::uint64_t word = words[i]; word != 0; word &= word - 1)
      numbers.push_back(static_cast<int>(i * kWordBits) + std::countr_zero(word));
  }
  return numbers;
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

/// The doubts of one run. They are numbered, those of the inputs first and then the checks. Which
/// of them meet in each risk is worked out again only when the inputs share theirs differently.
class CheckedPlan::Run {
 public:
  explicit Run(const CheckedPlan& plan) : plan_(plan), numbers_(plan.first_check_, kNone) {}

  void begin(const Buffers& inputs) {
    flags.clear();
    statuses.clear();
    doubts_.clear();
    renewed_.clear();
    bool is_as_before = !union_places_.empty();
    int* numbers = numbers_.data();
    const Doubt* first = nullptr;
    for (const std::shared_ptr<Buffer>& input : inputs) {
      // At a step that follows another, nearly all inputs have no doubt, or only the first one.
      const auto& [lost, skipped_write, skipped_step] = input->doubts;
      const bool is_usual =
          !lost && !skipped_write && numbers[0] == kNone && numbers[1] == kNone &&
          (skipped_step ? skipped_step.get() == first && numbers[2] == 0 : numbers[2] == kNone);
      for (std::size_t harm = 0; !is_usual && harm < kHarmCount; ++harm) {
        const int now = number_of(input->doubts[harm], static_cast<Harm>(harm));
        is_as_before &= std::exchange(numbers[harm], now) == now;
        if (now == 0 && doubts_[0]->is_open) first = doubts_[0].get();
      }
      numbers += kHarmCount;
    }
    if (!is_as_before) {
      find_unions();
      find_marks();
    }
    for (Union& one : unions_) one.doubt = nullptr;
  }

  void add_check(std::shared_ptr<Doubt> doubt) { doubts_.push_back(std::move(doubt)); }

  const std::shared_ptr<Doubt>& doubt_of(std::size_t risk) {
    return doubt_in(unions_[union_places_[risk]]);
  }

  void mark(const Buffers& outputs) {
    for (const Mark& mark : marks_)
      outputs[mark.output]->doubts[mark.harm] = doubt_in(*mark.source);
  }

  SlotList flags;
  SlotList statuses;

 private:
  static constexpr int kNone = -1;

  struct Union {
    bool is_loss = false;
    std::vector<int> numbers;
    std::shared_ptr<Doubt> doubt = nullptr;
  };

  struct Mark {
    std::size_t output;
    std::size_t harm;
    Union* source;
  };

  int number_of(std::shared_ptr<Doubt>& doubt, Harm harm) {
    if (doubt && is_past(*doubt, harm)) doubt = nullptr;
    if (!doubt) return kNone;
    const auto known = std::ranges::find(doubts_, doubt);
    const auto number = static_cast<int>(known - doubts_.begin());
    if (known == doubts_.end()) doubts_.push_back(doubt);
    return number;
  }

  const std::shared_ptr<Doubt>& doubt_in(Union& one) {
    if (!one.doubt && !one.numbers.empty()) one.doubt = unite(one);
    return one.doubt;
  }

  // An output that overwrites an input may have a doubt to lose.
  void find_marks() {
    std::array<bool, kHarmCount> is_in_inputs{};
    for (std::size_t cause = 0; cause < numbers_.size(); ++cause) {
      is_in_inputs[cause % kHarmCount] |= numbers_[cause] != kNone;
    }
    marks_.clear();
    for (std::size_t output = 0; output < plan_.output_risks_.size(); ++output) {
      for (std::size_t harm = 0; harm < kHarmCount; ++harm) {
        Union& one = unions_[union_places_[plan_.output_risks_[output][harm]]];
        if (is_in_inputs[harm] || !one.numbers.empty()) marks_.push_back({output, harm, &one});
      }
    }
  }

  /// For each risk, `words` words with a bit for each of its doubts.
  std::vector<std::uint64_t> doubt_bits(std::size_t words) {
    std::vector<std::uint64_t> bits(plan_.risks_.size() * words);
    for (std::size_t word = 0; word < words; ++word) {
      const auto bit_of = [&](std::size_t cause) -> std::uint64_t {
        if (cause < numbers_.size() && numbers_[cause] == kNone) return 0;
        const std::size_t number =
            cause < numbers_.size() ? numbers_[cause] : doubts_.size() + cause - numbers_.size();
        return number / kWordBits == word ? std::uint64_t{1} << (number % kWordBits) : 0;
      };
      plan_.sets_.gather_bits(bit_of, set_bits_);
      for (std::size_t risk = 0; risk < plan_.risks_.size(); ++risk)
        bits[risk * words + word] = set_bits_[plan_.risks_[risk].second];
    }
    return bits;
  }

  void find_unions() {
    unions_.clear();
    union_places_.clear();
    const std::size_t words = divide_up(doubts_.size() + plan_.complaints_.size(), kWordBits);
    const std::vector<std::uint64_t> bits = doubt_bits(words);
    std::pair<bool, std::vector<std::uint64_t>> key;
    std::map<decltype(key), std::size_t> places;
    for (std::size_t risk = 0; risk < plan_.risks_.size(); ++risk) {
      const std::span own = std::span(bits).subspan(risk * words, words);
      key.first = plan_.risks_[risk].first == Harm::Lost;
      key.second.assign(own.begin(), own.end());
      const auto [entry, is_new] = places.try_emplace(key, unions_.size());
      if (is_new) unions_.push_back({key.first, numbers_of_bits(own)});
      union_places_.push_back(entry->second);
    }
  }

  std::shared_ptr<Doubt> unite(const Union& one) {
    parts_.clear();
    for (const int number : one.numbers) {
      const std::shared_ptr<Doubt>& doubt = doubts_[number];
      if (one.is_loss && doubt->failure) return doubt;
      parts_.push_back(as_unread(doubt));
    }
    return plan_.ledger_.any_of(parts_);
  }

  std::shared_ptr<Doubt> as_unread(const std::shared_ptr<Doubt>& doubt) {
    if (!doubt->failure || !doubt->failure->was_thrown()) return doubt;
    std::shared_ptr<Doubt>& renewed = renewed_[doubt.get()];
    if (!renewed) renewed = plan_.ledger_.renew(*doubt->failure);
    return renewed;
  }

  const CheckedPlan& plan_;
  DoubtList doubts_;
  /// For each cause in the inputs.
  std::vector<int> numbers_;
  std::vector<Union> unions_;
  /// For each risk.
  std::vector<std::size_t> union_places_;
  std::vector<Mark> marks_;
  std::vector<std::uint64_t> set_bits_;
  DoubtList parts_;
  std::map<const Doubt*, std::shared_ptr<Doubt>> renewed_;
};

CheckedPlan::CheckedPlan(compiler::Computation computation, Device device, const Options& options)
    : ledger_(Ledger::of(DeviceAccess::backend(device))),
      first_check_(computation.inputs.size() * kHarmCount) {
  const std::uint64_t first_lowered = next_serial();
  computation.outputs =
      compiler::lower_graph(computation.outputs, DeviceAccess::backend(device).target());
  LoweredChecks lowered =
      lower_checks(computation.inputs, computation.outputs, options.inputs_may_fail, first_lowered);
  for (Complaint& complaint : lowered.complaints) {
    complaints_.push_back(std::make_shared<const Complaint>(std::move(complaint)));
  }
  sets_ = std::move(lowered.sets);
  const auto place_of = [&](Harm harm, CauseSet causes) {
    risks_.emplace_back(harm, causes);
    return risks_.size() - 1;
  };
  for (const CauseSet causes : lowered.flag_causes)
    flag_risks_.push_back(place_of(Harm::Lost, causes));
  for (const std::array<CauseSet, kHarmCount>& causes : lowered.causes) {
    auto& own = output_risks_.emplace_back();
    for (std::size_t harm = 0; harm < kHarmCount; ++harm) {
      own[harm] = place_of(static_cast<Harm>(harm), causes[harm]);
    }
  }
  computation.inputs = joined(computation.inputs, lowered.flags);
  computation.outputs = joined(lowered.statuses, lowered.outputs);
  computation.status_count = lowered.statuses.size();
  plan_ = std::make_unique<Plan>(std::move(computation), device, options.tier, options.fuse);
  run_ = std::make_unique<Run>(*this);
}

CheckedPlan::~CheckedPlan() = default;

Buffers CheckedPlan::run(Buffers inputs, EarlyRead* early) {
  ledger_.settle_if_full();
  Run& run = *run_;
  run.begin(inputs);
  for (const std::size_t risk : flag_risks_) run.flags.add(ledger_.flag_of(run.doubt_of(risk)));
  while (run.statuses.slots.size() < complaints_.size()) run.statuses.add(ledger_.take_slot());

  if (early != nullptr) early->expect_checks(ledger_, run.statuses.slots);
  Buffers outputs =
      plan_->run(std::move(inputs), run.flags.placements, run.statuses.placements, early);

  run.flags.clear();
  for (std::size_t check = 0; check < complaints_.size(); ++check) {
    run.add_check(ledger_.add_check(std::move(run.statuses.slots[check]),
                                    with_current_limit(complaints_[check])));
  }
  run.mark(outputs);
  return outputs;
}

void CheckedPlan::suspect_inputs(std::span<const Suspicion> inputs) {
  bool is_as_before = suspect_causes_.size() == inputs.size() * kHarmCount;
  suspect_causes_.resize(inputs.size() * kHarmCount);
  for (std::size_t cause = 0; cause < suspect_causes_.size(); ++cause) {
    const Suspicion& input = inputs[cause / kHarmCount];
    const bool is_suspect = static_cast<Harm>(cause % kHarmCount) == Harm::Lost
                                ? input.may_be_lost()
                                : input.may_lack_write();
    is_as_before &= suspect_causes_[cause] == is_suspect;
    suspect_causes_[cause] = is_suspect;
  }
  if (is_as_before || inputs.empty()) return;
  const auto bit_of = [&](std::size_t cause) -> std::uint64_t {
    return cause < suspect_causes_.size() && suspect_causes_[cause] ? 1 : 0;
  };
  sets_.gather_bits(bit_of, suspect_sets_);
}

void CheckedPlan::mark_suspicion(std::size_t output, Node& node) const {
  const auto is_possible = [&](Harm harm) {
    const CauseSet causes = risks_[output_risks_[output][static_cast<std::size_t>(harm)]].second;
    return sets_.has_check(causes) || (!suspect_causes_.empty() && suspect_sets_[causes] != 0);
  };
  node.suspicion = {};
  if (is_possible(Harm::Lost)) node.suspicion.originate_at(node.serial);
  if (is_possible(Harm::SkippedWrite)) node.suspicion.add_skipped_write();
}

}  // namespace winesap
