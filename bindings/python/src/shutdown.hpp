/// What keeps a daemon thread that is inside this library from aborting the process at exit.
///
/// Before 3.14, Python ends a thread that wants the GIL after shutdown has begun, and on Linux that
/// unwinds its stack. C++ frames cannot take this: some forbid it, and others would touch Python's
/// objects without the GIL. So such a thread halts where it is, until the process ends.
#pragma once

#include <exception>

namespace winesap::python {

/// Halts the threads that Python ends beneath a `noexcept` function, as all that take the GIL are.
void halt_threads_at_shutdown();

/// Never returns. Unless it is in the middle of a kernel, the thread gives up the graph lock.
[[noreturn]] void halt_this_thread();

/// Whether Python is shutting down, and this is not the thread that does it.
bool is_left_behind();

/// Runs `call`, which may run any Python code, and halts the thread if Python ends it in there.
template <class Call>
[[gnu::noinline]] auto call_python(const Call& call) {
  struct Guard {
    int exceptions = std::uncaught_exceptions();
    bool has_returned = false;
    // The end of a thread is not an exception of C++'s, and is not counted among them.
    ~Guard() {
      if (!has_returned && std::uncaught_exceptions() == exceptions) halt_this_thread();
    }
  } guard;
  auto result = call();
  guard.has_returned = true;
  return result;
}

/// Marks a wait for the GIL in the middle of work that no other thread may join or disturb.
class AmidWork {
 public:
  AmidWork();
  ~AmidWork();
  AmidWork(const AmidWork&) = delete;
  AmidWork& operator=(const AmidWork&) = delete;
};

}  // namespace winesap::python
