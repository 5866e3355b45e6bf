/// Tensors of the device. PyTorch holds their sizes and strides, and a cell their elements.
///
/// Each storage has one cell, so views alias exactly as they do on the CPU.
#pragma once

#include <memory>

#include "views.hpp"

namespace winesap::python::pytorch {

/// A dtype of PyTorch's, and that of the arrays that hold it.
struct Element {
  nb::handle dtype;
  DType stored = DType::Float32;
  /// Set if the arrays hold only the bits of the elements, as integers.
  std::optional<nb::dlpack::dtype_code> carried = std::nullopt;
};

Element make_element(nb::handle dtype, DType stored);
nb::dlpack::dtype dlpack_dtype(const Element& element);

/// What made a cell: a backward pass by its number, a composite op, or one of these two.
using Maker = std::int64_t;
constexpr Maker kNoMaker = -1;
/// That of a cell that was made by `empty` and has not been written.
constexpr Maker kBlank = -2;

/// Its members are guarded by the graph lock.
struct Cell : std::enable_shared_from_this<Cell> {
  /// The results of a repeated call share theirs. Null only in a cell that no tensor has.
  std::shared_ptr<const Packing> packing;
  Element element;
  /// Undefined while the work that writes it is on the tape, or if that work failed.
  Tensor array;
  /// Its latest value on the tape.
  std::optional<std::int64_t> slot;
  Maker maker = kNoMaker;
  /// Whether the tape makes it with one of `Tape::data_sizes_`. It is then computed apart from the
  /// step, and its slices are copied as those of a stored tensor are.
  bool is_data_set = false;

  /// Throws DeviceError if there is no array.
  const Tensor& contents() const;
};

std::shared_ptr<Cell> make_cell(Packing packing, const Element& element);
std::shared_ptr<Cell> make_cell(std::shared_ptr<const Packing> packing, const Element& element);

/// A new storage, which keeps the cell alive, for PyTorch to make a tensor of at once. It points to
/// `strides`.
dlpack::ManagedTensor& add_storage(std::shared_ptr<Cell> cell, const Integers& strides);
/// A tensor with a new storage.
nb::object tensor_for(std::shared_ptr<Cell> cell);

/// Null if the address lies in no storage of the device.
std::shared_ptr<Cell> cell_at(std::uint64_t address);

/// Where one of PyTorch's tensors has its elements. It points into the tensor.
struct Placement {
  /// Null unless it is a tensor of the device.
  Cell* cell = nullptr;
  Geometry geometry;
  /// Whether it has the dtype of its cell.
  bool has_cell_dtype = false;
};
Placement placement_of(nb::handle tensor);
Placement placement_of(libtorch::TensorHandle tensor);
Placement placement_of(libtorch::TensorHandle tensor, const dlpack::Description& description);

/// These are for an optimizer's step, and many times as fast as loops in Python. The first two are
/// as `item()` and `add_(1)` of each.
nb::list items_of(const nb::list& tensors);
void add_one_to(const nb::list& tensors);
bool are_on_device(const nb::list& tensors);

}  // namespace winesap::python::pytorch
