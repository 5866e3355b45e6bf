#include "data/byte_text.hpp"

#include <algorithm>

#include "data/dataset.hpp"
#include "support/text.hpp"
#include "support/unicode.hpp"
#include "winesap/error.hpp"
#include "winesap/ops.hpp"

namespace winesap::data {
namespace {

/// Windows of `width` bytes, which start `context` bytes apart.
Dataset windows_of(const HostBytes& bytes, std::int64_t width, std::int64_t context) {
  const std::int64_t count = (static_cast<std::int64_t>(bytes.size()) - width) / context + 1;
  return DatasetAccess::stream({{{count, width}, DType::UInt8, bytes, context}});
}

bool starts_as_utf8(std::string_view bytes) {
  std::size_t end = std::min<std::size_t>(bytes.size(), 1U << 20U);
  while (end > 0 && end < bytes.size() && (static_cast<std::uint8_t>(bytes[end]) & 0xC0U) == 0x80U)
    --end;
  return is_utf8(bytes.substr(0, end));
}

}  // namespace

TextSplits open_text(const std::string& path, std::int64_t longest_context) {
  constexpr std::int64_t kFewestBytes = 20;
  constexpr std::int64_t kMostTestBytes = 1 << 15;
  const HostBytes bytes = HostBytes::map(path);
  const auto size = static_cast<std::int64_t>(bytes.size());
  if (size < kFewestBytes) {
    throw DataError(text("{} holds {} bytes, and a text to train on needs at least {}", path, size,
                         kFewestBytes));
  }
  if (bytes.view().starts_with("\x1F\x8B"))
    throw DataError(text("{} is compressed; unpack it with gunzip first", path));

  const std::int64_t test_bytes = std::min(size / 10, kMostTestBytes);
  const std::int64_t context = std::min(longest_context, test_bytes - 1);
  const auto shift = [context](const Tensor& windows) {
    return squeeze(random_crop(expand_dims(windows, 1), {1, context + 1}), 1);
  };
  const auto pair_up = [context](const Batch& batch) {
    const Tensor symbols = astype(batch.inputs, DType::Int32);
    return Batch{slice(symbols, 1, 0, context), slice(symbols, 1, 1, context + 1)};
  };
  return {windows_of(bytes.part(0, size - test_bytes), 2 * context, context)
              .augment(shift)
              .map(pair_up),
          windows_of(bytes.part(size - test_bytes), context + 1, context).map(pair_up), context,
          bytes.size(), starts_as_utf8(bytes.view())};
}

}  // namespace winesap::data
