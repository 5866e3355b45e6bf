#include "formats/photo.hpp"

// Private copies of the functions, as a program that links Winesap may have its own.
#define STB_IMAGE_STATIC
#define STB_IMAGE_IMPLEMENTATION
#define STBI_ONLY_JPEG
#define STBI_ONLY_PNG
#define STBI_NO_STDIO
#define STBI_NO_LINEAR
#define STBI_FAILURE_USERMSG
#ifdef __aarch64__
#define STBI_NEON
#endif
#include <stb/stb_image.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <vector>

#include "formats/input_file.hpp"
#include "formats/zip.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"

namespace winesap::data {
namespace {

constexpr std::int64_t kColours = 3;
constexpr std::uint64_t kLargestPhotoBytes = 1U << 30U;
constexpr std::string_view kJpegStart = "\xFF\xD8";
constexpr std::string_view kPngStart = "\x89PNG\r\n\x1A\n";

/// What lies beyond `bytes` counts as zero, so damaged metadata is merely ignored.
std::uint64_t number_at(std::string_view bytes, std::uint64_t offset, std::size_t size_bytes,
                        bool big_endian = true) {
  if (offset + size_bytes > bytes.size()) return 0;
  std::string part(bytes.substr(offset, size_bytes));
  if (big_endian) std::ranges::reverse(part);
  return little_endian(part);
}

struct Container {
  /// EXIF data in TIFF's form, if there is any.
  std::string_view exif;
  /// The decoder would make up the rest of a JPEG that is cut off.
  bool complete = false;
};

/// Before version 2.28, stb_image writes past a table that claims too many codes.
bool are_huffman_tables(std::string_view segment) {
  constexpr std::size_t kHeaderBytes = 17;
  constexpr std::size_t kMostCodes = 256;
  while (segment.size() >= kHeaderBytes) {
    std::size_t codes = 0;
    for (const char count : segment.substr(1, kHeaderBytes - 1))
      codes += static_cast<std::uint8_t>(count);
    if (codes > kMostCodes || kHeaderBytes + codes > segment.size()) return false;
    segment.remove_prefix(kHeaderBytes + codes);
  }
  return segment.empty();
}

Container inspect_jpeg(std::string_view bytes) {
  constexpr std::string_view kExifStart{"Exif\0\0", 6};
  constexpr std::uint64_t kHuffmanTables = 0xC4;
  constexpr std::uint64_t kFirstRestart = 0xD0;
  constexpr std::uint64_t kEnd = 0xD9;
  constexpr std::uint64_t kExif = 0xE1;
  Container container;
  for (std::size_t offset = 0; (offset = bytes.find('\xFF', offset)) != std::string_view::npos;) {
    const std::uint64_t marker = number_at(bytes, ++offset, 1);
    container.complete = marker == kEnd;
    // These have no segment: a byte of the scan, padding, the start and the restarts.
    if (marker == 0 || marker == 0xFF || (marker >= kFirstRestart && marker < kEnd)) continue;
    const std::uint64_t length = number_at(bytes, offset + 1, 2);
    if (container.complete || length < 2) break;
    const std::string_view segment = bytes.substr(offset + 3, length - 2);
    if (marker == kHuffmanTables && !are_huffman_tables(segment)) break;
    if (marker == kExif && segment.starts_with(kExifStart) && container.exif.empty())
      container.exif = segment.substr(kExifStart.size());
    offset += 1 + length;
  }
  return container;
}

Container inspect_png(std::string_view bytes) {
  Container container;
  for (std::size_t offset = kPngStart.size(); offset + 8 <= bytes.size() && !container.complete;) {
    const std::uint64_t length = number_at(bytes, offset, 4);
    const std::string_view kind = bytes.substr(offset + 4, 4);
    if (kind == "eXIf") container.exif = bytes.substr(offset + 8, length);
    container.complete = kind == "IEND";
    offset += length + 12;
  }
  return container;
}

/// From 1, which is upright, to 8.
std::uint64_t orientation_in(std::string_view exif) {
  constexpr std::uint64_t kOrientationTag = 0x112;
  constexpr std::uint64_t kEntryBytes = 12;
  const auto number = [&](std::uint64_t offset, std::size_t size_bytes) {
    return number_at(exif, offset, size_bytes, exif.starts_with("MM"));
  };
  const std::uint64_t directory = number(4, 4);
  for (std::uint64_t count = 0; count < number(directory, 2); ++count) {
    const std::uint64_t entry = directory + 2 + count * kEntryBytes;
    const std::uint64_t value = number(entry + 8, 2);
    if (number(entry, 2) == kOrientationTag && value >= 1 && value <= 8) return value;
  }
  return 1;
}

/// A centred square turns with its photo, so only the small result has to be turned.
std::string turn_upright(const std::string& planes, std::int64_t side, std::uint64_t orientation) {
  const bool transposed = orientation >= 5;
  const bool columns_reversed = orientation % 4 >= 2;
  const bool rows_reversed = orientation % 4 == 3 || orientation % 4 == 0;
  std::string upright;
  for (std::int64_t colour = 0; colour < kColours; ++colour) {
    for (std::int64_t row = 0; row < side; ++row) {
      for (std::int64_t column = 0; column < side; ++column) {
        std::int64_t y = rows_reversed ? side - 1 - row : row;
        std::int64_t x = columns_reversed ? side - 1 - column : column;
        if (transposed) std::swap(x, y);
        upright += planes[static_cast<std::size_t>((colour * side + y) * side + x)];
      }
    }
  }
  return upright;
}

/// Rewrites RGBA pixels as RGB ones, in place.
void lay_on_white(std::uint8_t* pixels, std::int64_t count) {
  for (std::int64_t pixel = 0; pixel < count; ++pixel) {
    const int alpha = pixels[4 * pixel + 3];
    for (std::int64_t colour = 0; colour < kColours; ++colour) {
      const int darkness = 255 - pixels[4 * pixel + colour];
      pixels[3 * pixel + colour] = static_cast<std::uint8_t>(255 - (darkness * alpha + 127) / 255);
    }
  }
}

struct Taps {
  std::int64_t first = 0;
  std::vector<float> weights;
};

/// For each of `side` results, which together cover the middle `span` of `length` pixels.
std::vector<Taps> filter_taps(std::int64_t length, std::int64_t span, std::int64_t side) {
  const double scale = static_cast<double>(span) / static_cast<double>(side);
  const double reach = std::max(scale, 1.0);
  std::vector<Taps> all;
  for (std::int64_t place = 0; place < side; ++place) {
    const double centre =
        static_cast<double>(length - span) / 2 + (static_cast<double>(place) + 0.5) * scale;
    Taps& taps = all.emplace_back();
    taps.first = std::max<std::int64_t>(std::llround(centre - reach), 0);
    const std::int64_t end = std::min<std::int64_t>(std::llround(centre + reach), length);
    double total = 0;
    for (std::int64_t source = taps.first; source < end; ++source) {
      const double distance = std::abs(static_cast<double>(source) + 0.5 - centre) / reach;
      total += taps.weights.emplace_back(std::max(1 - distance, 0.0));
    }
    for (float& weight : taps.weights) weight = static_cast<float>(weight / total);
  }
  return all;
}

[[noreturn]] void refuse_format(const std::string& path, std::string_view bytes) {
  const bool heif = bytes.size() >= 8 && bytes.substr(4, 4) == "ftyp";
  throw DataError(text("{} is not a JPEG or PNG file{}", path,
                       heif ? "; on a Mac, `sips -s format jpeg` converts HEIC photos" : ""));
}

}  // namespace

std::string fit_square(const Picture& picture, std::int64_t side) {
  const std::int64_t span = std::min(picture.height, picture.width);
  const std::vector<Taps> down = filter_taps(picture.height, span, side);
  const std::vector<Taps> across = filter_taps(picture.width, span, side);
  std::string planes(static_cast<std::size_t>(kColours * side * side), '\0');
  std::vector<float> line(static_cast<std::size_t>(picture.width * kColours));
  for (std::int64_t row = 0; row < side; ++row) {
    std::ranges::fill(line, 0.0F);
    const char* source = picture.pixels.data() + down[row].first * std::ssize(line);
    for (const float weight : down[row].weights) {
      for (float& sum : line)
        sum += weight * static_cast<float>(static_cast<std::uint8_t>(*source++));
    }
    for (std::int64_t place = 0; place < side * kColours; ++place) {
      const std::int64_t colour = place / side;
      const Taps& taps = across[place % side];
      float sum = 0;
      for (std::int64_t tap = 0; tap < std::ssize(taps.weights); ++tap)
        sum += taps.weights[tap] * line[(taps.first + tap) * kColours + colour];
      planes[(colour * side + row) * side + place % side] = static_cast<char>(std::lround(sum));
    }
  }
  return planes;
}

std::string read_photo(const std::string& path, std::int64_t side) {
  const std::string bytes = read_file(path, kLargestPhotoBytes);
  const bool jpeg = bytes.starts_with(kJpegStart);
  if (!jpeg && !bytes.starts_with(kPngStart)) refuse_format(path, bytes);
  const Container container = jpeg ? inspect_jpeg(bytes) : inspect_png(bytes);
  if (!container.complete) throw DataError(text("{} is cut off or damaged; copy it again", path));

  int width = 0;
  int height = 0;
  const std::unique_ptr<std::uint8_t, void (*)(void*)> pixels(
      stbi_load_from_memory(reinterpret_cast<const std::uint8_t*>(bytes.data()),
                            static_cast<int>(bytes.size()), &width, &height, nullptr, jpeg ? 3 : 4),
      stbi_image_free);
  if (!pixels) {
    const char* reason = stbi_failure_reason();
    throw DataError(text("{} cannot be decoded ({}); export it again as a plain JPEG or PNG", path,
                         reason != nullptr ? reason : "it is damaged"));
  }
  const std::int64_t count = std::int64_t{width} * height;
  if (!jpeg) lay_on_white(pixels.get(), count);
  const std::string_view colours(reinterpret_cast<const char*>(pixels.get()),
                                 static_cast<std::size_t>(count * kColours));
  return turn_upright(fit_square({height, width, colours}, side), side,
                      orientation_in(container.exif));
}

}  // namespace winesap::data
