/// An .npy file is a magic string, a version, the length of a header, the header as a Python
/// dictionary, and the elements. An .npz file is a ZIP archive of them.
#include "formats/npy.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "formats/input_file.hpp"
#include "formats/zip.hpp"
#include "support/arithmetic.hpp"
#include "support/environment.hpp"
#include "support/strings.hpp"
#include "support/text.hpp"
#include "support/unicode.hpp"
#include "winesap/error.hpp"

namespace winesap::npy {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr std::size_t kHeaderAlignment = 64;
constexpr std::size_t kLargestNpyHeaderBytes = 1U << 20U;

constexpr std::array<std::pair<DType, std::string_view>, 12> kTypeCodes{{
    {DType::Bool, "b1"},
    {DType::Int8, "i1"},
    {DType::Int16, "i2"},
    {DType::Int32, "i4"},
    {DType::Int64, "i8"},
    {DType::UInt8, "u1"},
    {DType::UInt16, "u2"},
    {DType::UInt32, "u4"},
    {DType::UInt64, "u8"},
    {DType::Float16, "f2"},
    {DType::Float32, "f4"},
    {DType::Float64, "f8"},
}};

/// An array that is whole, but of a type that no tensor has.
class UnsupportedArray : public DataError {
 public:
  using DataError::DataError;
};

/// A folder, or what the Finder adds to an archive.
bool is_archive_clutter(std::string_view member) {
  const std::string_view file = member.substr(member.rfind('/') + 1);
  return member.starts_with("__MACOSX/") || file.empty() || file == ".DS_Store";
}

std::string format_array(const Tensor& tensor) {
  const auto* known = std::ranges::find_if(
      kTypeCodes, [&](const auto& pair) { return pair.first == tensor.dtype(); });
  if (known == kTypeCodes.end()) {
    throw TypeError(text("NumPy's files have no {}; convert to float32, or save as safetensors",
                         to_string(tensor.dtype())));
  }
  const std::size_t element_bytes = size_bytes(tensor.dtype());
  std::string header = text("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                            element_bytes == 1 ? '|' : '<', known->second, join(tensor.shape()),
                            tensor.ndim() == 1 ? "," : "");
  const std::size_t lead_bytes = kMagic.size() + 4;
  header.resize(round_up(lead_bytes + header.size() + 1, kHeaderAlignment) - lead_bytes - 1, ' ');
  header += '\n';

  std::string bytes = std::string(kMagic) + '\1' + '\0';
  data::append_little_endian(bytes, header.size(), 2);
  bytes += header;
  const std::size_t start = bytes.size();
  bytes.resize(start + static_cast<std::size_t>(tensor.size()) * element_bytes);
  tensor.read_bytes(std::as_writable_bytes(std::span(bytes).subspan(start)));
  return bytes;
}

class Header {
 public:
  Header(std::string_view content, const std::string& name) : content_(content), name_(name) {}

  /// Such as "<f4".
  std::string_view type() const {
    const std::string_view value = after_key("descr");
    if (value.starts_with('['))
      throw UnsupportedArray(
          text("{} holds records; save each field as an array of its own", name_));
    const std::size_t end = value.find(value.front(), 1);
    if (end == std::string_view::npos || end < 3) refuse();
    return value.substr(1, end - 1);
  }

  bool fortran_order() const {
    const std::string_view value = after_key("fortran_order");
    if (!value.starts_with("True") && !value.starts_with("False")) refuse();
    return value.starts_with("True");
  }

  Shape shape() const {
    std::string_view rest = after_key("shape");
    if (!data::remove_prefix(rest, "(")) refuse();
    Shape lengths;
    while (!(rest = data::trim(rest)).starts_with(')')) {
      std::int64_t length = 0;
      const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), length);
      if (error != std::errc() || length < 0) refuse();
      lengths.push_back(length);
      if (lengths.size() > data::kLargestRank)
        throw DataError(text("{} has more than {} axes", name_, data::kLargestRank));
      rest.remove_prefix(static_cast<std::size_t>(end - rest.data()));
      data::remove_prefix(rest, "L");  // Python 2 wrote this after a long integer.
      data::remove_prefix(rest, ",");
    }
    return lengths;
  }

  [[noreturn]] void refuse() const {
    throw DataError(text("{} is damaged: its header cannot be read; copy it again", name_));
  }

 private:
  std::string_view after_key(std::string_view key) const {
    const std::size_t colon = content_.find(':', content_.find(key));
    if (colon == std::string_view::npos) refuse();
    const std::string_view value = data::trim(content_.substr(colon + 1));
    if (value.empty()) refuse();
    return value;
  }

  std::string_view content_;
  const std::string& name_;
};

DType dtype_named(std::string_view type, const std::string& name) {
  const auto* known = std::ranges::find_if(
      kTypeCodes, [&](const auto& pair) { return pair.second == type.substr(1); });
  if (known != kTypeCodes.end()) return known->first;
  if (!data::is_utf8(type)) throw DataError(text("{} is damaged: its dtype cannot be read", name));
  throw UnsupportedArray(text("{} holds {}; save bools or real numbers", name,
                              type[1] == 'O'
                                  ? "Python objects as a pickle, which Winesap never reads"
                                  : text("the dtype {}, which Winesap lacks", type)));
}

