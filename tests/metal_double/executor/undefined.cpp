/// Reports what MSL leaves undefined, as UBSan's instrumentation and the stand-in library find it.
#include "metal_double/executor/threads.hpp"

namespace metal_double {

/// What the data that UBSan passes to each of its handlers starts with.
struct SourceLocation {
  const char* file;
  std::uint32_t line;
};

#define DOUBLE_DEFINE_HANDLER(check, what)                                                \
  DOUBLE_EXPORT void __wrap___ubsan_handle_##check##_abort(const SourceLocation* place) { \
    fail_in_kernel(what, " at ", place->file, ":", place->line);                          \
  }

DOUBLE_DEFINE_HANDLER(add_overflow, "signed overflow")
DOUBLE_DEFINE_HANDLER(sub_overflow, "signed overflow")
DOUBLE_DEFINE_HANDLER(mul_overflow, "signed overflow")
DOUBLE_DEFINE_HANDLER(negate_overflow, "signed overflow")
DOUBLE_DEFINE_HANDLER(divrem_overflow, "division by zero or overflow")
DOUBLE_DEFINE_HANDLER(out_of_bounds, "an index out of bounds")

}  // namespace metal_double

void metal_double_undefined(const char* what) { metal_double::fail_in_kernel(what); }
