/// Tensors: immutable, lazy arrays on a device.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "winesap/device.hpp"
#include "winesap/dtype.hpp"
#include "winesap/size.hpp"

namespace winesap {

struct Node;

/// Axis numbers. A negative one counts from the end.
using Axes = std::vector<int>;

/// An immutable value and a cheap handle. The work behind it runs when it is read.
class Tensor {
 public:
  /// A handle to nothing, to be assigned later. Using it throws UsageError.
  Tensor() = default;

  /// Copies row-major elements to the default device.
  static Tensor from_bytes(std::span<const std::byte> bytes, Shape shape, DType dtype);

  /// Copies row-major values to the default device.
  ///
  ///     Tensor::from<float>({1, 2, 3, 4}, {2, 2});
  template <Number T>
  static Tensor from(const std::vector<T>& values, Shape shape) {
    if constexpr (std::is_same_v<T, bool>) {
      const std::vector<std::uint8_t> bytes(values.begin(), values.end());
      return from_bytes(std::as_bytes(std::span(bytes)), std::move(shape), DType::Bool);
    } else {
      return from_bytes(std::as_bytes(std::span(values)), std::move(shape), dtype_of<T>());
    }
  }

  template <Number T>
  static Tensor from(const std::vector<T>& values) {
    return from(values, {static_cast<std::int64_t>(values.size())});
  }

  bool defined() const { return node_ != nullptr; }
  const Shape& shape() const;
  DType dtype() const;
  Device device() const;
  int ndim() const { return static_cast<int>(shape().size()); }
  /// The length of one axis.
  Size length(int axis) const;
  /// The same, and the number of elements, as plain integers. Under `compile` they pin the sizes.
  std::int64_t dim(int axis) const { return length(axis); }
  std::int64_t size() const;

  /// This tensor, or a copy of it, on `device`.
  Tensor to(Device device) const;

  /// Runs the pending work, waits, and copies the row-major elements out.
  /// `destination` must have exactly their size.
  void read_bytes(std::span<std::byte> destination) const;

  /// Reads the row-major elements, converted to `T`.
  template <Number T>
  std::vector<T> to_vector() const {
    using Stored = std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>;
    std::vector<Stored> values(static_cast<std::size_t>(size()));
    read_as(dtype_of<T>(), std::as_writable_bytes(std::span(values)));
    if constexpr (std::is_same_v<T, bool>) {
      return {values.begin(), values.end()};
    } else {
      return values;
    }
  }

  /// Reads the only element. Throws ShapeError if there is not exactly one.
  template <Number T = float>
  T item() const {
    require_one_element();
    return to_vector<T>().front();
  }

 private:
  friend struct TensorAccess;
  void read_as(DType dtype, std::span<std::byte> destination) const;
  void require_one_element() const;
  std::shared_ptr<Node> node_;
};

using Tensors = std::vector<Tensor>;

/// Starts the pending work of `tensors`, as one program for each device, and does not wait.
/// Results never depend on it. Calling it at the end of a step lets equal steps share a plan.
void evaluate(const Tensors& tensors);

/// The pending graph behind `tensors`, a line for each node.
std::string describe_graph(const Tensors& tensors);

}  // namespace winesap
