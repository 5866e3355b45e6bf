/// How a traced function sees the plain arrays that were there before it.
#pragma once

#include <unordered_map>

#include "binding.hpp"

namespace winesap::python {

/// Notes which older arrays this thread reads, and holds back its writes to them, as a
/// `TransformScope` does for variables. Everything here needs the GIL.
class ArrayScope {
 public:
  /// The array's value as the open scopes see it.
  static Tensor read(Handle& array);
  /// False if the write is not the innermost scope's concern.
  static bool hold_back(Handle& array, const Tensor& value);

  void open();
  void close();

  /// Makes the array read as `value`, until it is written. The caller keeps the array alive.
  void substitute(Handle& array, const Tensor& value) { substitutes_.emplace(&array, value); }

  /// The arrays that were read before any write to them, in order.
  const std::vector<nb::object>& reads() const { return reads_; }
  std::vector<std::pair<nb::object, Tensor>> writes() const;

 private:
  bool is_local(const Handle& array) const { return array.serial >= first_serial_; }

  ArrayScope* outer_ = nullptr;
  std::uint64_t first_serial_ = 0;
  std::unordered_map<const Handle*, Tensor> substitutes_;
  /// An entry for each array that was met. It is undefined until the array is written.
  std::unordered_map<const Handle*, Tensor> written_values_;
  std::vector<nb::object> reads_;
  std::vector<nb::object> written_;
};

}  // namespace winesap::python
