#include "support/disk_cache.hpp"

#include <zlib.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <random>
#include <utility>
#include <vector>

#include "support/environment.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace winesap {
namespace {

constexpr std::string_view kCacheEntrySuffix = ".entry";

/// The first line of an entry. It is a function of the rest, so checking is making it again.
std::string cache_entry_header(std::string_view key, std::string_view value) {
  uLong checksum = crc32_z(0, nullptr, 0);
  for (const std::string_view part : {key, value}) {
    if (part.empty()) continue;
    checksum = crc32_z(checksum, reinterpret_cast<const Bytef*>(part.data()), part.size());
  }
  return text("winesap cache 1 {:016x} {:016x} {:08x}\n", key.size(), value.size(), checksum);
}

/// Also marks the file as just used. What is not a plain file of a plausible size gives nothing.
std::string read_cache_entry(const std::string& path, std::uint64_t limit_bytes) {
  namespace fs = std::filesystem;
  std::error_code error;
  const std::uint64_t size_bytes = fs::file_size(path, error);
  if (error || size_bytes > limit_bytes) return {};
  std::string bytes(size_bytes, '\0');
  if (!std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes))) return {};
  fs::last_write_time(path, fs::file_time_type::clock::now(), error);
  return bytes;
}

}  // namespace

bool replace_file(const std::string& path, std::string_view bytes) {
  std::error_code ignored;
  std::filesystem::create_directories(std::filesystem::path(path).parent_path(), ignored);
  const std::string partial = text("{}.{:08x}.partial", path, std::random_device()());
  std::FILE* file = std::fopen(partial.c_str(), "wbx");
  if (file == nullptr) return false;
  const bool written = std::fwrite(bytes.data(), 1, bytes.size(), file) == bytes.size();
  if (std::fclose(file) == 0 && written && std::rename(partial.c_str(), path.c_str()) == 0)
    return true;
  std::remove(partial.c_str());
  return false;
}

DiskCache::DiskCache(std::string directory, std::uint64_t limit_bytes)
    : directory_(std::move(directory)), limit_bytes_(limit_bytes) {}

std::string DiskCache::path_of(std::string_view key) const {
  return text("{}/{}{}", directory_, content_name(key), kCacheEntrySuffix);
}

std::optional<std::string> DiskCache::load(std::string_view key) const {
  const std::string entry = read_cache_entry(path_of(key), limit_bytes_);
  const std::size_t header_bytes = cache_entry_header({}, {}).size();
  if (entry.size() < header_bytes + key.size()) return std::nullopt;
  const std::string_view body = std::string_view(entry).substr(header_bytes);
  const std::string_view value = body.substr(key.size());
  if (!body.starts_with(key) || !entry.starts_with(cache_entry_header(key, value)))
    return std::nullopt;
  return std::string(value);
}

void DiskCache::store(std::string_view key, std::string_view value) {
  const std::string entry = cache_entry_header(key, value).append(key).append(value);
  if (entry.size() > limit_bytes_) return;
  if (!replace_file(path_of(key), entry)) {
    log_line(LogLevel::Info, text("cannot write to the cache in {}", directory_));
    return;
  }
  const std::scoped_lock lock(mutex_);
  if (used_bytes_) *used_bytes_ += entry.size();
  if (!used_bytes_ || *used_bytes_ > limit_bytes_) trim();
}

void DiskCache::trim() {
  namespace fs = std::filesystem;
  struct File {
    fs::file_time_type last_used;
    std::uint64_t size_bytes;
    fs::path path;
  };
  std::vector<File> files;
  std::uint64_t total_bytes = 0;
  std::error_code error;
  for (fs::directory_iterator at(directory_, error); !error && at != fs::directory_iterator();
       at.increment(error)) {
    // This also matches the partial files that a killed process left.
    if (at->path().filename().string().find(kCacheEntrySuffix) == std::string::npos) continue;
    std::error_code gone;
    const std::uint64_t size_bytes = at->file_size(gone);
    if (gone) continue;
    files.push_back({at->last_write_time(gone), size_bytes, at->path()});
    total_bytes += size_bytes;
  }
  if (total_bytes > limit_bytes_) {
    std::sort(files.begin(), files.end(),
              [](const File& a, const File& b) { return a.last_used < b.last_used; });
    // Going well below the limit keeps the next stores from each listing the folder again.
    for (const File& file : files) {
      if (total_bytes <= limit_bytes_ / 4 * 3) break;
      fs::remove(file.path, error);
      total_bytes -= file.size_bytes;
    }
  }
  used_bytes_ = total_bytes;
}

}  // namespace winesap
