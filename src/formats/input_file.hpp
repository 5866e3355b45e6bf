/// Reading files that may be compressed with gzip. Every failure is a DataError with the path.
#pragma once

#include <cstdint>
#include <string>

struct gzFile_s;

namespace winesap::data {

/// No data file may hold more than this once it is decompressed.
constexpr std::uint64_t kLargestFileBytes = std::uint64_t{1} << 35U;

/// Nor may an array in a file have more axes than this, which is NumPy's own limit.
constexpr std::size_t kLargestRank = 64;

/// Throws unless `path` exists and is no folder.
void require_file(const std::string& path);

class InputFile {
 public:
  explicit InputFile(std::string path);
  ~InputFile();
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;

  /// The next bytes: fewer only at the end of the file. Memory is touched only as bytes arrive, so
  /// a size from a damaged header does no harm.
  std::string read(std::uint64_t size_bytes);

 private:
  void check_stream() const;

  std::string path_;
  gzFile_s* stream_ = nullptr;
};

std::string read_file(const std::string& path, std::uint64_t largest_bytes = kLargestFileBytes);

}  // namespace winesap::data
