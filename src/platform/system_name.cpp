#include "platform/system_name.hpp"

#include <sys/utsname.h>

#ifdef __APPLE__
#include <sys/sysctl.h>
#endif

#include <array>

#include "support/text.hpp"

namespace winesap {

std::string describe_system() {
  utsname names{};
  if (uname(&names) != 0) return "unknown";
#ifdef __APPLE__
  // `uname` knows only the kernel's version.
  std::array<char, 32> version{};
  std::size_t size = version.size() - 1;
  if (sysctlbyname("kern.osproductversion", version.data(), &size, nullptr, 0) == 0) {
    return text("macOS {} on {}", version.data(), names.machine);
  }
#endif
  return text("{} {} on {}", names.sysname, names.release, names.machine);
}

}  // namespace winesap
