/// The ZIP archives that .npz files are, by minizip: stored or deflated members, of any size.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "formats/host_array.hpp"

namespace winesap::data {

/// Of up to eight bytes.
std::uint64_t little_endian(std::string_view bytes);
void append_little_endian(std::string& bytes, std::uint64_t value, int size_bytes);

/// Every failure is a DataError with the path. It is for one thread at a time.
class ZipReader {
 public:
  explicit ZipReader(std::string path);

  std::vector<std::string> names() const;
  /// Checked against its CRC. A stored member stays in the mapped file.
  HostBytes read(const std::string& name) const;

 private:
  struct Member {
    /// Where its entry is in the archive's directory.
    std::uint64_t entry_offset = 0;
    bool is_readable = false;
  };

  void list_members();
  HostBytes inflate_current(const std::string& name, std::uint64_t size_bytes) const;
  void require_whole(bool holds) const;

  std::string path_;
  HostBytes file_;
  std::shared_ptr<void> archive_;
  std::map<std::string, Member> members_;
};

/// The same members always give the same bytes. The file appears whole, at `commit`.
class ZipWriter {
 public:
  explicit ZipWriter(const std::string& path);

  void add(const std::string& name, std::string_view content, bool compressed);
  void commit();

 private:
  void require_written(bool holds) const;

  std::string path_;
  StagedFile file_;
  std::unique_ptr<void, int (*)(void*)> archive_;
};

}  // namespace winesap::data
