#include "platform/exit_gate.hpp"

#include <pthread.h>
#include <unistd.h>
#ifndef __APPLE__
#include <sys/syscall.h>
#endif

#include <atomic>
#include <chrono>
#include <thread>

#include "support/stopwatch.hpp"

namespace winesap {
namespace {

using GateClock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kGateRetry(1);
constexpr std::chrono::seconds kGateShutTime(3);
constexpr double kLongestDriverCallSeconds = 10;

constexpr GateClock::time_point kNeverShut = GateClock::time_point::min();
std::atomic<GateClock::time_point> gate_opens_at = kNeverShut;
std::atomic<int> threads_in_driver = 0;
/// A forked child inherits the count, but not the threads.
const pid_t kCountedProcess = getpid();

thread_local int open_driver_calls = 0;
thread_local bool has_shut_gate = false;

bool is_gate_shut() {
  const GateClock::time_point opening = gate_opens_at;
  return opening != kNeverShut && !has_shut_gate && GateClock::now() < opening;
}

}  // namespace

DriverCall::DriverCall() {
  if (open_driver_calls++ > 0) return;
  for (++threads_in_driver; is_gate_shut(); ++threads_in_driver) {
    --threads_in_driver;
    std::this_thread::sleep_for(kGateRetry);
  }
}

DriverCall::~DriverCall() {
  if (--open_driver_calls == 0) --threads_in_driver;
}

void shut_exit_gate(void (*settle)()) {
  has_shut_gate = true;
  gate_opens_at = GateClock::time_point::max();
  const int own = open_driver_calls > 0 ? 1 : 0;
  const Stopwatch waited;
  while (threads_in_driver > own && getpid() == kCountedProcess &&
         waited.seconds() < kLongestDriverCallSeconds) {
    std::this_thread::sleep_for(kGateRetry);
  }
  settle();
  gate_opens_at = GateClock::now() + kGateShutTime;
}

bool is_main_thread() {
#ifdef __APPLE__
  return pthread_main_np() != 0;
#else
  return syscall(SYS_gettid) == getpid();
#endif
}

}  // namespace winesap
