#include "platform/staged_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <system_error>
#include <utility>

#include "support/text.hpp"
#include "winesap/error.hpp"

namespace winesap {

StagedFile::StagedFile(std::string path) : path_(std::move(path)) {
  static std::atomic<unsigned> next_number = 0;
  constexpr mode_t kReadAndWrite = 0666;
  // A rename would replace a device or a read-only file as readily as any other.
  struct stat old{};
  const bool replaces = stat(path_.c_str(), &old) == 0;
  if (replaces && !S_ISREG(old.st_mode))
    throw UsageError(text("cannot write {}: it is a folder or a device; name a file", path_));
  if (replaces && access(path_.c_str(), W_OK) != 0) fail();
  do {
    staging_path_ = text("{}.{}-{}.partial", path_, getpid(), next_number++);
    descriptor_ =
        open(staging_path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, kReadAndWrite);
  } while (descriptor_ < 0 && errno == EEXIST);
  if (descriptor_ < 0) fail();
  if (replaces) fchmod(descriptor_, old.st_mode & kReadAndWrite);
}

StagedFile::~StagedFile() {
  close(descriptor_);
  if (!committed_) unlink(staging_path_.c_str());
}

void StagedFile::append(std::string_view bytes) {
  // macOS refuses a write of 2 GiB or more.
  constexpr std::size_t kLargestWriteBytes = std::size_t{1} << 30U;
  while (!bytes.empty()) {
    const ssize_t written =
        write(descriptor_, bytes.data(), std::min(bytes.size(), kLargestWriteBytes));
    if (written < 0 && errno != EINTR) fail();
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
  }
}

void StagedFile::flush() {
#ifdef F_BARRIERFSYNC
  // After a plain fsync, a Mac's disk may still store the rename before the bytes.
  if (fcntl(descriptor_, F_BARRIERFSYNC) == 0) return;
#endif
  // Some network file systems have no fsync, and say so with these two.
  if (fsync(descriptor_) != 0 && errno != EINVAL && errno != ENOTSUP) fail();
}

void StagedFile::commit() {
  flush();
  if (std::rename(staging_path_.c_str(), path_.c_str()) != 0) fail();
  committed_ = true;
}

void StagedFile::fail() const {
  const int cause = errno;
  const std::string message =
      text("cannot write {}: {}", path_, std::generic_category().message(cause));
  for (const int mistake : {ENOENT, ENOTDIR, EISDIR, EACCES, EPERM, EROFS, ENAMETOOLONG}) {
    if (cause == mistake) throw UsageError(message);
  }
  throw Error(message);
}

bool is_staging_name(std::string_view name, std::string_view final_name) {
  constexpr std::string_view kSuffix = ".partial";
  if (!name.starts_with(text("{}.", final_name))) return false;
  name.remove_prefix(final_name.size() + 1);
  if (!name.ends_with(kSuffix)) return false;
  name.remove_suffix(kSuffix.size());
  return std::ranges::count(name, '-') == 1 &&
         name.find_first_not_of("0123456789-") == std::string_view::npos;
}

bool holds_something(const std::string& path) {
  std::error_code error;
  return std::filesystem::exists(path, error) && std::filesystem::file_size(path, error) != 0;
}

std::string read_start(const std::string& path, std::size_t most_bytes) {
  if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored)) return "";
  std::string start(most_bytes, '\0');
  std::ifstream stream(path, std::ios::binary);
  stream.read(start.data(), std::ssize(start));
  start.resize(static_cast<std::size_t>(stream.gcount()));
  return start;
}

}  // namespace winesap
