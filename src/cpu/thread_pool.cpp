#include "cpu/thread_pool.hpp"

#include <hwy/cache_control.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "platform/forks.hpp"
#include "platform/processor.hpp"
#include "ranks/launcher.hpp"
#include "support/environment.hpp"
#include "support/interruption.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"

namespace winesap::cpu {
namespace {

/// Apple's cache line, and the pair of lines that Intel fetches together.
constexpr std::size_t kLineBytes = 128;
/// Long enough to bridge the gap between two steps of a training loop.
constexpr std::chrono::microseconds kSpinTime(200);
constexpr int kMostThreads = 1024;

thread_local bool is_pool_helper = false;

/// Returns whether `condition` came true within the spin time.
template <class Condition>
bool spin_until(const Condition& condition) {
  std::optional<std::chrono::steady_clock::time_point> deadline;
  while (true) {
    for (int attempt = 0; attempt < 256; ++attempt) {
      if (condition()) return true;
      hwy::Pause();
    }
    const auto now = std::chrono::steady_clock::now();
    if (!deadline) deadline = now + kSpinTime;
    if (now > *deadline) return false;
    // With more threads than free cores, the thread that we wait for may need this core.
    std::this_thread::yield();
  }
}

}  // namespace

struct alignas(kLineBytes) ItemRange {
  std::atomic<std::int64_t> next = 0;
  std::int64_t end = 0;
};

std::optional<std::int64_t> Worker::next() {
  for (; ranges_emptied_ < range_count_; ++ranges_emptied_) {
    ItemRange& range = ranges_[range_];
    const std::int64_t item = range.next.fetch_add(1, std::memory_order_relaxed);
    if (item < range.end) return item;
    range_ = (range_ + 1) % range_count_;
  }
  return std::nullopt;
}

/// The helper threads. They join a round through a gate, which the caller shuts once it finds no
/// item left. So the caller never waits for a helper that is asleep or has lost its core.
class ThreadPool::Team {
 public:
  explicit Team(int thread_count) : ranges_(static_cast<std::size_t>(thread_count)) {
    try {
      for (int id = 1; id < thread_count; ++id) helpers_.emplace_back([this, id] { serve(id); });
    } catch (const std::system_error& error) {
      log_line(LogLevel::Warning, text("only {} of {} threads could start: {}", helpers_.size() + 1,
                                       thread_count, error.what()));
    }
  }

  ~Team() {
    stopping_ = true;
    open_gate();
    for (std::thread& helper : helpers_) helper.join();
  }

  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;

  bool lost_in_fork() const { return fork_depth_ != fork_depth(); }

  bool has_failed() const { return has_failed_.load(std::memory_order_relaxed); }

  void share(std::int64_t item_count, int threads, Call call, const void* body, Scratch& scratch,
             bool interruptible) {
    for (int id = 0; id < threads; ++id) {
      ItemRange& range = ranges_[static_cast<std::size_t>(id)];
      range.next.store(item_count * id / threads, std::memory_order_relaxed);
      range.end = item_count * (id + 1) / threads;
    }
    round_threads_ = threads;
    call_ = call;
    body_ = body;
    open_gate();
    work(0, scratch);
    gate_ &= ~kOpen;
    while (!spin_until([this] { return (gate_ & kInside) == 0; })) {
      if (interruptible && !has_failed()) note_failure_of(check_for_interruption);
    }
    if (!failure_) return;
    has_failed_ = false;
    std::rethrow_exception(std::exchange(failure_, nullptr));
  }

 private:
  /// The gate holds the round's number, whether it is open, and how many helpers are inside.
  static constexpr std::uint64_t kInside = 0xFFFF;
  static constexpr std::uint64_t kOpen = 0x10000;
  static constexpr unsigned kRoundShift = 17;

  void open_gate() {
    gate_ = (++round_ << kRoundShift) | kOpen;
    if (sleepers_ == 0) return;
    const std::lock_guard lock(mutex_);
    wake_.notify_all();
  }

