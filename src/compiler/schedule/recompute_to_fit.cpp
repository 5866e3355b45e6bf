/// The program becomes a list of steps, each a launch or the remaking of one buffer. A temporary
/// has a life from each store to the last read before the next store. Where a step holds too much,
/// the life through it that frees the most for the least work is cut in two.
///
/// The peak is lowered in rounds, each by a share of itself and in one sweep over the steps. So
/// the number of rounds does not grow with the program.
#include "compiler/schedule/recompute_to_fit.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <optional>
#include <queue>
#include <utility>

#include "compiler/ir/cost.hpp"
#include "compiler/passes.hpp"
#include "compiler/schedule/overwrite_temporaries.hpp"
#include "compiler/schedule/range_maximum.hpp"

namespace winesap::compiler {
namespace {

/// An input that is this much smaller than the dropped buffer is kept rather than made again.
constexpr std::uint64_t kSmallInputRatio = 8;
constexpr int kLongestChain = 32;
/// A round aims to lower the peak by one part in this many.
constexpr std::uint64_t kPartsOfPeak = 32;
constexpr int kMostRounds = 256;

/// A launch of the original, or a group of one that is cut down to a single store.
struct Work {
  Launch launch;
  /// Of the launch in the original.
  int position = 0;
  bool is_repeat = false;
  double cost = 0;
  std::vector<BufferId> loads = {};
  std::vector<BufferId> stores = {};
};

using Steps = std::vector<const Work*>;

/// The steps that touch one copy of a temporary, the store first.
using Touches = std::vector<int>;

/// The steps between two touches of a temporary, through which it is only held.
struct Gap {
  BufferId buffer = -1;
  int after = 0;
  int until = 0;
};

class Timeline {
 public:
  Timeline(const Steps& steps, const std::vector<ProgramBuffer>& buffers)
      : lives_(buffers.size()), held_bytes_(steps.size() + 1) {
    for (int at = 0; at < std::ssize(steps); ++at) {
      for (const BufferId id : steps[at]->loads) {
        if (!lives_[id].empty()) lives_[id].back().push_back(at);
      }
      for (const BufferId id : steps[at]->stores) lives_[id].push_back({at});
    }
    for (std::size_t id = 0; id < buffers.size(); ++id) {
      if (buffers[id].role != ProgramBuffer::Role::Temporary) continue;
      for (const Touches& life : lives_[id]) {
        held_bytes_[life.front()] += buffers[id].size_bytes();
        held_bytes_[life.back() + 1] -= buffers[id].size_bytes();
        for (auto touch = life.begin() + 1; touch != life.end(); ++touch) {
          if (*touch - touch[-1] > 1)
            gaps_.push_back({static_cast<BufferId>(id), touch[-1], *touch});
        }
      }
    }
    std::partial_sum(held_bytes_.begin(), held_bytes_.end(), held_bytes_.begin());
    std::ranges::stable_sort(gaps_, {}, &Gap::after);
  }

  /// At each step.
  const std::vector<std::uint64_t>& held_bytes() const { return held_bytes_; }
  std::uint64_t peak_bytes() const { return std::ranges::max(held_bytes_); }
  /// In the order in which they begin.
  const std::vector<Gap>& gaps() const { return gaps_; }

  /// The last life that begins before the step `at`, or null.
  const Touches* life_before(BufferId id, int at) const {
    const Touches* found = nullptr;
    for (const Touches& life : lives_[id]) found = life.front() < at ? &life : found;
    return found;
  }

 private:
  std::vector<std::vector<Touches>> lives_;
  std::vector<std::uint64_t> held_bytes_;
  std::vector<Gap> gaps_;
};

/// Steps that make a buffer again just before the step `at`.
struct Cut {
  int at = 0;
  /// The step that it relieves.
  int full_step = 0;
  Steps steps = {};
  /// Of the inputs that must now live through that step, and what is gained there in spite of them.
  std::uint64_t kept_bytes = 0;
  std::uint64_t freed_bytes = 0;
  double worth = 0;
  std::set<BufferId> settled = {};
};

/// The cuts of one round are all judged by the same timeline, so none may store a buffer that
/// another loads or stores.
class IndependentCuts {
 public:
  explicit IndependentCuts(std::size_t buffers) : is_loaded_(buffers), is_stored_(buffers) {}

