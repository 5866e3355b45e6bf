/// Threads that share out numbered items of work, with a hand-off of well under a microsecond.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "cpu/scratch.hpp"

namespace winesap::cpu {

struct ItemRange;

/// One thread's part in a call of `ThreadPool::share`.
class Worker {
 public:
  Worker(ItemRange* ranges, int range_count, int own_range, Scratch& scratch)
      : ranges_(ranges), range_count_(range_count), range_(own_range), scratch_(scratch) {}

  /// Claims an item. A thread first takes its own stretch of the items in order, so that it meets
  /// the same data in each step, and then helps the others with theirs.
  std::optional<std::int64_t> next();
  /// Empty at the start of each call of `share`.
  Scratch& scratch() { return scratch_; }

 private:
  ItemRange* ranges_;
  int range_count_;
  int range_;
  int ranges_emptied_ = 0;
  Scratch& scratch_;
};

/// Threads start on first use, and again in the child of a fork. Idle ones spin briefly and then
/// sleep. One caller at a time.
class ThreadPool {
 public:
  /// The count includes the calling thread.
  explicit ThreadPool(int thread_count);
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  int thread_count() const { return thread_count_; }

  /// Calls `body(Worker&)` on up to `thread_limit` threads, this one among them. Each call must
  /// claim items until none is left. Returns when all are done, and rethrows the first exception.
  template <class Body>
  void share(std::int64_t item_count, int thread_limit, const Body& body) {
    const auto call = [](const void* erased, Worker& worker) {
      (*static_cast<const Body*>(erased))(worker);
    };
    share_erased(item_count, thread_limit, call, &body);
  }

  /// Whether the user may stop the calls of `share` that follow, and leave their work half done.
  void set_interruptible(bool interruptible) { interruptible_ = interruptible; }
  /// For a body of `share` to call now and then, on any thread. Throws if the user asks to stop.
  void check_for_stop() const;

 private:
  using Call = void (*)(const void*, Worker&);
  class Team;

  void share_erased(std::int64_t item_count, int thread_limit, Call call, const void* body);
  void abandon_team_after_fork();

  int thread_count_;
  bool interruptible_ = false;
  Scratch own_scratch_;
  std::unique_ptr<Team> team_;
};

/// Has one thread check for a stop once in so many small steps of its work.
class StopPoll {
 public:
  StopPoll(const ThreadPool& pool, int period) : pool_(pool), period_(period), left_(period) {}

  void step() {
    if (--left_ > 0) return;
    left_ = period_;
    pool_.check_for_stop();
  }

 private:
  const ThreadPool& pool_;
  int period_;
  int left_;
};

/// WINESAP_THREADS, or else the fast cores that this process may use.
/// Throws UsageError if the variable is not a whole number from 1 to 1024.
int default_thread_count();

}  // namespace winesap::cpu
