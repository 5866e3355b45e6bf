/// Exceptions become statuses on the way out, and a callback's status an exception on the way in.
#pragma once

#include "winesap.h"

namespace winesap::c {

/// Throws for an argument that only C could get wrong: "<function>: <name> <complaint>".
[[noreturn]] void refuse(const char* name, const char* complaint);

/// Records the exception that is being handled as this thread's last failure.
winesap_status report_exception(const char* function) noexcept;

/// So that a callback that fails without a message does not pass on an older one.
void forget_last_error() noexcept;
/// Throws the exception that stands for `status`, with this thread's last message.
[[noreturn]] void throw_status(winesap_status status);

/// The body of every function that can fail.
template <class Body>
winesap_status guard(const char* function, const Body& body) noexcept {
  try {
    body();
    return WINESAP_OK;
  } catch (...) {
    return report_exception(function);
  }
}

}  // namespace winesap::c