  /// One that is refused comes up again in the next round.
  void offer(Cut cut) {
    const auto is_stored = [&](BufferId id) -> bool { return is_stored_[id]; };
    for (const Work* work : cut.steps) {
      const BufferId made = work->stores[0];
      if (is_loaded_[made] || is_stored(made) || std::ranges::any_of(work->loads, is_stored))
        return;
    }
    for (const Work* work : cut.steps) {
      for (const BufferId id : work->loads) is_loaded_[id] = true;
      is_stored_[work->stores[0]] = true;
    }
    inserted_.emplace(cut.at, std::move(cut.steps));
  }

  Steps applied_to(const Steps& steps) const {
    Steps longer;
    auto next = inserted_.begin();
    for (int at = 0; at < std::ssize(steps); ++at) {
      for (; next != inserted_.end() && next->first == at; ++next)
        longer.insert(longer.end(), next->second.begin(), next->second.end());
      longer.push_back(steps[at]);
    }
    return longer;
  }

 private:
  std::vector<bool> is_loaded_;
  std::vector<bool> is_stored_;
  std::multimap<int, Steps> inserted_;
};

/// The peak of a list of steps, while steps are taken out of it and put back.
class PeakTracker {
 public:
  PeakTracker(const Steps& steps, const std::vector<ProgramBuffer>& buffers)
      : buffers_(buffers), touches_(buffers.size()), held_bytes_(steps.size()) {
    for (int at = 0; at < std::ssize(steps); ++at) toggle(*steps[at], at);
  }

  std::uint64_t peak_bytes() const { return held_bytes_.maximum(); }

  /// Takes the step out if it is in, and else puts it in.
  void toggle(const Work& work, int at) {
    for (const BufferId id : work.loads) toggle_touch(id, at, false);
    for (const BufferId id : work.stores) toggle_touch(id, at, true);
  }

 private:
  // A store holds the buffer for its own step, and a load for all since the touch before it.
  void toggle_touch(BufferId id, int at, bool is_store) {
    if (buffers_[id].role != ProgramBuffer::Role::Temporary) return;
    std::map<int, bool>& touches = touches_[id];
    const bool was_in = touches.erase(at) != 0;
    const auto bytes = static_cast<std::int64_t>(buffers_[id].size_bytes()) * (was_in ? -1 : 1);
    const auto next = touches.upper_bound(at);
    const int since = next == touches.begin() ? 0 : std::prev(next)->first + 1;
    held_bytes_.add(is_store ? at : since, at + 1, bytes);
    if (next != touches.end() && !next->second) held_bytes_.add(since, at + 1, -bytes);
    if (!was_in) touches.emplace(at, is_store);
  }

  const std::vector<ProgramBuffer>& buffers_;
  /// For each buffer and each step that touches it, whether that stores it.
  std::vector<std::map<int, bool>> touches_;
  RangeMaximum held_bytes_;
};

double total_cost(const Steps& steps) {
  return std::accumulate(steps.begin(), steps.end(), 0.0,
                         [](double sum, const Work* work) { return sum + work->cost; });
}

class Fitter {
 public:
  Fitter(const Program& program, const DeviceCosts& device)
      : program_(program), device_(device), repeats_(program.buffers.size()) {
    for (const Launch& launch : program.launches) {
      const auto position = static_cast<int>(originals_.size());
      originals_.push_back(describe({launch, position}));
      for (const Group& group : launch.groups) {
        for (const BufferId id : stored_buffers(group))
          repeats_[id] = describe({{{storing_only(group, id)}}, position, true});
      }
    }
    for (const Work& work : originals_) steps_.push_back(&work);
    most_cost_ = 2 * total_cost(steps_);
  }

