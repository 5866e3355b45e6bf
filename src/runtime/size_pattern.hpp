/// Which of a call's integers are symbols, and how the others follow from those.
#pragma once

#include "graph/symbols.hpp"

namespace winesap {

using Integers = std::vector<std::int64_t>;

/// The integers of the first call that was traced, and of the last few.
class SizeHistory {
 public:
  void add(const Integers& integers);
  const std::vector<Integers>& calls() const { return calls_; }

 private:
  std::vector<Integers> calls_;
};

class SizePattern {
 public:
  SizePattern() = default;
  /// Integers that differ from `history` become symbols, with one for those that changed together.
  /// The first `length_count` are lengths of arguments, which are preferred as symbols.
  SizePattern(const Integers& integers, std::size_t length_count, const SizeHistory& history);

  /// Null if every integer is fixed.
  const std::shared_ptr<Symbols>& symbols() const { return symbols_; }
  /// One for each integer.
  const Shape& sizes() const { return sizes_; }

  /// Whether the integers follow the pattern, within its bounds and guards. If so they are bound.
  bool bind(const Integers& integers, std::string* objection = nullptr);

 private:
  /// `slope * first * second + offset`, of two symbols. An absent one counts as 1.
  struct Guess {
    std::int64_t slope = 0;
    std::int64_t offset = 0;
    int first = -1;
    int second = -1;

    std::int64_t evaluate(const Integers& symbol_values) const;
  };

  /// A symbol is the magnitude of one integer.
  struct Source {
    std::size_t position = 0;
    std::int64_t sign = 1;
  };

  std::optional<Guess> fit(const Integers& column, const std::vector<Integers>& symbol_rows) const;
  void make_sizes(const Integers& values);

  std::vector<Source> sources_;
  std::vector<Guess> guesses_;
  std::shared_ptr<Symbols> symbols_;
  Shape sizes_;
  Integers values_;
};

}  // namespace winesap
