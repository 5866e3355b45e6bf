/// Decides which sizes of a call are fixed and which vary, by the calls before it.
///
/// Programs for different patterns may round differently. So the decision never depends on what
/// happens to be compiled, and a run that resumes with a saved history keeps its bits.
#pragma once

#include <map>

#include "runtime/size_pattern.hpp"
#include "winesap/tensor.hpp"

namespace winesap {

class SizeHistory {
 public:
  using Pattern = std::shared_ptr<const SizePattern>;

  /// For calls with that many integers, of which the first `length_count` are lengths of arguments.
  SizeHistory(std::size_t count, std::size_t length_count);

  /// The pattern that serves a call, or null.
  const Pattern& find(const Integers& integers) const;
  /// A pattern for a call that has none, or that needs fixed sizes. It serves nothing until `keep`.
  Pattern propose(const Integers& integers, bool fixes_sizes, bool widens = false) const;
  void keep(const Pattern& pattern);
  /// Notes a call that runs uncompiled, so that the first pattern knows what varies.
  void observe(const Integers& integers);
  /// Notes a call that `sizes` have served. Sizes that settle get a fixed pattern, and those that
  /// use a wide one for long get one for their octave.
  void count_use(const TracedSizes& sizes, const Integers& integers);

  /// The first call that was noted, and the last few that needed a pattern.
  const std::vector<Integers>& calls() const { return calls_; }

  /// Has seen no call.
  SizeHistory blank() const { return {count_, length_count_}; }
  bool is_like(const SizeHistory& other) const { return count_ == other.count_; }

  using ByName = std::map<std::string, SizeHistory>;
  /// JSON, as bytes on the CPU.
  static Tensor save(const ByName& histories);
  /// Throws UsageError if `stored` is not from `save`.
  static ByName load(const Tensor& stored);

 private:
  struct Json;

  std::size_t count_;
  std::size_t length_count_;
  std::vector<Integers> calls_;
  /// Fixed ones come first and wide ones last, by their speed. Within each kind, the oldest does.
  std::vector<Pattern> patterns_;
  /// How many calls in a row have had the integers of the last one, if symbols served them.
  Integers last_integers_;
  std::uint64_t repeats_ = 0;
  std::uint64_t wide_uses_ = 0;
  std::map<Integers, std::uint64_t> pinned_uses_;
};

}  // namespace winesap
