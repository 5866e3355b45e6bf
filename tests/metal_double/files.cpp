#include "metal_double/files.hpp"

#include <array>
#include <cstdio>
#include <cstdlib>

#include "metal_double/failure.hpp"

namespace metal_double {

std::string read_file(const std::string& path) {
  std::FILE* file = std::fopen(path.c_str(), "r");
  require(file != nullptr, "cannot read ", path);
  std::string bytes;
  std::array<char, 4096> block;
  while (std::feof(file) == 0 && std::ferror(file) == 0) {
    bytes.append(block.data(), std::fread(block.data(), 1, block.size(), file));
  }
  std::fclose(file);
  return bytes;
}

void write_file(const std::string& path, std::string_view bytes, const char* mode) {
  std::FILE* file = std::fopen(path.c_str(), mode);
  require(file != nullptr && std::fwrite(bytes.data(), 1, bytes.size(), file) == bytes.size() &&
              std::fclose(file) == 0,
          "cannot write ", path);
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  while (!text.empty()) {
    const std::size_t end = text.find(separator);
    parts.emplace_back(text.substr(0, end));
    text.remove_prefix(end == std::string_view::npos ? text.size() : end + 1);
  }
  return parts;
}

std::string setting(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr ? value : "";
}

}  // namespace metal_double
