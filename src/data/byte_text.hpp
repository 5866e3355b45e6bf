/// Any file as a sequence of bytes, for a model that predicts each from those before it.
#pragma once

#include <string>

#include "winesap/data.hpp"

namespace winesap::data {

constexpr std::int64_t kByteValues = 256;

/// A batch holds int32 inputs [batch, context], and as targets the bytes that follow them.
/// The samples lie end to end, and augmentation shifts each by up to its length.
struct TextSplits {
  Dataset train;
  /// From the end of the file: a tenth of it, or 32 KiB if that is less.
  Dataset test;
  std::int64_t context = 0;
  std::uint64_t size_bytes = 0;
  /// Judged by its first megabyte.
  bool utf8 = false;
};

/// Streams from the mapped file to the default device. A file that is too short for
/// `longest_context` gets a shorter one. Throws DataError.
TextSplits open_text(const std::string& path, std::int64_t longest_context);

}  // namespace winesap::data
