/// Memory that will be needed soon, fetched a few cache lines at a time during arithmetic.
///
/// A matmul's tiles leave the memory system idle, and its stores leave the multipliers idle.
/// Fetching for the one during the other hides most of the time that memory takes.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "support/arithmetic.hpp"

namespace winesap::cpu {

class Lookahead {
 public:
  struct Run {
    const std::byte* start;
    std::int64_t size_bytes;
  };
  static constexpr std::int64_t kMostRuns = 512;

  /// `room` is for `kMostRuns` runs.
  explicit Lookahead(Run* room) : runs_(room) {}

  void clear() { run_count_ = total_bytes_ = 0; }
  bool is_empty() const { return run_count_ == 0; }

  /// Runs are fetched in the order in which they are added. Those that find no room are left out.
  void add(const std::byte* start, std::int64_t size_bytes) {
    Run* const last = is_empty() ? nullptr : &runs_[run_count_ - 1];
    if (last != nullptr && last->start + last->size_bytes == start) {
      last->size_bytes += size_bytes;
    } else if (run_count_ < kMostRuns) {
      runs_[run_count_++] = {start, size_bytes};
    } else {
      return;
    }
    total_bytes_ += size_bytes;
  }

  /// Spreads the fetches over this many calls of `advance`.
  void start(std::int64_t advance_count) {
    // A burst ends with its run, so a run may waste part of one.
    const std::int64_t bursts =
        std::max(advance_count - run_count_ / 2, divide_up<std::int64_t>(advance_count, 2));
    burst_bytes_ = std::min(round_up(divide_up(total_bytes_, bursts), kLineBytes), kMostBurstBytes);
    next_run_ = 0;
    left_ = {};
  }

  void advance() {
    if (left_.size_bytes <= 0) {
      if (next_run_ == run_count_) return;
      left_ = runs_[next_run_++];
    }
    const std::int64_t size_bytes = std::min(burst_bytes_, left_.size_bytes);
    for (std::int64_t offset = 0; offset < size_bytes; offset += kLineBytes) {
      __builtin_prefetch(left_.start + offset, 0, kToSecondLevel);
    }
    left_ = {left_.start + size_bytes, left_.size_bytes - size_bytes};
  }

 private:
  static constexpr std::int64_t kLineBytes = 64;
  /// A core can wait for only so many lines at a time.
  static constexpr std::int64_t kMostBurstBytes = 24 * kLineBytes;
  static constexpr int kToSecondLevel = 2;

  Run* runs_;
  std::int64_t run_count_ = 0;
  std::int64_t total_bytes_ = 0;
  std::int64_t burst_bytes_ = 0;
  std::int64_t next_run_ = 0;
  /// What remains of the current run.
  Run left_ = {};
};

}  // namespace winesap::cpu