  /// Cuts until no step holds more than `goal_bytes`, and says whether it came that far.
  bool reach(std::uint64_t goal_bytes) {
    Steps steps = steps_;
    std::uint64_t least_bytes = UINT64_MAX;
    for (int round = 0; round < kMostRounds; ++round) {
      if (total_cost(steps) > most_cost_ || steps.size() > 4 * originals_.size()) break;
      const Timeline timeline(steps, program_.buffers);
      const std::uint64_t peak = timeline.peak_bytes();
      if (peak < least_bytes) {
        least_bytes = peak;
        steps_ = steps;
      }
      if (peak <= goal_bytes) break;
      const std::uint64_t level = std::max(goal_bytes, peak - peak / kPartsOfPeak - 1);
      Steps longer = cuts_down_to(level, timeline).applied_to(steps);
      if (longer.size() == steps.size()) break;
      steps = std::move(longer);
    }
    drop_needless_repeats(std::max(goal_bytes, least_bytes));
    return least_bytes <= goal_bytes;
  }

  /// Every launch stands behind a barrier, so that no two hold their memory at once.
  Program build() const {
    Program built{program_.buffers, {}, program_.outputs, 0, program_.symbols};
    std::vector<BufferId> latest(built.buffers.size());
    std::iota(latest.begin(), latest.end(), 0);
    for (const Work* work : steps_) {
      if (work->is_repeat) {
        latest[work->stores[0]] = static_cast<BufferId>(built.buffers.size());
        built.buffers.push_back(program_.buffers[work->stores[0]]);
      }
      built.launches.push_back({work->launch.groups});
      for (Group& group : built.launches.back().groups) rename_buffers(group, latest);
    }
    overwrite_temporaries(built, device_);
    plan_memory(built, device_);
    return built;
  }

 private:
  static Group storing_only(Group group, BufferId id) {
    keep_only_stores(group, [&](BufferId stored) { return stored == id; });
    return group;
  }

  Work describe(Work work) const {
    const Cost cost = cost_of(work.launch, program_.buffers);
    work.cost = 1 + cost.flops + cost.bytes * device_.flops_per_byte;
    for (const Group& group : work.launch.groups) {
      for (const BufferId id : loaded_buffers(group)) work.loads.push_back(id);
      for (const BufferId id : stored_buffers(group)) work.stores.push_back(id);
    }
    std::ranges::sort(work.loads);
    work.loads.erase(std::unique(work.loads.begin(), work.loads.end()), work.loads.end());
    return work;
  }

  bool is_in_arena(BufferId id) const {
    return program_.buffers[id].role == ProgramBuffer::Role::Temporary;
  }

  /// Whether a variable that `repeat` reads has been updated by the step `at`.
  bool reads_lost_state(const Work& repeat, const Timeline& timeline, int at) const {
    return std::ranges::any_of(repeat.loads, [&](BufferId id) {
      return program_.buffers[id].role == ProgramBuffer::Role::State &&
             timeline.life_before(id, at) != nullptr && repeats_[id].position >= repeat.position;
    });
  }

  /// Adds the steps that make `id`, after those for its inputs that are gone by then.
  void remake(BufferId id, std::uint64_t small_bytes, int depth, const Timeline& timeline,
              Cut& cut) const {
    for (const BufferId input : repeats_[id].loads) {
      if (!is_in_arena(input) || !cut.settled.insert(input).second) continue;
      const Touches* life = timeline.life_before(input, cut.at);
      if (life == nullptr || life->back() >= cut.full_step) continue;
      const std::uint64_t input_bytes = program_.buffers[input].size_bytes();
      if (input_bytes <= small_bytes || depth == kLongestChain ||
          reads_lost_state(repeats_[input], timeline, cut.at)) {
        cut.kept_bytes += input_bytes;
      } else {
        remake(input, small_bytes, depth + 1, timeline, cut);
      }
    }
    cut.steps.push_back(&repeats_[id]);
  }

