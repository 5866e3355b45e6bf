#include "platform/terminal.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include "support/environment.hpp"

namespace winesap {

std::optional<int> terminal_columns() {
  if (isatty(STDERR_FILENO) == 0 || environment_variable("TERM") == "dumb") return std::nullopt;
  constexpr int kUsualColumns = 80;
  winsize size{};
  const bool known = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0;
  return known ? size.ws_col : kUsualColumns;
}

}  // namespace winesap
