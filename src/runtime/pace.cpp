#include "runtime/pace.hpp"

#include <atomic>
#include <chrono>
#include <thread>

#include "support/environment.hpp"
#include "support/interruption.hpp"
#include "winesap/limits.hpp"

namespace winesap {
namespace {

using PaceClock = std::chrono::steady_clock;

/// Small steps work in shifts of this length, since a wait for the device costs more than they do.
constexpr std::chrono::milliseconds kShift(20);

std::atomic<bool>& gentle_setting() {
  static std::atomic<bool> gentle = environment_variable("WINESAP_GENTLE").value_or("0") != "0";
  return gentle;
}

}  // namespace

bool is_gentle() { return gentle_setting().load(std::memory_order_relaxed); }
void set_gentle(bool gentle) { gentle_setting() = gentle; }

void start_gently(Backend& backend, const std::function<void()>& start) {
  static PaceClock::time_point shift_start;
  while (PaceClock::now() < shift_start) {
    check_for_interruption();
    std::this_thread::sleep_until(std::min(shift_start, PaceClock::now() + kShift));
  }
  // After a pause of the caller's own, no rest is owed for the time in between.
  if (PaceClock::now() > shift_start + 2 * kShift) shift_start = PaceClock::now();
  start();
  if (PaceClock::now() < shift_start + kShift) return;
  backend.wait();
  const PaceClock::time_point end = PaceClock::now();
  shift_start = end + (end - shift_start);
}

}  // namespace winesap
