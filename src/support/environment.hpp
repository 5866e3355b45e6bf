/// Settings from the environment, and the log that WINESAP_LOG turns on.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace winesap {

/// The value of a variable, unless it is unset or empty.
std::optional<std::string> environment_variable(const char* name);

enum class LogLevel : std::uint8_t { Warning, Info, Kernels };

bool log_enabled(LogLevel level);
/// Writes a line to standard error if its level is enabled. Warnings always are.
void log_line(LogLevel level, std::string_view message);

}  // namespace winesap
