#include "ranks/courier.hpp"

#include <algorithm>
#include <atomic>
#include <charconv>
#include <cmath>
#include <condition_variable>
#include <cstdlib>
#include <deque>
#include <optional>
#include <thread>
#include <utility>

#include "platform/forks.hpp"
#include "platform/stop_signals.hpp"
#include "ranks/launcher.hpp"
#include "ranks/open_mpi.hpp"
#include "ranks/point_to_point.hpp"
#include "support/environment.hpp"
#include "support/hash.hpp"
#include "support/interruption.hpp"
#include "support/stopwatch.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"

namespace winesap::ranks {
namespace {

constexpr std::uint64_t kFarewell = 0;

/// Threads that are in `Delivery::wait`. Their processor time is free for moving data.
std::atomic<int> waiting_threads = 0;

double read_timeout_seconds() {
  const std::string setting = environment_variable("WINESAP_RANK_TIMEOUT").value_or("600");
  const char* const end = setting.data() + setting.size();
  int seconds = 0;
  if (std::from_chars(setting.data(), end, seconds).ptr == end && seconds > 0) return seconds;
  throw UsageError(
      text("WINESAP_RANK_TIMEOUT is '{}'; set it to a whole number of seconds", setting));
}

std::uint64_t signature_of(const Transfer& transfer) {
  std::uint64_t hash = transfer.label;
  for (const std::uint64_t field :
       {static_cast<std::uint64_t>(transfer.collective), static_cast<std::uint64_t>(transfer.dtype),
        static_cast<std::uint64_t>(transfer.root), std::uint64_t{transfer.bytes.size()}}) {
    hash = mix_hash(hash, field);
  }
  return hash == kFarewell ? 1 : hash;
}

/// Between two polls of a transfer of this age. MPI's own wait would spin, and take a core from the
/// backward pass.
std::chrono::microseconds polling_pause(double age_seconds) {
  constexpr double kEagerSeconds = 0.02;
  if (waiting_threads > 0 && age_seconds < kEagerSeconds) return std::chrono::microseconds(0);
  return std::chrono::microseconds(age_seconds < 1 ? 200 : 5000);
}

void pause_polling(std::chrono::microseconds pause) {
  pause.count() == 0 ? std::this_thread::yield() : std::this_thread::sleep_for(pause);
}

void leave_before_finalize();

class Courier {
 public:
  Courier() {
    std::promise<void> joined;
    std::future<void> outcome = joined.get_future();
    thread_ = std::thread(&Courier::work, this, std::move(joined));
    try {
      outcome.get();
    } catch (...) {
      thread_.join();
      throw;
    }
  }

  Delivery add(Transfer transfer, double timeout_seconds) {
    return enqueue(errands_, std::move(transfer), timeout_seconds);
  }

  Delivery add(std::shared_ptr<PeerTransfer> transfer, double timeout_seconds) {
    return enqueue(posted_, std::move(transfer), timeout_seconds);
  }

  /// Waits for the other ranks to end too, unless a transfer was given up.
  /// `is_finalizing` says that the host program is ending MPI itself. Only the first call counts.
  void end(bool is_finalizing) {
    if (fork_depth_ != fork_depth()) return;
    {
      const std::scoped_lock lock(mutex_);
      if (std::exchange(ending_, true)) return;
      is_finalizing_ = is_finalizing;
      abandoned_ = !errands_.empty();
    }
    woken_.notify_one();
    thread_.join();
  }

 private:
  struct Errand {
    Transfer transfer;
    double timeout_seconds = 0;
    std::promise<void> done = {};
  };

  template <class Queue, class Item>
  Delivery enqueue(Queue& queue, Item transfer, double timeout_seconds) {
    if (fork_depth_ != fork_depth())
      throw UsageError("a forked child is not a rank; exchange tensors in its parent");
    const std::scoped_lock lock(mutex_);
    if (ending_)
      throw UsageError("this program has ended MPI; call MPI_Finalize after its work with Winesap");
    queue.push_back({std::move(transfer), std::max(timeout_seconds, timeout_seconds_)});
    woken_.notify_one();
    return Delivery(queue.back().done.get_future());
  }

  void work(std::promise<void> joined) {
    try {
      point_to_point_.emplace(mpi_.emplace(leave_before_finalize));
    } catch (...) {
      joined.set_exception(std::current_exception());
      return;
    }
    joined.set_value();
    while (Errand* errand = next_errand()) carry_out(*errand);
    try {
      point_to_point_->announce_end();
      if (!failure_) compare_signatures(kFarewell, HUGE_VAL);
      if (!stuck_transfer_ && !is_finalizing_) mpi_->leave();
    } catch (const Error& error) {
      log_line(LogLevel::Warning, error.what());
    }
  }

  /// Null at the end.
  Errand* next_errand() {
    const auto has_news = [this] { return ending_ || !errands_.empty() || !posted_.empty(); };
    for (;; std::this_thread::yield()) {
      const std::optional<double> age_seconds = poll_peers();
      std::unique_lock lock(mutex_);
      if (!age_seconds) {
        woken_.wait(lock, has_news);
      } else if (const auto pause = polling_pause(*age_seconds); pause.count() > 0) {
        woken_.wait_for(lock, pause, has_news);
      }
      if (!errands_.empty()) return &errands_.front();
      if (ending_) return nullptr;
    }
  }

  /// As `PointToPoint::poll`.
  std::optional<double> poll_peers() {
    std::vector<PointToPoint::Posted> fresh;
    {
      const std::scoped_lock lock(mutex_);
      fresh.swap(posted_);
    }
    for (PointToPoint::Posted& posted : fresh) point_to_point_->start(std::move(posted));
    return point_to_point_->poll();
  }

