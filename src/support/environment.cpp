#include "support/environment.hpp"

#include <cstdio>
#include <cstdlib>

#include "support/text.hpp"

namespace winesap {
namespace {

LogLevel requested_log_level() {
  const std::string name = environment_variable("WINESAP_LOG").value_or("");
  if (name == "kernels") return LogLevel::Kernels;
  if (name == "info") return LogLevel::Info;
  if (!name.empty()) {
    const std::string warning =
        text("winesap: warning: WINESAP_LOG is '{}'; use 'info' or 'kernels'\n", name);
    std::fputs(warning.c_str(), stderr);
  }
  return LogLevel::Warning;
}

}  // namespace

std::optional<std::string> environment_variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

bool log_enabled(LogLevel level) {
  static const LogLevel requested = requested_log_level();
  return level <= requested;
}

void log_line(LogLevel level, std::string_view message) {
  if (!log_enabled(level)) return;
  const std::string line =
      text("winesap: {}{}\n", level == LogLevel::Warning ? "warning: " : "", message);
  std::fputs(line.c_str(), stderr);
}

}  // namespace winesap
