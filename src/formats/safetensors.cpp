/// A file is a little-endian 64-bit length, a JSON header of that length, and the tensors' bytes,
/// which the header's offsets must cover with no gap and no overlap.
#include "formats/safetensors.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <fstream>

#include "formats/input_file.hpp"
#include "formats/json.hpp"
#include "support/arithmetic.hpp"
#include "support/text.hpp"
#include "support/unicode.hpp"
#include "winesap/error.hpp"

namespace winesap::safetensors {
namespace {

using data::Json;
using data::kLargestRank;
using LengthBytes = std::array<char, sizeof(std::uint64_t)>;

static_assert(std::endian::native == std::endian::little);

constexpr const char* kMetadataKey = "__metadata__";
/// The reference library's own limit.
constexpr std::uint64_t kLargestHeaderBytes = 100'000'000;

constexpr std::array<std::pair<DType, std::string_view>, 13> kTypeNames{{
    {DType::Bool, "BOOL"},
    {DType::Int8, "I8"},
    {DType::Int16, "I16"},
    {DType::Int32, "I32"},
    {DType::Int64, "I64"},
    {DType::UInt8, "U8"},
    {DType::UInt16, "U16"},
    {DType::UInt32, "U32"},
    {DType::UInt64, "U64"},
    {DType::Float16, "F16"},
    {DType::BFloat16, "BF16"},
    {DType::Float32, "F32"},
    {DType::Float64, "F64"},
}};

struct Entry {
  std::string name;
  DType dtype = DType::Float32;
  Shape shape;
  std::int64_t begin = 0;
  std::int64_t end = 0;
};

std::string_view type_name(DType dtype) {
  return std::ranges::find_if(kTypeNames, [&](const auto& pair) { return pair.first == dtype; })
      ->second;
}

void require_utf8(const std::string& written) {
  if (!data::is_utf8(written))
    throw UsageError("safetensors: names and metadata must be UTF-8 text");
}

/// Wider types come first, which aligns every tensor for a reader that maps the file.
std::vector<Entry> lay_out(const std::map<std::string, Tensor>& tensors) {
  std::vector<Entry> entries;
  std::int64_t offset = 0;
  for (const std::int64_t element_bytes : {8, 4, 2, 1}) {
    for (const auto& [name, tensor] : tensors) {
      if (std::cmp_not_equal(size_bytes(tensor.dtype()), element_bytes)) continue;
      if (name == kMetadataKey)
        throw UsageError(text("safetensors: no tensor may be named {}", name));
      require_utf8(name);
      entries.push_back(
          {name, tensor.dtype(), tensor.shape(), offset, offset + tensor.size() * element_bytes});
      offset = entries.back().end;
    }
  }
  return entries;
}

std::string format_header(const std::vector<Entry>& entries, const Metadata& metadata) {
  Json::Members members;
  for (const Entry& entry : entries) {
    members.emplace_back(entry.name,
                         Json::object({{"dtype", type_name(entry.dtype)},
                                       {"shape", Json::list_of(entry.shape)},
                                       {"data_offsets", Json::list({entry.begin, entry.end})}}));
  }
  for (const auto& [key, value] : metadata) {
    require_utf8(key);
    require_utf8(value);
  }
  if (!metadata.empty())
    members.emplace_back(kMetadataKey, Json::object({metadata.begin(), metadata.end()}));
  std::string header = Json::object(members).dump();
  header.resize(round_up(header.size(), sizeof(LengthBytes)), ' ');
  return header;
}

/// An open file whose header has been checked against its size.
class Reader {
 public:
  explicit Reader(const std::string& path) : path_(path) {
    data::require_file(path);
    stream_.open(path, std::ios::binary | std::ios::ate);
    if (!stream_) throw DataError(text("cannot read {}; check its permissions", path));
    left_bytes_ = static_cast<std::uint64_t>(stream_.tellg());
    stream_.seekg(0);

    LengthBytes length{};
    std::ranges::copy(read(length.size()), length.begin());
    const auto header_bytes = std::bit_cast<std::uint64_t>(length);
    if (header_bytes > kLargestHeaderBytes) {
      throw DataError(
          text("{} is not a safetensors file: it claims a header of {} bytes", path, header_bytes));
    }
    for (const auto& [name, value] :
         Json::parse(read(header_bytes), "the header of " + path).members()) {
      if (name != kMetadataKey) {
        entries_.push_back(parse_entry(name, value));
      } else if (!value.is_null()) {
        for (const auto& [key, item] : value.members()) metadata_[key] = item.string();
      }
    }
    check_offsets();
  }

  const Metadata& metadata() const { return metadata_; }