  void carry_out(Errand& errand) {
    if (!failure_) {
      try {
        stuck_transfer_ = errand.transfer;
        failure_ = exchange(errand.transfer, errand.timeout_seconds);
        stuck_transfer_.reset();
      } catch (const std::exception& error) {
        failure_ = error.what();
      }
    }
    std::promise<void> done = std::move(errand.done);
    {
      const std::scoped_lock lock(mutex_);
      errands_.pop_front();
    }
    failure_ ? done.set_exception(std::make_exception_ptr(RankError(*failure_))) : done.set_value();
  }

  /// Gives the reason if the ranks do not all want this transfer.
  std::optional<std::string> exchange(const Transfer& transfer, double timeout_seconds) {
    // MPI counts in an int, and needs room for a second copy of what it sums.
    constexpr std::size_t kPartBytes = std::size_t{64} << 20U;
    if (auto refusal = compare_signatures(signature_of(transfer), timeout_seconds)) return refusal;
    for (std::size_t done = 0; done < transfer.bytes.size(); done += kPartBytes) {
      const std::size_t part_bytes = std::min(kPartBytes, transfer.bytes.size() - done);
      await(mpi_->start(transfer, transfer.bytes.subspan(done, part_bytes)), timeout_seconds);
    }
    return std::nullopt;
  }

  std::optional<std::string> compare_signatures(std::uint64_t own, double timeout_seconds) {
    own_signature_ = own;
    await(mpi_->start_gather(own_signature_, signatures_), timeout_seconds);
    if (const auto ended = std::ranges::find(signatures_, kFarewell); ended != signatures_.end()) {
      return text("rank {} has ended while rank {} still needs it; its own message says why",
                  ended - signatures_.begin(), job_place().rank);
    }
    const auto other = std::ranges::find_if(signatures_, [&](auto one) { return one != own; });
    if (other == signatures_.end()) return std::nullopt;
    return text(
        "ranks {} and {} are exchanging different things; every rank must make the same calls in "
        "the same order, on tensors of the same shapes",
        job_place().rank, other - signatures_.begin());
  }

  void await(OpenMpi::Request request, double timeout_seconds) {
    const Stopwatch stopwatch;
    while (!mpi_->is_done(request)) {
      const double seconds = stopwatch.seconds();
      if (abandoned_) throw RankError("this rank ended in the middle of a transfer");
      if (seconds > timeout_seconds) {
        throw RankError(
            text("a rank has given no answer for {:.0f} s; check its machine and the link to it, "
                 "or raise WINESAP_RANK_TIMEOUT",
                 timeout_seconds));
      }
      pause_polling(polling_pause(std::min(seconds, poll_peers().value_or(seconds))));
    }
  }

  const double timeout_seconds_ = read_timeout_seconds();
  const int fork_depth_ = fork_depth();

  std::mutex mutex_;
  std::condition_variable woken_;
  /// The first stays here while it is carried out.
  std::deque<Errand> errands_;
  std::vector<PointToPoint::Posted> posted_;
  bool ending_ = false;
  bool is_finalizing_ = false;
  std::atomic<bool> abandoned_ = false;

  /// These are the thread's own.
  std::optional<OpenMpi> mpi_;
  std::optional<PointToPoint> point_to_point_;
  std::uint64_t own_signature_ = 0;
  std::vector<std::uint64_t> signatures_ = std::vector<std::uint64_t>(job_place().size);
  /// After a failure the ranks are out of step, so every later transfer fails alike.
  std::optional<std::string> failure_;
  /// One that MPI has not finished, and whose memory it may still write.
  std::optional<Transfer> stuck_transfer_;
  std::thread thread_;
};

Courier& courier() {
  static Courier* const instance = [] {
    auto* made = new Courier;  // MPI may hold on to its memory until the process ends.
    std::atexit([] { courier().end(false); });
    return made;
  }();
  return *instance;
}

void leave_before_finalize() { courier().end(true); }

struct WaitingScope {
  WaitingScope() { ++waiting_threads; }
  ~WaitingScope() { --waiting_threads; }
  WaitingScope(const WaitingScope&) = delete;
  WaitingScope& operator=(const WaitingScope&) = delete;
};

/// When a rank dies, mpirun sends the others SIGTERM, and SIGKILL a second later.
void explain_ending_job() {
  static std::atomic_flag explained;
  if (explained.test_and_set()) return;
  log_line(LogLevel::Warning,
           text("rank {} is being stopped while it waits for another, which may have died; a "
                "resumed run goes on from the last checkpoint, with any number of ranks",
                job_place().rank));
}

}  // namespace

void Delivery::wait() {
  constexpr int kLongWaitTurns = 4;
  const WaitingScope waiting;
  for (int turn = 1; done_.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready;
       ++turn) {
    check_for_interruption();
    if (turn >= kLongWaitTurns && StopSignals::received()) explain_ending_job();
  }
  done_.get();
}

bool Delivery::is_done() const {
  return !done_.valid() || done_.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

void join_job() { courier(); }

Delivery send(Transfer transfer) { return send(std::move(transfer), 0); }

Delivery send(Transfer transfer, double timeout_seconds) {
  return courier().add(std::move(transfer), timeout_seconds);
}

Delivery post(std::shared_ptr<PeerTransfer> transfer, double timeout_seconds) {
  return courier().add(std::move(transfer), timeout_seconds);
}

}  // namespace winesap::ranks
