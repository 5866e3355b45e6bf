/// Keeps other threads out of a GPU's driver while the process ends and tears that driver down.
#pragma once

namespace winesap {

/// Held for as long as a thread is in the driver. It waits while the gate is shut. They may nest.
class DriverCall {
 public:
  DriverCall();
  ~DriverCall();
  DriverCall(const DriverCall&) = delete;
  DriverCall& operator=(const DriverCall&) = delete;
};

/// Shuts the gate to all threads but this one, waits for those inside to leave, and calls `settle`.
/// The gate opens again a few seconds later: a process that is still there by then is waiting for
/// one of those threads, as a static object's destructor may.
void shut_exit_gate(void (*settle)());

/// Whether this thread is the one whose end ends the process.
bool is_main_thread();

}  // namespace winesap
