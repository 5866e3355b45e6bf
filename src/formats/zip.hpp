/// The part of the ZIP format that .npz files use: stored or deflated members, of any size.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "formats/host_array.hpp"

namespace winesap::data {

/// Of up to eight bytes.
std::uint64_t little_endian(std::string_view bytes);
void append_little_endian(std::string& bytes, std::uint64_t value, int size_bytes);

/// Every failure is a DataError with the path.
class ZipReader {
 public:
  explicit ZipReader(std::string path);

  std::vector<std::string> names() const;
  /// Checked against its CRC. A stored member stays in the mapped file.
  HostBytes read(const std::string& name) const;

 private:
  struct Member {
    std::uint64_t flags = 0;
    std::uint64_t method = 0;
    std::uint64_t checksum = 0;
    std::uint64_t size_bytes = 0;
    std::uint64_t stored_bytes = 0;
    std::uint64_t header_offset = 0;
  };

  /// Returns the offset of the next entry.
  std::uint64_t read_entry(std::uint64_t offset);
  HostBytes part(std::uint64_t offset, std::uint64_t size_bytes) const;
  std::uint64_t number(std::uint64_t offset, std::uint64_t size_bytes) const;
  [[noreturn]] void refuse_damaged() const;

  std::string path_;
  HostBytes file_;
  std::map<std::string, Member> members_;
};

/// The same members always give the same bytes. The file appears whole, at `commit`.
class ZipWriter {
 public:
  explicit ZipWriter(const std::string& path) : file_(path) {}

  void add(const std::string& name, std::string_view content, bool compressed);
  void commit();

 private:
  StagedFile file_;
  std::string directory_;
  std::uint64_t count_ = 0;
  std::uint64_t written_bytes_ = 0;
};

}  // namespace winesap::data
