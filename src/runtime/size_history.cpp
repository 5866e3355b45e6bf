#include "runtime/size_history.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "winesap/error.hpp"

namespace winesap {
namespace {

constexpr std::size_t kRememberedCalls = 8;
constexpr std::size_t kMostPatterns = 256;
/// Sizes that come this often in a row have settled, and repay kernels of their own.
constexpr std::uint64_t kSettledRepeats = 256;
/// A trace that pins has slower kernels, so its sizes repay their own sooner, in any order.
constexpr std::uint64_t kSettledPinnedUses = 32;
/// Compiling takes as long as about a hundred calls, so this keeps it to a tenth of the time.
constexpr std::uint64_t kSettledWideUses = 1024;

constexpr const char* kNoHistory =
    "the history of sizes is damaged, or is something else; a run resumes without it too, and may "
    "then round otherwise";

bool has_fixed_sizes(const SizeHistory::Pattern& pattern) { return pattern->is_fixed(); }

int breadth_of(const SizeHistory::Pattern& pattern) {
  if (pattern->is_fixed()) return 0;
  return pattern->is_wide() ? 2 : 1;
}

}  // namespace

SizeHistory::SizeHistory(std::size_t count, std::size_t length_count)
    : count_(count), length_count_(length_count) {}

const SizeHistory::Pattern& SizeHistory::find(const Integers& integers) const {
  static const Pattern none;
  const auto found = std::ranges::find_if(
      patterns_, [&](const Pattern& pattern) { return pattern->fits(integers); });
  return found == patterns_.end() ? none : *found;
}

SizeHistory::Pattern SizeHistory::propose(const Integers& integers, bool fixes_sizes,
                                          bool widens) const {
  std::vector<Integers> calls{integers};
  if (!fixes_sizes) calls.insert(calls.end(), calls_.begin(), calls_.end());
  return std::make_shared<const SizePattern>(std::move(calls), length_count_, widens);
}

void SizeHistory::keep(const Pattern& pattern) {
  if (std::ranges::find(patterns_, pattern) != patterns_.end()) return;
  observe(pattern->calls()[0]);
  if (patterns_.size() >= kMostPatterns) {
    // The oldest of the kind that there are more of.
    const auto ranges = std::ranges::partition_point(patterns_, has_fixed_sizes);
    patterns_.erase(has_fixed_sizes(patterns_[kMostPatterns / 2]) ? patterns_.begin() : ranges);
  }
  patterns_.insert(std::ranges::upper_bound(patterns_, breadth_of(pattern), {}, breadth_of),
                   pattern);
}

void SizeHistory::observe(const Integers& integers) {
  if (std::ranges::find(calls_, integers) != calls_.end()) return;
  if (calls_.size() >= kRememberedCalls) calls_.erase(calls_.begin() + 1);
  calls_.push_back(integers);
}

void SizeHistory::count_use(const TracedSizes& sizes, const Integers& integers) {
  if (!sizes.symbols()) {
    repeats_ = 0;
    return;
  }
  repeats_ = last_integers_ == integers ? repeats_ + 1 : 1;
  last_integers_ = integers;
  bool has_settled = repeats_ >= kSettledRepeats;
  if (sizes.symbols()->is_fixed()) {
    if (pinned_uses_.size() > kMostPatterns) pinned_uses_.clear();
    has_settled |= ++pinned_uses_[integers] >= kSettledPinnedUses;
  }
  if (has_settled) {
    keep(propose(integers, true));
  } else if (sizes.pattern()->is_wide() && ++wide_uses_ % kSettledWideUses == 0) {
    keep(propose(integers, false));
  }
}

struct SizeHistory::Json {
  static nlohmann::json write(const SizeHistory& history) {
    nlohmann::json patterns = nlohmann::json::array();
    nlohmann::json wide = nlohmann::json::array();
    for (const Pattern& pattern : history.patterns_)
      (pattern->is_wide() ? wide : patterns).push_back(pattern->calls());
    return {{"integers", history.count_},     {"lengths", history.length_count_},
            {"calls", history.calls_},        {"patterns", patterns},
            {"last", history.last_integers_}, {"repeats", history.repeats_},
            {"pinned", history.pinned_uses_}, {"wide", wide},
            {"wide_uses", history.wide_uses_}};
  }

  static SizeHistory read(const nlohmann::json& stored) {
    SizeHistory history(stored.at("integers"), stored.at("lengths"));
    for (const bool is_wide : {false, true}) {
      for (const nlohmann::json& calls : stored.at(is_wide ? "wide" : "patterns")) {
        history.keep(std::make_shared<const SizePattern>(read_calls(calls, history.count_),
                                                         history.length_count_, is_wide));
      }
    }
    stored.at("wide_uses").get_to(history.wide_uses_);
    history.calls_ = read_calls(stored.at("calls"), history.count_);
    stored.at("last").get_to(history.last_integers_);
    stored.at("repeats").get_to(history.repeats_);
    stored.at("pinned").get_to(history.pinned_uses_);
    return history;
  }

  static std::vector<Integers> read_calls(const nlohmann::json& list, std::size_t count) {
    auto calls = list.get<std::vector<Integers>>();
    const auto is_whole = [count](const Integers& call) { return call.size() == count; };
    if (calls.empty() || !std::ranges::all_of(calls, is_whole)) throw UsageError(kNoHistory);
    return calls;
  }
};

Tensor SizeHistory::save(const ByName& histories) {
  nlohmann::json all = nlohmann::json::object();
  for (const auto& [name, history] : histories) all[name] = Json::write(history);
  const std::string bytes = all.dump();
  const DeviceScope host(Device("cpu"));
  return Tensor::from_bytes(std::as_bytes(std::span(bytes)), {bytes.size()}, DType::UInt8);
}

SizeHistory::ByName SizeHistory::load(const Tensor& stored) {
  if (stored.dtype() != DType::UInt8) throw UsageError(kNoHistory);
  const std::vector<std::uint8_t> bytes = stored.to_vector<std::uint8_t>();
  ByName histories;
  try {
    const nlohmann::json all = nlohmann::json::parse(std::string(bytes.begin(), bytes.end()));
    for (const auto& item : all.items()) histories.emplace(item.key(), Json::read(item.value()));
  } catch (const nlohmann::json::exception&) {
    throw UsageError(kNoHistory);
  }
  return histories;
}

}  // namespace winesap
