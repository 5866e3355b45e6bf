#include "shutdown.hpp"

#include <pthread.h>
#include <unistd.h>

#include <cstdlib>

#include "binding.hpp"
#include "graph/node.hpp"
#include "platform/exit_gate.hpp"

namespace winesap::python {
namespace {

std::terminate_handler earlier_terminate_handler = nullptr;
thread_local bool is_amid_work = false;

}  // namespace

void halt_threads_at_shutdown() {
  earlier_terminate_handler = std::set_terminate([] {
    if (is_left_behind()) halt_this_thread();
    if (earlier_terminate_handler != nullptr) earlier_terminate_handler();
    std::abort();
  });
}

// The main thread may still use the library, as from a `__del__`.
void halt_this_thread() {
  // A recursive mutex refuses once this thread no longer holds it.
  while (!is_amid_work && pthread_mutex_unlock(graph_mutex().native_handle()) == 0) {
  }
  for (;;) pause();
}

bool is_left_behind() { return Py_IsInitialized() == 0 && !is_main_thread(); }

AmidWork::AmidWork() { is_amid_work = true; }
AmidWork::~AmidWork() { is_amid_work = false; }

}  // namespace winesap::python
