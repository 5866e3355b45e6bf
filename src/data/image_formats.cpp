/// The two binary image formats: IDX, as MNIST has it, and CIFAR-10's records.
#include <string_view>

#include "data/images.hpp"
#include "formats/input_file.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"

namespace winesap::data {
namespace {

constexpr std::size_t kLargestIdxRank = 4;

struct IdxArray {
  Shape shape;
  std::string bytes;
};

/// The header is two zeros, a type, a rank, and a big-endian 32-bit length for each axis.
Shape read_idx_header(InputFile& file, const std::string& path) {
  const auto read_word = [&] {
    const std::string bytes = file.read(4);
    if (bytes.size() < 4) throw DataError(text("{} is cut off within its IDX header", path));
    std::uint32_t word = 0;
    for (const char byte : bytes) word = word << 8U | static_cast<std::uint8_t>(byte);
    return word;
  };
  constexpr std::uint32_t kUnsignedByte = 0x08;
  const std::uint32_t magic = read_word();
  const std::uint32_t type = magic >> 8U;
  const std::uint32_t rank = magic & 0xFFU;
  if (type > 0xFFU)
    throw DataError(text("{} is not an IDX file: it does not start with two zero bytes", path));
  if (type != kUnsignedByte) {
    throw DataError(
        text("{} holds IDX type {:#04x}, and only unsigned bytes (0x08) can be read", path, type));
  }
  if (rank == 0 || rank > kLargestIdxRank) {
    throw DataError(
        text("{} has {} axes, and an IDX file may have 1 to {}", path, rank, kLargestIdxRank));
  }
  Shape shape(rank);
  for (Size& length : shape) length = read_word();
  return shape;
}

IdxArray read_idx(const std::string& path) {
  InputFile file(path);
  IdxArray array{read_idx_header(file, path), {}};
  double promised_bytes = 1;
  for (const std::int64_t length : array.shape) promised_bytes *= static_cast<double>(length);
  if (promised_bytes == 0)
    throw DataError(text("{} is empty: its shape is {}", path, to_string(array.shape)));
  if (promised_bytes > static_cast<double>(kLargestFileBytes)) {
    throw DataError(text("{} claims the shape {}, beyond the limit of {}; is its header damaged?",
                         path, to_string(array.shape), describe_bytes(kLargestFileBytes)));
  }

  const auto expected_bytes = static_cast<std::uint64_t>(promised_bytes);
  array.bytes = file.read(expected_bytes);
  if (array.bytes.size() < expected_bytes) {
    throw DataError(text(
        "{} is cut off: its shape {} needs {} bytes, and it holds {}; copy or download it again",
        path, to_string(array.shape), expected_bytes, array.bytes.size()));
  }
  if (!file.read(1).empty()) {
    throw DataError(
        text("{} holds more bytes than its shape {} accounts for", path, to_string(array.shape)));
  }
  return array;
}

}  // namespace

Images read_idx_images(const std::string& path) {
  IdxArray array = read_idx(path);
  return to_images({array.shape, DType::UInt8, std::move(array.bytes)}, path);
}

std::vector<std::int32_t> read_idx_labels(const std::string& path) {
  const IdxArray array = read_idx(path);
  if (array.shape.front() != std::ssize(array.bytes)) {
    throw DataError(
        text("{} has shape {}, and labels have one axis", path, to_string(array.shape)));
  }
  std::vector<std::int32_t> labels;
  for (const char byte : array.bytes) labels.push_back(static_cast<std::uint8_t>(byte));
  return labels;
}

Images read_cifar_batches(const std::vector<std::string>& paths) {
  constexpr std::size_t kRecordBytes = 1 + 3 * 32 * 32;
  constexpr int kClasses = 10;
  Images images;
  std::string pixels;
  for (const std::string& path : paths) {
    const std::string bytes = read_file(path);
    if (bytes.empty() || bytes.size() % kRecordBytes != 0) {
      throw DataError(text(
          "{} is cut off, or not CIFAR-10: its {} bytes are no whole number of {}-byte records",
          path, bytes.size(), kRecordBytes));
    }
    for (std::size_t start = 0; start < bytes.size(); start += kRecordBytes) {
      const int label = static_cast<std::uint8_t>(bytes[start]);
      if (label >= kClasses) {
        throw DataError(
            text("{} is damaged, or not CIFAR-10: record {} has the label {}, and labels end at 9",
                 path, start / kRecordBytes + 1, label));
      }
      images.labels.push_back(label);
      pixels.append(bytes, start + 1, kRecordBytes - 1);
    }
  }
  images.pixels = std::move(pixels);
  images.shape = {std::ssize(images.labels), 3, 32, 32};
  return images;
}

}  // namespace winesap::data
