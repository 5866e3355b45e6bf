/// Where tests find the project's files, and where they put their own.
#pragma once

#include <string>

namespace winesap::test {

std::string source_directory();
std::string build_directory();
/// The `winesap` program of this build.
std::string program_path();

/// A new, empty folder that is removed with all it holds.
class TemporaryDirectory {
 public:
  TemporaryDirectory();
  ~TemporaryDirectory();
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;

  const std::string& path() const { return path_; }
  /// The path of an entry in the folder.
  std::string operator/(const std::string& name) const { return path_ + "/" + name; }

 private:
  std::string path_;
};

}  // namespace winesap::test
