#include "metal_double/failure.hpp"

#include <cstdio>
#include <cstdlib>

namespace metal_double {

void fail_with(std::string_view message) {
  std::fflush(stdout);
  std::fprintf(stderr, "metal double: %.*s\n", static_cast<int>(message.size()), message.data());
  std::_Exit(kFailureExitCode);
}

}  // namespace metal_double
