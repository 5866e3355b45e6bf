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

constexpr std::size_t kRememberedCalls = 8;
/// Lengths from 2 to this share a range. Each octave above it is one.
constexpr std::int64_t kFirstRangeEnd = 16;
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

/// The values of one integer: the present one, and then the earlier ones.
Integers column_of(std::size_t position, const Integers& integers, const SizeHistory& history) {
  Integers column{integers[position]};
  for (const Integers& call : history.calls()) column.push_back(call[position]);
  return column;
}

}  // namespace

void SizeHistory::add(const Integers& integers) {
  if (std::ranges::find(calls_, integers) != calls_.end()) return;
  if (calls_.size() == kRememberedCalls) calls_.erase(calls_.begin() + 1);
  calls_.push_back(integers);
}

std::int64_t SizePattern::Guess::evaluate(const Integers& symbol_values) const {
  auto product = static_cast<std::uint64_t>(slope);  // It wraps for values that are refused anyway.
  if (first >= 0) product *= static_cast<std::uint64_t>(symbol_values[first]);
  if (second >= 0) product *= static_cast<std::uint64_t>(symbol_values[second]);
  return static_cast<std::int64_t>(product + static_cast<std::uint64_t>(offset));
}

SizePattern::SizePattern(const Integers& integers, std::size_t length_count,
                         const SizeHistory& history) {
  std::vector<std::size_t> varying;
  for (std::size_t position = 0; position < integers.size(); ++position) {
    guesses_.push_back({.offset = integers[position]});
    if (may_vary(column_of(position, integers, history))) varying.push_back(position);
  }
  // Small ones come first, so that large ones can be their multiples.
  std::ranges::stable_sort(varying, {}, [&](std::size_t position) {
    return std::pair(position >= length_count, std::abs(integers[position]));
  });

  std::vector<Integers> symbol_rows(history.calls().size() + 1);
  std::map<Integers, Guess> known;
  for (const std::size_t position : varying) {
    const Integers column = column_of(position, integers, history);
    if (!known.contains(column)) {
      std::optional<Guess> guess = fit(column, symbol_rows);
      if (!guess) {
        const std::int64_t sign = column[0] < 0 ? -1 : 1;
        guess = {.slope = sign, .first = static_cast<int>(sources_.size())};
        sources_.push_back({position, sign});
        for (std::size_t row = 0; row < column.size(); ++row) {
          symbol_rows[row].push_back(sign * column[row]);
        }
      }
      known[column] = *guess;
    }
    guesses_[position] = known[column];
  }
  make_sizes(symbol_rows[0]);
}

std::optional<SizePattern::Guess> SizePattern::fit(const Integers& column,
                                                   const std::vector<Integers>& symbol_rows) const {
  const auto fits = [&](const Guess& guess) {
    return std::ranges::equal(symbol_rows, column, {},
                              [&](const Integers& row) { return guess.evaluate(row); });
  };
  const Integers& now = symbol_rows[0];
  const auto count = static_cast<int>(now.size());
  for (int first = 0; first < count; ++first) {
    for (int second = -1; second <= first; ++second) {
      const Guess multiple{column[0] / now[first] / (second < 0 ? 1 : now[second]), 0, first,
                           second};
      if (fits(multiple)) return multiple;
    }
  }
  for (int first = 0; first < count; ++first) {
    std::map<std::int64_t, std::int64_t> points;
    for (std::size_t row = 0; row < column.size(); ++row)
      points[symbol_rows[row][first]] = column[row];
    const auto [low, high] = std::pair(*points.begin(), *points.rbegin());
    Guess line{.slope = (high.second - low.second) / (high.first - low.first), .first = first};
    line.offset = column[0] - line.evaluate(now);
    const bool is_likely = line.slope > 0 && line.offset % line.slope == 0 &&
                           std::abs(line.offset / line.slope) <= kLargestLikelyShift;
    if ((is_likely || points.size() > 2) && fits(line)) return line;
  }
  return std::nullopt;
}

void SizePattern::make_sizes(const Integers& values) {
  if (!values.empty()) symbols_ = Symbols::make();
  const Symbols::Scope scope(symbols_.get());
  Shape symbols;
  for (const std::int64_t value : values) {
    const auto top = static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(value)));
    symbols.push_back(top <= kFirstRangeEnd ? symbols_->add(value, 2, kFirstRangeEnd)
                                            : symbols_->add(value, top / 2 + 1, top));
  }
  const auto factor = [&](int number) { return number < 0 ? Size(1) : symbols[number]; };
  for (const Guess& guess : guesses_) {
    sizes_.push_back(guess.slope * factor(guess.first) * factor(guess.second) + guess.offset);
  }
}

bool SizePattern::bind(const Integers& integers, std::string* objection) {
  values_.clear();
  for (const auto [position, sign] : sources_) {
    values_.push_back(is_plausible(integers[position]) ? sign * integers[position] : 0);
  }
  for (std::size_t position = 0; position < integers.size(); ++position) {
    const std::int64_t expected = guesses_[position].evaluate(values_);
    if (expected == integers[position]) continue;
    if (objection != nullptr) {
      *objection = text("a size is {}, where its trace has {}", integers[position], expected);
    }
    return false;
  }
  return !symbols_ || symbols_->bind(values_, objection);
}

}  // namespace winesap
