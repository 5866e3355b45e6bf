/// What the structure of the graph says about a value and the checks behind it. It decides which
/// writes need a guard, and so never depends on how a check turned out.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace winesap {

/// What a failed check does to a value that depends on it.
enum class Harm : std::uint8_t {
  /// It was computed from the bad data. Every read throws.
  Lost,
  /// It lacks an in-place write. One read throws, and until then no step trains on it.
  SkippedWrite,
  /// It lacks a step, or an assignment to a variable. One read throws.
  SkippedStep,
};
constexpr std::size_t kHarmCount = 3;

class Suspicion {
 public:
  bool may_be_lost() const { return origin_count_ > 0; }
  bool may_lack_write() const { return may_lack_write_; }
  /// Whether a step that uses the value needs a guard.
  bool may_stop_step() const { return may_be_lost() || may_lack_write_; }
  /// Whether this value is known to be lost whenever `other` is.
  bool is_lost_with(const Suspicion& other) const;

  /// Lets the node `serial` stand for all the checks behind it.
  void originate_at(std::uint64_t serial);
  /// Gives the node `serial` the origins of an input too.
  void inherit(const Suspicion& input, std::uint64_t serial);
  void add_skipped_write() { may_lack_write_ = true; }

 private:
  bool has_origin(std::uint64_t serial) const;

  /// A node with more origins than these becomes one itself.
  std::array<std::uint64_t, 6> origins_ = {};
  std::uint8_t origin_count_ = 0;
  bool may_lack_write_ = false;
};

}  // namespace winesap
