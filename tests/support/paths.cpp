#include "support/paths.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <system_error>

namespace winesap::test {

std::string source_directory() { return WINESAP_SOURCE_DIR; }

std::string build_directory() { return WINESAP_BUILD_DIR; }

std::string program_path() { return build_directory() + "/winesap"; }

TemporaryDirectory::TemporaryDirectory()
    : path_(std::filesystem::temp_directory_path() / "winesap-test-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) {
    throw std::system_error(errno, std::generic_category(), "cannot create " + path_);
  }
}

TemporaryDirectory::~TemporaryDirectory() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace winesap::test
