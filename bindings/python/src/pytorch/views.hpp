/// PyTorch's strided views of a storage, as reshapes and slices that the compiler can fold.
#pragma once

#include <span>

#include "pytorch.hpp"

namespace winesap::python::pytorch {

/// Where the elements of a tensor lie in its storage. It points into PyTorch's tensor.
struct Geometry {
  std::span<const std::int64_t> shape;
  std::span<const std::int64_t> strides;
  std::int64_t offset = 0;

  /// Equal only for one and the same tensor.
  const void* identity() const { return shape.data(); }
};

/// How an array fills a storage, with no gaps.
struct Packing {
  Integers shape;
  /// The axes, from the outermost in memory.
  Axes order;

  std::int64_t size() const;
  Integers strides() const;
};

/// The structure of a view, which does not change with its sizes. Those are kept apart, as the
/// view's *integers*. They are lengths and offsets along axes, and strides only if axes overlap, so
/// they follow a model's varying sizes by simple formulas.
class View {
 public:
  /// Appends the integers.
  View(const Packing& storage, const Geometry& geometry, Integers& integers);

  /// Appends bytes that are equal exactly when two structures are.
  void append_key(std::string& key) const;
  std::size_t integer_count() const { return integer_count_; }
  std::size_t rank() const { return axes_.size(); }
  /// Whether several of its elements are one of the storage, as after `expand`.
  bool repeats() const;
  /// Whether it has each element of the storage once.
  bool covers() const;

  /// `contents` is the array that fills the storage.
  Tensor read(const Tensor& contents, const Shape& integers) const;
  /// What `contents` becomes when `values`, which are broadcast, are stored through the view.
  Tensor write(const Tensor& contents, const Shape& integers, const Tensor& values) const;

 private:
  enum class Kind : std::uint8_t { Whole, Empty, Cut, Gathered };
  /// From the outermost on, each axis cuts what is left into rows as long as its stride. It takes
  /// all those rows or a slice of them. A window is first cut out where the stride does not divide.
  enum class Axis : std::uint8_t { Empty, Single, Repeated, Full, Slice, Window };
  struct Cut;

  bool plan_cuts(std::int64_t length, const Geometry& geometry, Integers& integers);
  Shape shape_from(const Tensor& contents, const Shape& integers) const;
  /// The integers after the lengths.
  std::span<const Size> details(const Shape& integers) const;
  std::vector<Cut> cuts(const Shape& shape, const Shape& integers) const;
  Tensor positions(const Shape& shape, const Shape& integers) const;
  static Tensor apply(Tensor x, const std::vector<Cut>& cuts);
  static Tensor undo(Tensor x, const std::vector<Cut>& cuts);

  Kind kind_ = Kind::Cut;
  Axes storage_order_;
  Axes order_;
  std::vector<Axis> axes_;
  /// Whether a last cut picks one element from each row of the innermost axis.
  bool picks_element_ = false;
  std::size_t integer_count_ = 0;
};

/// The elements of `contents` as they lie in memory, in one axis.
Tensor flat_storage(const Tensor& contents, const Axes& order);

}  // namespace winesap::python::pytorch
