/// Turns Ctrl-C, SIGTERM and a closed terminal into a request that a program can act on.
#pragma once

#include <csignal>
#include <map>

namespace winesap {

/// Catches the signals while it lives. One that comes over a second after the first ends the
/// process at once. Sooner ones are echoes: `timeout` and `make` pass on what the terminal sent.
class StopSignals {
 public:
  StopSignals();
  ~StopSignals();
  StopSignals(const StopSignals&) = delete;
  StopSignals& operator=(const StopSignals&) = delete;

  static bool received();
  /// Ends the process by the signal that was received, if any, so that a shell's loop stops too.
  static void pass_on();

 private:
  std::map<int, struct sigaction> earlier_;
};

}  // namespace winesap
