/// Files that tests write for the readers and for the program.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace winesap::test {

/// These return `path`.
std::string write_file(const std::string& path, const std::string& bytes);
std::string write_gzip(const std::string& path, const std::string& bytes);
/// The bytes as they are on the disk.
std::string file_bytes(const std::string& path);

/// An IDX file of unsigned bytes.
std::string idx_bytes(const std::vector<std::uint32_t>& shape, const std::string& elements);

/// `pixels` holds rows of `width` pixels, each of 1 to 4 `channels`.
std::string png_bytes(int width, int channels, const std::string& pixels);
/// Of RGB pixels, with an EXIF orientation unless that is 0.
std::string jpeg_bytes(int width, const std::string& pixels, char orientation = 0);

}  // namespace winesap::test