  /// None if dropping the buffer for the gap gains nothing at `full_step`.
  std::optional<Cut> cut_of(const Gap& gap, int full_step, const Timeline& timeline) const {
    if (gap.until <= full_step || reads_lost_state(repeats_[gap.buffer], timeline, gap.until))
      return std::nullopt;
    const std::uint64_t own_bytes = program_.buffers[gap.buffer].size_bytes();
    Cut cut{gap.until, full_step};
    remake(gap.buffer, own_bytes / kSmallInputRatio, 0, timeline, cut);
    if (cut.kept_bytes >= own_bytes) return std::nullopt;
    cut.freed_bytes = own_bytes - cut.kept_bytes;
    // A long gap also relieves the steps that will be the fullest next.
    cut.worth =
        static_cast<double>(cut.freed_bytes) * (gap.until - gap.after) / total_cost(cut.steps);
    return cut;
  }

  /// Goes through the steps, and cuts the worthiest gaps at each that holds more than `level`.
  IndependentCuts cuts_down_to(std::uint64_t level, const Timeline& timeline) const {
    const std::vector<std::uint64_t>& held_bytes = timeline.held_bytes();
    IndependentCuts cuts(repeats_.size());
    std::priority_queue<std::pair<double, const Gap*>> open;
    auto unopened = timeline.gaps().begin();
    std::uint64_t freed_bytes = 0;
    std::vector<std::uint64_t> remade_bytes(held_bytes.size());
    for (int at = 0; at < std::ssize(held_bytes); ++at) {
      freed_bytes -= remade_bytes[at];
      for (; unopened != timeline.gaps().end() && unopened->after < at; ++unopened)
        open.emplace(HUGE_VAL, &*unopened);
      while (held_bytes[at] > level + freed_bytes && !open.empty()) {
        const Gap& gap = *open.top().second;
        open.pop();
        std::optional<Cut> cut = cut_of(gap, at, timeline);
        if (!cut) continue;
        // The worth in the queue was a first guess, or that at an earlier step.
        if (!open.empty() && cut->worth < open.top().first) {
          open.emplace(cut->worth, &gap);
          continue;
        }
        freed_bytes += cut->freed_bytes;
        remade_bytes[gap.until] += cut->freed_bytes;
        cuts.offer(std::move(*cut));
      }
    }
    return cuts;
  }

  /// Later cuts can make an earlier one needless. The dearest are tried first.
  void drop_needless_repeats(std::uint64_t allowed_bytes) {
    std::vector<std::size_t> places(steps_.size());
    std::iota(places.begin(), places.end(), 0);
    std::erase_if(places, [&](std::size_t place) { return !steps_[place]->is_repeat; });
    std::ranges::stable_sort(places, std::greater(),
                             [&](std::size_t place) { return steps_[place]->cost; });
    PeakTracker tracker(steps_, program_.buffers);
    for (const std::size_t place : places) {
      tracker.toggle(*steps_[place], static_cast<int>(place));
      if (tracker.peak_bytes() <= allowed_bytes) {
        steps_[place] = nullptr;
      } else {
        tracker.toggle(*steps_[place], static_cast<int>(place));
      }
    }
    std::erase(steps_, nullptr);
  }

  const Program& program_;
  const DeviceCosts& device_;
  std::vector<Work> originals_;
  /// For each buffer that is stored, the work that stores it alone.
  std::vector<Work> repeats_;
  Steps steps_;
  double most_cost_ = 0;
};

}  // namespace

Program recompute_to_fit(const Program& program, const DeviceCosts& device,
                         std::uint64_t arena_bytes) {
  const Program plain = with_single_stores(program);
  Fitter fitter(plain, device);
  Program best = program;
  // Gaps make an arena larger than its fullest step, so the goal sinks until the arena fits.
  for (std::uint64_t goal_bytes = arena_bytes; best.arena_bytes() > arena_bytes;) {
    const bool reached = fitter.reach(goal_bytes);
    Program built = fitter.build();
    if (built.arena_bytes() < best.arena_bytes()) best = std::move(built);
    if (!reached || goal_bytes == 0) break;
    goal_bytes -= std::min(goal_bytes, arena_bytes / 32 + 1);
  }
  return best;
}

}  // namespace winesap::compiler
