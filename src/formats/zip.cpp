/// An archive is each member behind a local header, a directory with an entry for each, and an end
/// record. A 32-bit field of all ones means that the value is in a ZIP64 record.
#include "formats/zip.hpp"

#include <zlib.h>

#include <algorithm>
#include <initializer_list>
#include <memory>
#include <new>
#include <utility>

#include "formats/input_file.hpp"
#include "formats/json.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"

namespace winesap::data {
namespace {

constexpr std::string_view kLocalHeader = "PK\3\4";
constexpr std::string_view kDirectoryEntry = "PK\1\2";
constexpr std::string_view kEndRecord = "PK\5\6";
constexpr std::string_view kWideEndRecord = "PK\6\6";
constexpr std::string_view kWideEndLocator = "PK\6\7";
constexpr std::uint64_t kEndRecordBytes = 22;
constexpr std::uint64_t kLocatorBytes = 20;
constexpr std::uint64_t kWideFieldsTag = 1;
constexpr std::uint64_t kElsewhere = 0xFFFFFFFF;
constexpr std::uint64_t kWideVersion = 45;
constexpr std::uint64_t kStored = 0;
constexpr std::uint64_t kDeflated = 8;

struct Field {
  std::uint64_t value;
  int size_bytes;
};

std::string pack(std::initializer_list<Field> fields) {
  std::string bytes;
  for (const Field& field : fields) append_little_endian(bytes, field.value, field.size_bytes);
  return bytes;
}

std::uint64_t checksum_of(std::string_view bytes) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

/// Runs zlib in pieces, as its counts have 32 bits. Gives up once the output passes `most_bytes`.
std::optional<HostBytes> run_codec(std::string_view input, bool compress,
                                   std::uint64_t most_bytes) {
  constexpr std::size_t kPieceBytes = 1U << 18U;
  constexpr int kUsualMemoryLevel = 8;
  z_stream stream{};
  int status = compress ? deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, -MAX_WBITS,
                                       kUsualMemoryLevel, Z_DEFAULT_STRATEGY)
                        : inflateInit2(&stream, -MAX_WBITS);
  if (status != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> end(&stream,
                                                          compress ? deflateEnd : inflateEnd);
  Spool output;
  std::string piece(kPieceBytes, '\0');
  for (std::uint64_t made_bytes = 0; status == Z_OK && made_bytes <= most_bytes;) {
    if (stream.avail_in == 0) {
      stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(input.data()));
      stream.avail_in = static_cast<uInt>(std::min(input.size(), kPieceBytes));
      input.remove_prefix(stream.avail_in);
    }
    stream.next_out = reinterpret_cast<Bytef*>(piece.data());
    stream.avail_out = kPieceBytes;
    status = compress ? deflate(&stream, input.empty() ? Z_FINISH : Z_NO_FLUSH)
                      : inflate(&stream, Z_NO_FLUSH);
    output.append(std::string_view(piece).substr(0, kPieceBytes - stream.avail_out));
    made_bytes += kPieceBytes - stream.avail_out;
  }
  if (status != Z_STREAM_END) return std::nullopt;
  return std::move(output).finish();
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
  if (!file_.view().starts_with("PK"))
    throw DataError(text("{} is not an .npz file: it is no ZIP archive", path_));
  // Only a comment may follow the end record.
  const std::uint64_t tail = file_.size() - std::min(file_.size(), kEndRecordBytes + 0xFFFF);
  const std::size_t found = file_.view().substr(tail).rfind(kEndRecord);
  if (found == std::string_view::npos) refuse_damaged();
  const std::uint64_t end = tail + found;
  std::uint64_t count = number(end + 10, 2);
  std::uint64_t directory_bytes = number(end + 12, 4);
  std::uint64_t offset = number(end + 16, 4);
  if (end >= kLocatorBytes && part(end - kLocatorBytes, 4).view() == kWideEndLocator) {
    const std::uint64_t wide_end = number(end - kLocatorBytes + 8, 8);
    if (part(wide_end, 4).view() != kWideEndRecord) refuse_damaged();
    count = number(wide_end + 32, 8);
    directory_bytes = number(wide_end + 40, 8);
    offset = number(wide_end + 48, 8);
  }
  // No checksum covers the count, and too low a one would drop members in silence.
  const std::uint64_t directory_end = offset + directory_bytes;
  for (; count > 0; --count) offset = read_entry(offset);
  if (offset != directory_end) refuse_damaged();
}

std::uint64_t ZipReader::read_entry(std::uint64_t offset) {
  if (part(offset, 4).view() != kDirectoryEntry) refuse_damaged();
  Member member{.flags = number(offset + 8, 2),
                .method = number(offset + 10, 2),
                .checksum = number(offset + 16, 4),
                .size_bytes = number(offset + 24, 4),
                .stored_bytes = number(offset + 20, 4),
                .header_offset = number(offset + 42, 4)};
  const HostBytes name = part(offset + 46, number(offset + 28, 2));
  const std::uint64_t extras = offset + 46 + name.size();
  const std::uint64_t extras_end = extras + number(offset + 30, 2);
  for (std::uint64_t extra = extras; extra + 4 <= extras_end; extra += 4 + number(extra + 2, 2)) {
    if (number(extra, 2) != kWideFieldsTag) continue;
    std::uint64_t next = extra + 4;
    for (std::uint64_t* field : {&member.size_bytes, &member.stored_bytes, &member.header_offset}) {
      if (*field == kElsewhere) *field = number(std::exchange(next, next + 8), 8);
    }
  }
  // Nor does one cover the name, but the archive holds that twice.
  const std::uint64_t header = member.header_offset;
  if (part(header, 4).view() != kLocalHeader ||
      part(header + 30, number(header + 26, 2)).view() != name.view()) {
    refuse_damaged();
  }
  members_[std::string(name.view())] = member;
  return extras_end + number(offset + 32, 2);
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
  const Member& member = found->second;
  if ((member.flags & 1U) != 0 || (member.method != kStored && member.method != kDeflated)) {
    throw DataError(
        text("{} is encrypted, or compressed in an unusual way; save it with NumPy", path_));
  }
  if (member.method == kDeflated && member.size_bytes > kLargestFileBytes) {
    throw DataError(
        text("{}: {} would decompress to {}, beyond the limit of {}; save it "
             "without compression",
             path_, name, describe_bytes(member.size_bytes), describe_bytes(kLargestFileBytes)));
  }
  const std::uint64_t header = member.header_offset;
  std::optional<HostBytes> content =
      part(header + 30 + number(header + 26, 2) + number(header + 28, 2), member.stored_bytes);
  if (member.method == kDeflated) content = run_codec(content->view(), false, member.size_bytes);
  if (!content || content->size() != member.size_bytes ||
      checksum_of(content->view()) != member.checksum) {
    refuse_damaged();
  }
  return *content;
}

HostBytes ZipReader::part(std::uint64_t offset, std::uint64_t size_bytes) const {
  if (offset > file_.size() || size_bytes > file_.size() - offset) refuse_damaged();
  return file_.part(offset, size_bytes);
}

std::uint64_t ZipReader::number(std::uint64_t offset, std::uint64_t size_bytes) const {
  return little_endian(part(offset, size_bytes).view());
}

void ZipReader::refuse_damaged() const {
  throw DataError(text("{} is cut off or damaged; copy it again", path_));
}

// Always in the ZIP64 form, so that small files take the same path as huge ones.
void ZipWriter::add(const std::string& name, std::string_view content, bool compressed) {
  constexpr std::uint64_t kUtf8Names = 1U << 11U;
  constexpr std::uint64_t kFirstOfJanuary1980 = 0x21;
  if (name.size() > 0xFFFF || !is_utf8(name))
    throw UsageError("the name of an array must be UTF-8 text of less than 64 KiB");
  const HostBytes deflated =
      compressed ? run_codec(content, true, UINT64_MAX).value() : HostBytes();
  const std::string_view stored = compressed ? deflated.view() : content;

  const std::string common = pack({{kWideVersion, 2},
                                   {kUtf8Names, 2},
                                   {compressed ? kDeflated : kStored, 2},
                                   {0, 2},
                                   {kFirstOfJanuary1980, 2},
                                   {checksum_of(content), 4},
                                   {kElsewhere, 4},
                                   {kElsewhere, 4},
                                   {name.size(), 2}});
  const std::string sizes = pack({{content.size(), 8}, {stored.size(), 8}});
  const std::string header = std::string(kLocalHeader) + common + pack({{20, 2}}) + name +
                             pack({{kWideFieldsTag, 2}, {16, 2}}) + sizes;
  directory_ += std::string(kDirectoryEntry) + pack({{kWideVersion, 2}}) + common +
                pack({{28, 2}, {0, 6}, {0, 4}, {kElsewhere, 4}}) + name +
                pack({{kWideFieldsTag, 2}, {24, 2}}) + sizes + pack({{written_bytes_, 8}});
  file_.append(header);
  file_.append(stored);
  written_bytes_ += header.size() + stored.size();
  ++count_;
}

void ZipWriter::commit() {
  file_.append(directory_);
  // NumPy knows an empty archive by an end record at its very start.
  if (count_ > 0) {
    file_.append(std::string(kWideEndRecord) +
                 pack({{44, 8}, {kWideVersion, 2}, {kWideVersion, 2}, {0, 8}}) +
                 pack({{count_, 8}, {count_, 8}, {directory_.size(), 8}, {written_bytes_, 8}}));
    file_.append(std::string(kWideEndLocator) +
                 pack({{0, 4}, {written_bytes_ + directory_.size(), 8}, {1, 4}}));
  }
  const Field count{std::min<std::uint64_t>(count_, 0xFFFF), 2};
  file_.append(std::string(kEndRecord) +
               pack({{0, 4},
                     count,
                     count,
                     {std::min<std::uint64_t>(directory_.size(), kElsewhere), 4},
                     {std::min(written_bytes_, kElsewhere), 4},
                     {0, 2}}));
  file_.commit();
}

}  // namespace winesap::data
