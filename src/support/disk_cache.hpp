/// A bounded store on disk for what is slow to make, such as compiled kernels.
///
/// An entry is one file that holds a format version, a checksum, the whole key and the value. It
/// appears by a rename, so threads and processes may share a folder. A cache that is damaged, full
/// or read-only only misses: nothing here throws for it.
#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

namespace winesap {

class DiskCache {
 public:
  /// The folder is made at the first `store`.
  DiskCache(std::string directory, std::uint64_t limit_bytes);

  std::optional<std::string> load(std::string_view key) const;
  /// Past the limit, the entries that were used longest ago are removed.
  void store(std::string_view key, std::string_view value);

 private:
  std::string path_of(std::string_view key) const;
  void trim();

  std::string directory_;
  std::uint64_t limit_bytes_;
  std::mutex mutex_;
  /// As of the last look at the folder, plus what this object has stored since.
  std::optional<std::uint64_t> used_bytes_;
};

/// Makes the folder if need be, and writes the file whole or not at all. Says whether it did.
bool replace_file(const std::string& path, std::string_view bytes);

}  // namespace winesap
