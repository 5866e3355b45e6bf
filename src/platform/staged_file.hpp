/// Atomic writes: a reader, or a crash, sees either the old file or the whole new one.
#pragma once

#include <string>
#include <string_view>

namespace winesap {

/// A new file beside `path`, which takes its place on `commit` and is removed otherwise.
/// It keeps the permissions of the file that it replaces.
/// A path that cannot be written throws UsageError. A failure such as a full disk throws Error.
class StagedFile {
 public:
  explicit StagedFile(std::string path);
  ~StagedFile();
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;

  /// Where the bytes are until `commit`, for another program to write them.
  const std::string& staging_path() const { return staging_path_; }

  void append(std::string_view bytes);
  /// Forces the bytes to the disk. Several files can be flushed first, and then committed together.
  void flush();
  void commit();

 private:
  [[noreturn]] void fail() const;

  std::string path_;
  std::string staging_path_;
  int descriptor_ = -1;
  bool committed_ = false;
};

/// Whether `name` is one that a StagedFile for `final_name` takes, and leaves behind if killed.
bool is_staging_name(std::string_view name, std::string_view final_name);

/// These two tell what replacing `path` would lose. An empty file holds nothing.
bool holds_something(const std::string& path);
/// Empty unless it is a regular file that can be read.
std::string read_start(const std::string& path, std::size_t most_bytes);

}  // namespace winesap
