#define STB_IMAGE_WRITE_STATIC
#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STBI_WRITE_NO_STDIO
#include <stb/stb_image_write.h>

#include "support/files.hpp"

namespace winesap::test {
namespace {

void append_encoded(void* bytes, void* more, int count) {
  static_cast<std::string*>(bytes)->append(static_cast<const char*>(more), count);
}

}  // namespace

std::string png_bytes(int width, int channels, const std::string& pixels) {
  std::string bytes;
  stbi_write_png_to_func(append_encoded, &bytes, width,
                         static_cast<int>(pixels.size()) / width / channels, channels,
                         pixels.data(), 0);
  return bytes;
}

std::string jpeg_bytes(int width, const std::string& pixels, char orientation) {
  std::string bytes;
  stbi_write_jpg_to_func(append_encoded, &bytes, width, static_cast<int>(pixels.size()) / width / 3,
                         3, pixels.data(), 100);
  if (orientation == 0) return bytes;
  using namespace std::string_literals;
  return bytes.insert(2,
                      "\xFF\xE1\0\x22"
                      "Exif\0\0MM\0*\0\0\0\x08\0\1\1\x12\0\3\0\0\0\1\0"s +
                          orientation + std::string(6, '\0'));
}

}  // namespace winesap::test
