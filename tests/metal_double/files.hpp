/// Small helpers for text and files. The double shares no code with what it tests.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace metal_double {

std::string read_file(const std::string& path);
void write_file(const std::string& path, std::string_view bytes, const char* mode = "w");
std::vector<std::string> split(std::string_view text, char separator);
/// Empty if it is not set.
std::string setting(const char* variable);

}  // namespace metal_double
