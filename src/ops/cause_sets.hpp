/// Sets of the things that can go wrong in a computation.
///
/// In a training step every output depends on every input, so lists would grow with the square of
/// the model. Each set is instead one cause, or the union of two earlier sets.
#pragma once

#include <cstdint>
#include <vector>

namespace winesap {

/// Sorted numbers of causes. Harm `h` of input `i` is `i * kHarmCount + h`, and the checks follow
/// the inputs.
using Causes = std::vector<std::uint32_t>;

/// A place among `CauseSets`.
using CauseSet = std::uint32_t;
constexpr CauseSet kNoCauses = 0;

class CauseSets {
 public:
  CauseSets() = default;
  explicit CauseSets(std::size_t first_check);

  /// The set of one cause that is below `first_check`.
  static CauseSet of_input(std::size_t cause) { return static_cast<CauseSet>(cause + 1); }
  /// The set of the next check alone.
  CauseSet add_check();
  CauseSet unite(CauseSet a, CauseSet b);

  bool has_check(CauseSet set) const { return entries_[set].has_check; }
  /// It takes time in proportion to the unions beneath the set.
  Causes list(CauseSet set, bool with_inputs) const;

  /// Gives each set the bitwise or of `bits_of(cause)` over its causes.
  template <class BitsOf>
  void gather_bits(const BitsOf& bits_of, std::vector<std::uint64_t>& bits) const {
    bits.resize(entries_.size());
    for (std::size_t set = 1; set < entries_.size(); ++set) {
      const Entry& entry = entries_[set];
      bits[set] =
          entry.second == kNoCauses ? bits_of(entry.first) : bits[entry.first] | bits[entry.second];
    }
  }

 private:
  /// Without a second set, `first` is a cause.
  struct Entry {
    std::uint32_t first = 0;
    CauseSet second = kNoCauses;
    bool has_check = false;
  };

  std::vector<Entry> entries_ = std::vector<Entry>(1);
  std::uint32_t cause_count_ = 0;
};

}  // namespace winesap
