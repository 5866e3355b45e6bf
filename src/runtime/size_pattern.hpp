/// Which of a call's integers are symbols, and how the others follow from those.
#pragma once

#include "graph/symbols.hpp"

namespace winesap {

using Integers = std::vector<std::int64_t>;

/// A set of calls: the relations between their integers, and a range for each symbol.
class SizePattern {
 public:
  /// For the first of `calls`. Integers that differ in the others become symbols, with one for
  /// those that changed together. The first `length_count` are lengths of arguments, which are
  /// preferred. A symbol covers an octave, or several if the pattern `is_wide`.
  SizePattern(std::vector<Integers> calls, std::size_t length_count, bool is_wide = false);

  bool operator==(const SizePattern& other) const {
    return is_wide_ == other.is_wide_ && calls_ == other.calls_;
  }

  const std::vector<Integers>& calls() const { return calls_; }
  bool is_fixed() const { return sources_.empty(); }
  bool is_wide() const { return is_wide_; }
  bool fits(const Integers& integers, std::string* objection = nullptr) const;

 private:
  friend class TracedSizes;

  /// `slope * first * second + offset`, of two symbols. An absent one counts as 1.
  struct Guess {
    std::int64_t slope = 0;
    std::int64_t offset = 0;
    int first = -1;
    int second = -1;

    template <class SymbolValue>
    std::int64_t evaluate(const SymbolValue& value_of) const;
  };

  /// A symbol is the magnitude of one integer.
  struct Source {
    Source(std::size_t place, std::int64_t integer);
    std::int64_t value(const Integers& integers) const;

    std::size_t position;
    std::int64_t sign;
    std::int64_t lowest;
    std::int64_t highest;
  };

  std::optional<Guess> fit(const Integers& column) const;
  void widen();

  std::vector<Integers> calls_;
  std::vector<Source> sources_;
  std::vector<Guess> guesses_;
  bool is_wide_ = false;
};

/// A pattern's integers as the sizes of one trace, which adds its guards to them.
class TracedSizes {
 public:
  TracedSizes() = default;
  /// The integers must fit the pattern, here and in `bind`.
  TracedSizes(std::shared_ptr<const SizePattern> pattern, const Integers& integers);

  const SizePattern* pattern() const { return pattern_.get(); }
  /// Has `equal` stand in for the pattern.
  void adopt(std::shared_ptr<const SizePattern> equal) { pattern_ = std::move(equal); }
  /// Null if every integer is fixed.
  const std::shared_ptr<Symbols>& symbols() const { return symbols_; }
  /// One for each integer.
  const Shape& sizes() const { return sizes_; }

  /// Whether the integers pass the guards. If so they are bound.
  bool bind(const Integers& integers, std::string* objection = nullptr);

 private:
  std::shared_ptr<const SizePattern> pattern_;
  std::shared_ptr<Symbols> symbols_;
  Shape sizes_;
  Integers values_;
};

}  // namespace winesap
