#include "formats/zip.hpp"

#include <minizip/unzip.h>
#include <minizip/zip.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

#include "formats/input_file.hpp"
#include "support/text.hpp"
#include "support/unicode.hpp"
#include "winesap/error.hpp"

namespace winesap::data {
namespace {

/// minizip's counts have 32 bits.
constexpr std::size_t kZipPieceBytes = 1U << 18U;
constexpr std::size_t kLongestMemberName = 0xFFFF;
constexpr int kStored = 0;

/// Lets minizip read bytes in memory as a file, which it deletes when it closes it.
struct MemoryStream {
  std::string_view bytes;
  std::uint64_t offset = 0;

  static MemoryStream& of(void* stream) { return *static_cast<MemoryStream*>(stream); }
};

zlib_filefunc64_def memory_stream_functions() {
  zlib_filefunc64_def functions{};
  functions.zopen64_file = [](void*, const void* bytes, int) -> void* {
    return new (std::nothrow) MemoryStream{*static_cast<const std::string_view*>(bytes)};
  };
  functions.zread_file = [](void*, void* stream, void* target, uLong size) -> uLong {
    auto& [bytes, offset] = MemoryStream::of(stream);
    if (offset >= bytes.size()) return 0;
    const std::size_t copied = bytes.copy(static_cast<char*>(target), size, offset);
    offset += copied;
    return copied;
  };
  functions.ztell64_file = [](void*, void* stream) -> ZPOS64_T {
    return MemoryStream::of(stream).offset;
  };
  functions.zseek64_file = [](void*, void* stream, ZPOS64_T distance, int origin) -> long {
    auto& [bytes, offset] = MemoryStream::of(stream);
    if (origin == ZLIB_FILEFUNC_SEEK_SET) offset = 0;
    if (origin == ZLIB_FILEFUNC_SEEK_END) offset = bytes.size();
    offset += distance;
    return offset <= bytes.size() ? 0 : -1;
  };
  functions.zclose_file = [](void*, void* stream) {
    delete &MemoryStream::of(stream);
    return 0;
  };
  // A read beyond the end counts as an error.
  functions.zerror_file = [](void*, void*) { return 1; };
  return functions;
}

}  // namespace

std::uint64_t little_endian(std::string_view bytes) {
  std::uint64_t value = 0;
  for (std::size_t place = bytes.size(); place-- > 0;)
    value = value << 8U | static_cast<std::uint8_t>(bytes[place]);
  return value;
}

void append_little_endian(std::string& bytes, std::uint64_t value, int size_bytes) {
  for (int place = 0; place < size_bytes; ++place, value >>= 8U) bytes += static_cast<char>(value);
}

ZipReader::ZipReader(std::string path) : path_(std::move(path)), file_(HostBytes::map(path_)) {
  const std::string_view bytes = file_.view();
  if (!bytes.starts_with("PK"))
    throw DataError(text("{} is not an .npz file: it is no ZIP archive", path_));
  // minizip cannot open an archive that is no more than an empty end record.
  if (bytes == std::string("PK\5\6").append(18, '\0')) return;
  zlib_filefunc64_def functions = memory_stream_functions();
  archive_ = {unzOpen2_64(&bytes, &functions), unzClose};
  require_whole(archive_ != nullptr);
  list_members();
}

// No checksum covers the directory. A count that is too low would drop members in silence, and a
// damaged name would rename one, so both are checked against the rest of the archive.
void ZipReader::list_members() {
  constexpr std::uint64_t kEntryBytes = 46;
  void* const archive = archive_.get();
  unz_global_info64 whole{};
  require_whole(unzGetGlobalInfo64(archive, &whole) == UNZ_OK && whole.number_entry > 0);
  std::string buffer(kLongestMemberName + 1, '\0');
  std::uint64_t next_entry = 0;
  for (std::uint64_t number = 0; number < whole.number_entry; ++number) {
    unz_file_info64 info{};
    require_whole((number == 0 ? unzGoToFirstFile(archive) : unzGoToNextFile(archive)) == UNZ_OK &&
                  unzGetCurrentFileInfo64(archive, &info, buffer.data(), buffer.size(), nullptr, 0,
                                          nullptr, 0) == UNZ_OK);
    const std::string name = buffer.substr(0, info.size_filename);
    const bool is_encrypted = (info.flag & 1U) != 0;
    const Member member{unzGetOffset64(archive),
                        !is_encrypted && (info.compression_method == kStored ||
                                          info.compression_method == Z_DEFLATED)};
    if (member.is_readable) {
      require_whole(unzOpenCurrentFile(archive) == UNZ_OK);
      const std::uint64_t name_end =
          unzGetCurrentFileZStreamPos64(archive) - unzGetLocalExtrafield(archive, nullptr, 0);
      require_whole(name_end <= file_.size() && file_.view().substr(0, name_end).ends_with(name));
    }
    members_[name] = member;
    next_entry = member.entry_offset + kEntryBytes + name.size() + info.size_file_extra +
                 info.size_file_comment;
  }
  const std::string_view rest = file_.view().substr(std::min(next_entry, file_.size()));
  require_whole(!rest.starts_with("PK\1\2"));
}

std::vector<std::string> ZipReader::names() const {
  std::vector<std::string> found;
  for (const auto& entry : members_) found.push_back(entry.first);
  return found;
}

HostBytes ZipReader::read(const std::string& name) const {
  const auto found = members_.find(name);
  if (found == members_.end())
    throw DataError(text("{} has no {}; it has {}", path_, name, join(names())));
  if (!found->second.is_readable) {
    throw DataError(
        text("{} is encrypted, or compressed in an unusual way; save it with NumPy", path_));
  }
  // Taking the view also finds a file that has been cut short, before minizip reads it.
  const std::uint64_t file_bytes = file_.view().size();
  void* const archive = archive_.get();
  unz_file_info64 info{};
  require_whole(unzSetOffset64(archive, found->second.entry_offset) == UNZ_OK &&
                unzGetCurrentFileInfo64(archive, &info, nullptr, 0, nullptr, 0, nullptr, 0) ==
                    UNZ_OK &&
                unzOpenCurrentFile(archive) == UNZ_OK);
  if (info.compression_method == Z_DEFLATED) return inflate_current(name, info.uncompressed_size);
  const std::uint64_t start = unzGetCurrentFileZStreamPos64(archive);
  require_whole(start <= file_bytes && info.uncompressed_size <= file_bytes - start);
  HostBytes content = file_.part(start, info.uncompressed_size);
  require_whole(crc32_z(0, reinterpret_cast<const Bytef*>(content.view().data()), content.size()) ==
                info.crc);
  return content;
}

HostBytes ZipReader::inflate_current(const std::string& name, std::uint64_t size_bytes) const {
  if (size_bytes > kLargestFileBytes) {
    throw DataError(
        text("{}: {} would decompress to {}, beyond the limit of {}; save it without compression",
             path_, name, describe_bytes(size_bytes), describe_bytes(kLargestFileBytes)));
  }
  Spool content;
  std::string piece(std::min<std::uint64_t>(size_bytes, kZipPieceBytes), '\0');
  while (size_bytes > 0) {
    const int made =
        unzReadCurrentFile(archive_.get(), piece.data(), static_cast<unsigned>(piece.size()));
    require_whole(made > 0 && std::cmp_less_equal(made, size_bytes));
    content.append({piece.data(), static_cast<std::size_t>(made)});
    size_bytes -= static_cast<std::uint64_t>(made);
  }
  // Closing compares the CRC.
  require_whole(unzCloseCurrentFile(archive_.get()) == UNZ_OK);
  return std::move(content).finish();
}

void ZipReader::require_whole(bool holds) const {
  if (!holds) throw DataError(text("{} is cut off or damaged; copy it again", path_));
}

ZipWriter::ZipWriter(const std::string& path)
    : path_(path),
      file_(path),
      archive_(zipOpen64(file_.staging_path().c_str(), APPEND_STATUS_CREATE),
               [](void* archive) { return zipClose(archive, nullptr); }) {
  require_written(archive_ != nullptr);
}

void ZipWriter::add(const std::string& name, std::string_view content, bool compressed) {
  constexpr uLong kUtf8Names = 1U << 11U;
  constexpr uLong kFirstOfJanuary1980 = 0x21U << 16U;
  // Deflating can lengthen a member, so the 64-bit sizes start well below 4 GiB.
  const bool is_large = content.size() >= 1U << 31U;
  if (name.size() > kLongestMemberName || !is_utf8(name) || name.find('\0') != std::string::npos)
    throw UsageError("the name of an array must be UTF-8 text of less than 64 KiB");
  zip_fileinfo info{};
  info.dosDate = kFirstOfJanuary1980;
  require_written(
      zipOpenNewFileInZip4_64(archive_.get(), name.c_str(), &info, nullptr, 0, nullptr, 0, nullptr,
                              compressed ? Z_DEFLATED : kStored, Z_DEFAULT_COMPRESSION, /*raw=*/0,
                              -MAX_WBITS, DEF_MEM_LEVEL, Z_DEFAULT_STRATEGY, nullptr, 0,
                              /*versionMadeBy=*/0, kUtf8Names, is_large ? 1 : 0) == ZIP_OK);
  for (std::size_t done = 0; done < content.size(); done += kZipPieceBytes) {
    const std::string_view piece = content.substr(done, kZipPieceBytes);
    require_written(zipWriteInFileInZip(archive_.get(), piece.data(),
                                        static_cast<unsigned>(piece.size())) == ZIP_OK);
  }
  require_written(zipCloseFileInZip(archive_.get()) == ZIP_OK);
}

void ZipWriter::commit() {
  require_written(zipClose(archive_.release(), nullptr) == ZIP_OK);
  file_.commit();
}

void ZipWriter::require_written(bool holds) const {
  if (!holds)
    throw Error(text("cannot write {}: {}", path_, std::generic_category().message(errno)));
}

}  // namespace winesap::data
