#include "platform/stop_signals.hpp"

#include <atomic>
#include <chrono>

namespace winesap {
namespace {

std::atomic<int> first_stop_signal = 0;
std::atomic<std::chrono::steady_clock::time_point> first_stop_time;

void die_of(int number) {
  std::signal(number, SIG_DFL);
  std::raise(number);
}

void on_stop_signal(int number) {
  const auto now = std::chrono::steady_clock::now();
  if (first_stop_signal == 0) {
    first_stop_time = now;
    first_stop_signal = number;
  } else if (now - first_stop_time.load() > std::chrono::seconds(1)) {
    die_of(number);
  }
}

}  // namespace

StopSignals::StopSignals() {
  struct sigaction action = {};
  action.sa_handler = on_stop_signal;
  action.sa_flags = SA_RESTART;
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction& earlier = earlier_[number];
    sigaction(number, nullptr, &earlier);
    const bool under_nohup = number == SIGHUP && earlier.sa_handler == SIG_IGN;
    if (!under_nohup) sigaction(number, &action, nullptr);
  }
  // Ctrl-C also ends `tee`, and a line of progress must not then end the run unsaved. A limit on
  // the size of files is to look like a full disk.
  action.sa_handler = SIG_IGN;
  for (const int number : {SIGPIPE, SIGXFSZ}) sigaction(number, &action, &earlier_[number]);
}

StopSignals::~StopSignals() {
  for (const auto& [number, earlier] : earlier_) sigaction(number, &earlier, nullptr);
}

bool StopSignals::received() { return first_stop_signal != 0; }

void StopSignals::pass_on() {
  if (received()) die_of(first_stop_signal);
}

}  // namespace winesap