  std::map<std::string, Tensor> read_tensors() {
    std::map<std::string, Tensor> tensors;
    for (const Entry& entry : entries_) {
      std::string bytes = read(static_cast<std::uint64_t>(entry.end - entry.begin));
      if (entry.dtype == DType::Bool)
        std::ranges::replace_if(bytes, [](char byte) { return byte != 0; }, '\1');
      tensors.emplace(entry.name, Tensor::from_bytes(std::as_bytes(std::span(bytes)), entry.shape,
                                                     entry.dtype));
    }
    return tensors;
  }

 private:
  void require_bytes(std::uint64_t count) const {
    if (count <= left_bytes_) return;
    throw DataError(text("{} is cut off: at least {} more bytes are needed; copy it again", path_,
                         count - left_bytes_));
  }

  std::string read(std::uint64_t count) {
    require_bytes(count);
    std::string bytes(count, '\0');
    if (!stream_.read(bytes.data(), std::ssize(bytes)))
      throw DataError(text("cannot read all of {}", path_));
    left_bytes_ -= count;
    return bytes;
  }

  [[noreturn]] void refuse(const std::string& name, const std::string& fault) const {
    throw DataError(text("{}: the tensor \"{}\" {}", path_, name, fault));
  }

  Entry parse_entry(const std::string& name, const Json& value) const {
    const std::string type = value.at("dtype").string();
    const auto* known =
        std::ranges::find_if(kTypeNames, [&](const auto& pair) { return pair.second == type; });
    if (known == kTypeNames.end())
      refuse(name, text("has the dtype {}, which Winesap lacks", type));
    const Shape shape = value.at("shape").integers();
    if (shape.size() > kLargestRank) refuse(name, text("has more than {} axes", kLargestRank));
    const std::vector<std::int64_t> offsets = value.at("data_offsets").integers();
    if (offsets.size() != 2 || offsets[0] < 0 || offsets[1] < offsets[0])
      refuse(name, "has damaged offsets");

    // Zeros are left out of the product at first, so that an empty tensor cannot hide huge axes.
    auto needed_bytes = static_cast<std::int64_t>(size_bytes(known->first));
    for (const std::int64_t length : shape) {
      if (length < 0 ||
          __builtin_mul_overflow(needed_bytes, std::max<std::int64_t>(length, 1), &needed_bytes)) {
        refuse(name, text("has the impossible shape {}", to_string(shape)));
      }
    }
    if (std::ranges::count(shape, Size(0)) > 0) needed_bytes = 0;
    if (needed_bytes != offsets[1] - offsets[0]) {
      refuse(name, text("has {} bytes, and its shape {} needs {}", offsets[1] - offsets[0],
                        to_string(shape), needed_bytes));
    }
    return {name, known->first, shape, offsets[0], offsets[1]};
  }

  void check_offsets() {
    std::ranges::sort(entries_, {},
                      [](const Entry& entry) { return std::pair(entry.begin, entry.end); });
    std::int64_t offset = 0;
    for (const Entry& entry : entries_) {
      if (entry.begin != offset) refuse(entry.name, "overlaps another, or follows a gap");
      offset = entry.end;
    }
    require_bytes(static_cast<std::uint64_t>(offset));
    if (std::cmp_less(offset, left_bytes_))
      throw DataError(text("{} holds bytes after its last tensor", path_));
  }

  std::string path_;
  std::ifstream stream_;
  std::uint64_t left_bytes_ = 0;
  std::vector<Entry> entries_;
  Metadata metadata_;
};

}  // namespace

void write(StagedFile& file, const std::map<std::string, Tensor>& tensors,
           const Metadata& metadata) {
  const std::vector<Entry> entries = lay_out(tensors);
  const std::string header = format_header(entries, metadata);
  const auto length = std::bit_cast<LengthBytes>(std::uint64_t{header.size()});
  file.append({length.data(), length.size()});
  file.append(header);
  std::string bytes;
  for (const Entry& entry : entries) {
    bytes.resize(static_cast<std::size_t>(entry.end - entry.begin));
    tensors.at(entry.name).read_bytes(std::as_writable_bytes(std::span(bytes)));
    file.append(bytes);
  }
}

void save(const std::string& path, const std::map<std::string, Tensor>& tensors,
          const Metadata& metadata) {
  StagedFile file(path);
  write(file, tensors, metadata);
  file.commit();
}

std::map<std::string, Tensor> load(const std::string& path) { return Reader(path).read_tensors(); }

Metadata load_metadata(const std::string& path) { return Reader(path).metadata(); }

}  // namespace winesap::safetensors
