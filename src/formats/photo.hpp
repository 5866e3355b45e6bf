/// One JPEG or PNG file, from its bytes to the square of pixels that a model takes.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace winesap::data {

/// Rows of interleaved red, green and blue bytes.
struct Picture {
  std::int64_t height = 0;
  std::int64_t width = 0;
  std::string_view pixels;
};

/// The largest centred square, scaled to `side`, as three planes. The filter is a triangle as wide
/// as the scale, so that fine detail is averaged and does not alias.
std::string fit_square(const Picture& picture, std::int64_t side);

/// As `fit_square`, and upright as the file's EXIF data says. What is transparent becomes white.
/// Throws DataError, naming the file, if it is no JPEG or PNG, or is damaged.
std::string read_photo(const std::string& path, std::int64_t side);

}  // namespace winesap::data
