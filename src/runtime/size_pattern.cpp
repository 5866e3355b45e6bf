/// A relation between integers is guessed from a few calls, and checked at every call. A wrong
/// guess costs one more trace, whose history then rules it out.
#include "runtime/size_pattern.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <map>

#include "support/text.hpp"

namespace winesap {
namespace {

/// Lengths from 2 to this share a range. Each octave above it is one.
constexpr std::int64_t kFirstRangeEnd = 16;
/// A wide pattern reaches this many octaves further each way. Its symbols share them out, since
/// tilings are chosen for the top of every range at once.
constexpr std::size_t kWideOctaves = 3;
/// Two calls fit any line, so a line is believed only if it is as in `16 * (n + 1)`.
constexpr std::int64_t kLargestLikelyShift = 32;
/// Larger integers, such as the end of an open slice, are no lengths.
constexpr std::int64_t kLargestSymbol = std::int64_t{1} << 40;

bool is_plausible(std::int64_t value) {
  return -kLargestSymbol <= value && value <= kLargestSymbol;
}

// Lengths of 0 and 1 make other graphs: one is empty, and the other broadcasts.
bool may_vary(const Integers& column) {
  return std::ranges::all_of(column, is_plausible) && std::abs(column[0]) > 1 &&
         std::ranges::count(column, column[0]) < std::ssize(column);
}

/// The values of one integer in each call.
Integers column_of(std::size_t position, const std::vector<Integers>& calls) {
  Integers column;
  for (const Integers& call : calls) column.push_back(call[position]);
  return column;
}

}  // namespace

template <class SymbolValue>
std::int64_t SizePattern::Guess::evaluate(const SymbolValue& value_of) const {
  auto product = static_cast<std::uint64_t>(slope);  // It wraps for values that are refused anyway.
  if (first >= 0) product *= static_cast<std::uint64_t>(value_of(first));
  if (second >= 0) product *= static_cast<std::uint64_t>(value_of(second));
  return static_cast<std::int64_t>(product + static_cast<std::uint64_t>(offset));
}

SizePattern::Source::Source(std::size_t place, std::int64_t integer)
    : position(place), sign(integer < 0 ? -1 : 1) {
  const auto top = std::bit_ceil(static_cast<std::uint64_t>(sign * integer));
  highest = std::max(static_cast<std::int64_t>(top), kFirstRangeEnd);
  lowest = highest == kFirstRangeEnd ? 2 : highest / 2 + 1;
}

std::int64_t SizePattern::Source::value(const Integers& integers) const {
  return is_plausible(integers[position]) ? sign * integers[position] : 0;
}

SizePattern::SizePattern(std::vector<Integers> calls, std::size_t length_count, bool is_wide)
    : calls_(std::move(calls)) {
  const Integers& integers = calls_[0];
  std::vector<std::size_t> varying;
  for (std::size_t position = 0; position < integers.size(); ++position) {
    guesses_.push_back({.offset = integers[position]});
    if (may_vary(column_of(position, calls_))) varying.push_back(position);
  }
  // Small ones come first, so that large ones can be their multiples.
  std::ranges::stable_sort(varying, {}, [&](std::size_t position) {
    return std::pair(position >= length_count, std::abs(integers[position]));
  });

  std::map<Integers, Guess> known;
  for (const std::size_t position : varying) {
    const Integers column = column_of(position, calls_);
    if (!known.contains(column)) {
      std::optional<Guess> guess = fit(column);
      if (!guess) {
        const auto number = static_cast<int>(sources_.size());
        guess = {.slope = sources_.emplace_back(position, column[0]).sign, .first = number};
      }
      known[column] = *guess;
    }
    guesses_[position] = known[column];
  }
  if (is_wide && !is_fixed()) widen();
}

void SizePattern::widen() {
  const std::size_t octaves = kWideOctaves / sources_.size();
  is_wide_ = octaves > 0;
  for (Source& source : sources_) {
    source.lowest = std::max<std::int64_t>(((source.lowest - 1) >> octaves) + 1, 2);
    source.highest <<= octaves;
  }
}

std::optional<SizePattern::Guess> SizePattern::fit(const Integers& column) const {
  const auto symbols_in = [&](const Integers& call) {
    return [&](int symbol) { return sources_[symbol].value(call); };
  };
  const auto holds = [&](const Guess& guess) {
    return std::ranges::equal(
        calls_, column, {}, [&](const Integers& call) { return guess.evaluate(symbols_in(call)); });
  };
  const auto now = symbols_in(calls_[0]);
  const auto count = static_cast<int>(sources_.size());
  for (int first = 0; first < count; ++first) {
    for (int second = -1; second <= first; ++second) {
      const Guess multiple{column[0] / now(first) / (second < 0 ? 1 : now(second)), 0, first,
                           second};
      if (holds(multiple)) return multiple;
    }
  }
  for (int first = 0; first < count; ++first) {
    std::map<std::int64_t, std::int64_t> points;
    for (std::size_t row = 0; row < column.size(); ++row)
      points[sources_[first].value(calls_[row])] = column[row];
    const auto [low, high] = std::pair(*points.begin(), *points.rbegin());
    Guess line{.slope = (high.second - low.second) / (high.first - low.first), .first = first};
    line.offset = column[0] - line.evaluate(now);
    const bool is_likely = line.slope > 0 && line.offset % line.slope == 0 &&
                           std::abs(line.offset / line.slope) <= kLargestLikelyShift;
    if ((is_likely || points.size() > 2) && holds(line)) return line;
  }
  return std::nullopt;
}

bool SizePattern::fits(const Integers& integers, std::string* objection) const {
  if (is_fixed() && objection == nullptr) return integers == calls_[0];
  for (const Source& source : sources_) {
    const std::int64_t value = source.value(integers);
    if (source.lowest <= value && value <= source.highest) continue;
    if (objection != nullptr) {
      *objection = text("a size is {}, where its trace has {}..{}", integers[source.position],
                        source.sign * source.lowest, source.sign * source.highest);
    }
    return false;
  }
  const auto value_of = [&](int symbol) { return sources_[symbol].value(integers); };
  for (std::size_t position = 0; position < integers.size(); ++position) {
    const std::int64_t expected = guesses_[position].evaluate(value_of);
    if (expected == integers[position]) continue;
    if (objection != nullptr) {
      *objection = text("a size is {}, where its trace has {}", integers[position], expected);
    }
    return false;
  }
  return true;
}

TracedSizes::TracedSizes(std::shared_ptr<const SizePattern> pattern, const Integers& integers)
    : pattern_(std::move(pattern)), symbols_(pattern_->is_fixed() ? nullptr : Symbols::make()) {
  const Symbols::Scope scope(symbols_.get());
  Shape symbols;
  for (const SizePattern::Source& source : pattern_->sources_)
    symbols.push_back(symbols_->add(source.value(integers), source.lowest, source.highest));
  const auto factor = [&](int number) { return number < 0 ? Size(1) : symbols[number]; };
  for (const SizePattern::Guess& guess : pattern_->guesses_) {
    sizes_.push_back(guess.slope * factor(guess.first) * factor(guess.second) + guess.offset);
  }
}

bool TracedSizes::bind(const Integers& integers, std::string* objection) {
  if (!symbols_) return true;
  values_.clear();
  for (const SizePattern::Source& source : pattern_->sources_)
    values_.push_back(source.value(integers));
  return symbols_->bind(values_, objection);
}

}  // namespace winesap
