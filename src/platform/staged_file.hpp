/// Atomic writes: a reader, or a crash, sees either the old file or the whole new one.
#pragma once

#include <string>
#include <string_view>

namespace winesap {

/// A new file beside `path`, which takes its place on `commit` and is removed otherwise.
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

}  // namespace winesap