void require_elements(const data::HostArray& array, const std::string& name) {
  // Zeros are left out of the product at first, so that an empty array cannot hide huge axes.
  auto needed_bytes = static_cast<std::int64_t>(size_bytes(array.dtype));
  for (const std::int64_t length : array.shape) {
    if (__builtin_mul_overflow(needed_bytes, std::max<std::int64_t>(length, 1), &needed_bytes))
      throw DataError(text("{} has the impossible shape {}", name, to_string(array.shape)));
  }
  if (std::ranges::count(array.shape, Size(0)) > 0) needed_bytes = 0;
  if (std::cmp_equal(needed_bytes, array.bytes.size())) return;
  const bool cut = std::cmp_greater(needed_bytes, array.bytes.size());
  throw DataError(text("{} {}: its shape {} needs {} bytes, and it holds {}", name,
                       cut ? "is cut off" : "holds more than one array", to_string(array.shape),
                       needed_bytes, array.bytes.size()));
}

data::HostBytes to_row_major(const data::HostArray& array, bool fortran_order, bool big_endian) {
  const std::string_view source = array.bytes.view();
  const std::size_t width = size_bytes(array.dtype);
  Shape steps(array.shape.size());
  auto step = static_cast<std::int64_t>(width);
  for (std::size_t count = 0; count < steps.size(); ++count) {
    const std::size_t axis = fortran_order ? count : steps.size() - 1 - count;
    steps[axis] = std::exchange(step, step * array.shape[axis]);
  }

  data::Spool result;
  Shape position(steps.size());
  std::string pending;
  std::int64_t offset = 0;
  for (std::size_t done = 0; done < source.size(); done += width) {
    const std::string_view element = source.substr(static_cast<std::size_t>(offset), width);
    big_endian ? pending.append(element.rbegin(), element.rend()) : pending.append(element);
    if (pending.size() >= 1U << 20U) result.append(std::exchange(pending, {}));
    for (std::size_t axis = steps.size(); axis-- > 0;) {
      offset += steps[axis];
      if (++position[axis] < array.shape[axis]) break;
      offset -= steps[axis] * std::exchange(position[axis], 0);
    }
  }
  result.append(pending);
  return std::move(result).finish();
}

}  // namespace

data::HostArray parse(const data::HostBytes& bytes, const std::string& name) {
  const std::string_view all = bytes.view();
  if (!kMagic.starts_with(all.substr(0, kMagic.size()))) {
    throw DataError(text("{} is not an .npy file{}", name,
                         all.starts_with("PK") ? "; it is an archive, so load it as .npz" : ""));
  }
  auto next = [&, offset = kMagic.size()](std::size_t count) mutable {
    if (offset + count > all.size())
      throw DataError(text("{} is cut off within its header; copy it again", name));
    return all.substr(std::exchange(offset, offset + count), count);
  };
  const int version = static_cast<std::uint8_t>(next(2).front());
  if (version < 1 || version > 3)
    throw DataError(text("{} has .npy version {}, and 1 to 3 can be read", name, version));
  const std::uint64_t header_bytes = data::little_endian(next(version == 1 ? 2 : 4));
  if (header_bytes > kLargestNpyHeaderBytes) {
    throw DataError(text("{} claims a header of {} bytes, beyond the limit of {}; is it damaged?",
                         name, header_bytes, describe_bytes(kLargestNpyHeaderBytes)));
  }
  const std::string_view content = next(header_bytes);
  const Header header(content, name);

  data::HostArray array{header.shape(), dtype_named(header.type(), name),
                        bytes.part(static_cast<std::uint64_t>(content.end() - all.begin()))};
  require_elements(array, name);
  const bool big_endian = header.type().starts_with('>');
  if (big_endian || header.fortran_order())
    array.bytes = to_row_major(array, header.fortran_order(), big_endian);
  return array;
}

data::HostArray open(const std::string& path) { return parse(data::HostBytes::map(path), path); }

void save(const std::string& path, const Tensor& tensor) {
  StagedFile file(path);
  file.append(format_array(tensor));
  file.commit();
}

void save_archive(const std::string& path, const std::map<std::string, Tensor>& tensors,
                  bool compressed) {
  data::ZipWriter archive(path);
  for (const auto& [name, tensor] : tensors)
    archive.add(name + ".npy", format_array(tensor), compressed);
  archive.commit();
}

Tensor load(const std::string& path) { return open(path).upload(); }

Archive read_archive(const std::string& path) {
  const data::ZipReader zip(path);
  Archive archive;
  for (const std::string& member : zip.names()) {
    if (is_archive_clutter(member)) continue;
    if (!data::is_utf8(member))
      throw DataError(text("{} has a name that is not UTF-8 text; save it with NumPy", path));
    std::string_view name = member;
    const bool is_named_as_array = data::remove_suffix(name, ".npy");
    const std::string place = text("{} in {}", member, path);
    const data::HostBytes bytes = zip.read(member);
    try {
      if (!is_named_as_array && !bytes.view().starts_with(kMagic))
        throw UnsupportedArray(text("{} is not an array", place));
      archive.tensors.emplace(name, parse(bytes, place).upload());
    } catch (const UnsupportedArray& error) {
      archive.left_out.emplace(name, error.what());
    }
  }
  for (const auto& [name, reason] : archive.left_out) {
    if (archive.tensors.empty()) throw DataError(reason);
    log_line(LogLevel::Warning, text("leaving out \"{}\", as {}", name, reason));
  }
  return archive;
}

std::map<std::string, Tensor> load_archive(const std::string& path) {
  return read_archive(path).tensors;
}

}  // namespace winesap::npy