  template <class Action>
  void note_failure_of(const Action& action) {
    try {
      action();
    } catch (...) {
      const std::lock_guard lock(mutex_);
      if (!failure_) failure_ = std::current_exception();
      has_failed_ = true;
    }
  }

  void work(int id, Scratch& scratch) {
    note_failure_of([&] {
      scratch.clear();
      Worker worker(ranges_.data(), round_threads_, id, scratch);
      call_(body_, worker);
    });
  }

  void wait_for_round_after(std::uint64_t round) {
    const auto started = [&] { return (gate_ >> kRoundShift) != round; };
    if (spin_until(started)) return;
    std::unique_lock lock(mutex_);
    ++sleepers_;
    wake_.wait(lock, started);
    --sleepers_;
  }

  void serve(int id) {
    prefer_fast_cores();
    is_pool_helper = true;
    Scratch scratch;
    for (std::uint64_t round = 0;;) {
      wait_for_round_after(round);
      std::uint64_t gate = gate_;
      while ((gate & kOpen) != 0 && !gate_.compare_exchange_weak(gate, gate + 1)) {
      }
      if (stopping_) return;
      round = gate >> kRoundShift;
      if ((gate & kOpen) == 0) continue;
      if (id < round_threads_) work(id, scratch);
      --gate_;
    }
  }

  alignas(kLineBytes) std::atomic<std::uint64_t> gate_ = 0;
  std::uint64_t round_ = 0;
  Call call_ = nullptr;
  const void* body_ = nullptr;
  int round_threads_ = 0;
  int fork_depth_ = fork_depth();
  std::atomic<int> sleepers_ = 0;
  std::atomic<bool> stopping_ = false;
  std::atomic<bool> has_failed_ = false;
  std::vector<ItemRange> ranges_;
  std::exception_ptr failure_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::vector<std::thread> helpers_;
};

ThreadPool::ThreadPool(int thread_count) : thread_count_(thread_count) {}

ThreadPool::~ThreadPool() { abandon_team_after_fork(); }

void ThreadPool::abandon_team_after_fork() {
  // The child has none of the threads, and the mutex may be held: the team cannot be destroyed.
  if (team_ && team_->lost_in_fork()) {
    [[maybe_unused]] const Team* const abandoned = team_.release();
  }
}

void ThreadPool::share_erased(std::int64_t item_count, int thread_limit, Call call,
                              const void* body) {
  const auto threads =
      static_cast<int>(std::min<std::int64_t>(item_count, std::min(thread_limit, thread_count_)));
  if (threads <= 1) {
    ItemRange range{.next = 0, .end = item_count};
    own_scratch_.clear();
    Worker worker(&range, 1, 0, own_scratch_);
    call(body, worker);
    return;
  }
  abandon_team_after_fork();
  if (!team_) team_ = std::make_unique<Team>(thread_count_);
  team_->share(item_count, threads, call, body, own_scratch_, interruptible_);
}

// A helper's exception is dropped, as the one that it follows came first.
void ThreadPool::check_for_stop() const {
  if (!interruptible_) return;
  if (!is_pool_helper) {
    check_for_interruption();
  } else if (team_->has_failed()) {
    throw InternalError("work was given up on another thread");
  }
}

int default_thread_count() {
  const std::optional<std::string> setting = environment_variable("WINESAP_THREADS");
  if (!setting) {
    // The ranks on one machine share its cores.
    const int share =
        (processor().fast_cores + processor().efficiency_cores) / job_place().local_size;
    const int cores = job_place().local_size > 1 ? std::max(share, 1) : kMostThreads;
    return std::min({processor().usable_cores, cores, kMostThreads});
  }
  int count = 0;
  const char* const end = setting->data() + setting->size();
  if (std::from_chars(setting->data(), end, count).ptr != end || count < 1 ||
      count > kMostThreads) {
    throw UsageError(
        text("WINESAP_THREADS is '{}'; set it to a whole number from 1 to {}, or unset it",
             *setting, kMostThreads));
  }
  return count;
}

}  // namespace winesap::cpu
