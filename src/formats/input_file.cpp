#include "formats/input_file.hpp"

#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <system_error>
#include <utility>

#include "platform/memory.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"

namespace winesap::data {

void require_file(const std::string& path) {
  std::error_code error;
  const std::filesystem::file_status status = std::filesystem::status(path, error);
  if (status.type() == std::filesystem::file_type::not_found)
    throw DataError(text("{} does not exist", path));
  if (error) throw DataError(text("cannot read {}: {}", path, error.message()));
  if (is_directory(status)) throw DataError(text("{} is a folder, and a file is needed", path));
}

InputFile::InputFile(std::string path) : path_(std::move(path)) {
  require_file(path_);
  stream_ = gzopen(path_.c_str(), "rbe");
  if (stream_ == nullptr) {
    throw DataError(text("cannot read {}: {}", path_, std::generic_category().message(errno)));
  }
  constexpr unsigned kBufferBytes = 1U << 17U;
  gzbuffer(stream_, kBufferBytes);
}

InputFile::~InputFile() { gzclose(stream_); }

std::string InputFile::read(std::uint64_t size_bytes) {
  constexpr std::uint64_t kChunkBytes = 1U << 20U;
  constexpr std::uint64_t kTrustedBytes = 1U << 26U;
  std::string bytes;
  if (size_bytes <= kTrustedBytes) bytes.reserve(size_bytes);
  while (bytes.size() < size_bytes) {
    const std::size_t start = bytes.size();
    const auto wanted = static_cast<unsigned>(std::min(size_bytes - start, kChunkBytes));
    // A string that grows is copied, and is then in memory twice.
    if (start > kTrustedBytes && start + wanted > bytes.capacity() &&
        2 * start > available_memory_bytes()) {
      throw DataError(text("{} holds more than {}, which is too much for the free memory", path_,
                           describe_bytes(start)));
    }
    bytes.resize(start + wanted);
    const int count = gzread(stream_, bytes.data() + start, wanted);
    check_stream();
    bytes.resize(start + static_cast<std::size_t>(count));
    if (bytes.size() < start + wanted) break;
  }
  return bytes;
}

void InputFile::check_stream() const {
  int code = Z_OK;
  const char* message = gzerror(stream_, &code);
  if (code == Z_OK) return;
  if (code == Z_BUF_ERROR) {
    throw DataError(
        text("{} is cut off: its gzip stream ends early; copy or download it again", path_));
  }
  if (code == Z_DATA_ERROR) {
    throw DataError(
        text("{} is damaged: it does not decompress; copy or download it again", path_));
  }
  throw DataError(text("cannot read {}", message));
}

std::string read_file(const std::string& path, std::uint64_t largest_bytes) {
  InputFile file(path);
  const auto require_at_most = [&](std::uint64_t size_bytes) {
    if (size_bytes <= largest_bytes) return;
    throw DataError(text("{} holds more than {}, the limit for such a file", path,
                         describe_bytes(largest_bytes)));
  };
  std::error_code is_no_plain_file;
  const std::uint64_t stored_bytes = std::filesystem::file_size(path, is_no_plain_file);
  if (!is_no_plain_file) require_at_most(stored_bytes);
  std::string bytes = file.read(largest_bytes + 1);
  require_at_most(bytes.size());
  return bytes;
}

}  // namespace winesap::data
