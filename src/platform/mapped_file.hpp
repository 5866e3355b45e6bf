/// Files that are read through the address space, so that only the pages in use take memory.
#pragma once

#include <string>
#include <string_view>

namespace winesap {

class MappedFile {
 public:
  /// Throws DataError unless `path` is a regular file that can be read. The mapping outlives a
  /// removal or a rename of the file.
  explicit MappedFile(std::string path);
  ~MappedFile();
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;

  std::string_view bytes() const { return {static_cast<const char*>(address_), size_bytes_}; }

  /// Throws DataError if the file has shrunk. Touching the lost part would end the process.
  void require_whole() const;
  /// Asks the system to start reading a part of `bytes()`, and does not wait.
  void prefetch(std::string_view part) const;

 private:
  std::string path_;
  int descriptor_ = -1;
  void* address_ = nullptr;
  std::size_t size_bytes_ = 0;
};

}  // namespace winesap
