#include "platform/mapped_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "support/text.hpp"
#include "winesap/error.hpp"

namespace winesap {

MappedFile::MappedFile(std::string path)
    // Opening a pipe would otherwise wait for a writer.
    : path_(std::move(path)), descriptor_(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  const auto refuse = [&](const std::string& cause) {
    if (descriptor_ >= 0) close(descriptor_);
    throw DataError(text("cannot read {}: {}", path_, cause));
  };
  struct stat status{};
  if (descriptor_ < 0 || fstat(descriptor_, &status) != 0)
    refuse(std::generic_category().message(errno));
  if (!S_ISREG(status.st_mode)) refuse("it is not a regular file; save it as one first");
  size_bytes_ = static_cast<std::size_t>(status.st_size);
  if (size_bytes_ == 0) return;
  address_ = mmap(nullptr, size_bytes_, PROT_READ, MAP_SHARED, descriptor_, 0);
  if (address_ == MAP_FAILED) refuse(std::generic_category().message(errno));
}

MappedFile::~MappedFile() {
  if (size_bytes_ > 0) munmap(address_, size_bytes_);
  close(descriptor_);
}

void MappedFile::require_whole() const {
  struct stat status{};
  if (fstat(descriptor_, &status) == 0 && std::cmp_greater_equal(status.st_size, size_bytes_))
    return;
  throw DataError(text("{} was cut short while it was in use; open it again", path_));
}

void MappedFile::prefetch(std::string_view part) const {
  static const auto page_bytes = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  const auto offset = static_cast<std::size_t>(part.data() - bytes().data());
  const std::size_t lead = offset % page_bytes;
  madvise(static_cast<char*>(address_) + (offset - lead), part.size() + lead, MADV_WILLNEED);
}

}  // namespace winesap
