/// Arrays that are not on a device: in host memory, or in a mapped file.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "platform/mapped_file.hpp"
#include "platform/staged_file.hpp"
#include "winesap/tensor.hpp"

namespace winesap::data {

/// Immutable bytes and a cheap handle.
class HostBytes {
 public:
  HostBytes() = default;
  HostBytes(std::string bytes);
  /// Throws DataError.
  static HostBytes map(const std::string& path);

  std::uint64_t size() const { return view_.size(); }
  /// Throws DataError if the file beneath has been cut short.
  std::string_view view() const;
  HostBytes part(std::uint64_t offset, std::uint64_t size_bytes = std::string_view::npos) const;
  /// Starts reading a part from the disk.
  void prefetch(std::uint64_t offset, std::uint64_t size_bytes) const;

 private:
  std::shared_ptr<const std::string> memory_;
  std::shared_ptr<const MappedFile> file_;
  std::string_view view_;
};

/// Collects bytes in memory, and past a limit in a file of the cache that has no name afterwards.
class Spool {
 public:
  /// By default an eighth of the machine's memory.
  explicit Spool(std::optional<std::uint64_t> memory_limit_bytes = std::nullopt);

  void append(std::string_view bytes);
  HostBytes finish() &&;

 private:
  std::uint64_t memory_limit_bytes_;
  std::string memory_;
  std::optional<StagedFile> file_;
};

/// Row-major elements. A row is what one index of the first axis picks.
struct HostArray {
  Shape shape;
  DType dtype = DType::UInt8;
  HostBytes bytes;
  /// From the start of a row to that of the next, if the rows are windows that overlap.
  std::optional<std::uint64_t> row_step_bytes = std::nullopt;

  std::uint64_t row_bytes() const;

  /// These copy to the default device. A row out of range throws IndexError.
  Tensor upload() const;
  Tensor upload_rows(std::span<const std::int32_t> rows) const;
  void prefetch_rows(std::span<const std::int32_t> rows) const;
};

}  // namespace winesap::data
