/// Keeps Ctrl-C and other threads working through long work, even work that an op started.
#include "support/interruption.hpp"

#include <chrono>
#include <csignal>

#include "binding.hpp"
#include "platform/exit_gate.hpp"
#include "shutdown.hpp"
#include "winesap/error.hpp"

namespace winesap::python {
namespace {

constexpr std::chrono::milliseconds kTimeBetweenChecks(50);

/// From the C module behind `signal`, since any Python code would itself run the handlers.
nb::handle get_signal_handler;
nb::handle default_interrupt_handler;

thread_local bool is_python_thread = false;

/// A handler of the user's own might call this library, so it must wait for the work to end.
void let_python_run() {
  static thread_local std::chrono::steady_clock::time_point next_check;
  if (std::chrono::steady_clock::now() < next_check) return;
  if (is_left_behind()) {
    // This gives the device back, and the thread then halts as it asks for the GIL.
    if (is_python_thread) throw UsageError("Python is shutting down");
    return;
  }
  if (PyGILState_GetThisThreadState() == nullptr) return;
  is_python_thread = true;
  const AmidWork amid_work;
  if (PyGILState_Check() != 0) {
    const nb::gil_scoped_release turn_for_others;
  }
  next_check = std::chrono::steady_clock::now() + kTimeBetweenChecks;
  // Only the main thread hears signals.
  if (!is_main_thread()) return;
  const nb::gil_scoped_acquire held;
  if (!held.is_valid() || !get_signal_handler(SIGINT).is(default_interrupt_handler)) return;
  if (PyOS_InterruptOccurred() == 0) return;
  PyErr_SetNone(PyExc_KeyboardInterrupt);
  throw nb::python_error();
}

}  // namespace

void allow_interruption() {
  const nb::module_ signals = nb::module_::import_("_signal");
  get_signal_handler = nb::object(signals.attr("getsignal")).release();
  default_interrupt_handler = nb::object(signals.attr("default_int_handler")).release();
  set_interruption_check(let_python_run);
  halt_threads_at_shutdown();
}

}  // namespace winesap::python
