#include "transfers.hpp"

#include <array>

#include "graph/scalar.hpp"
#include "runtime/ledger.hpp"
#include "winesap/error.hpp"

namespace winesap::python::pytorch {
namespace {

bool is_row_major(std::span<const std::int64_t> shape, std::span<const std::int64_t> strides) {
  std::int64_t expected = 1;
  for (std::size_t axis = shape.size(); axis-- > 0; expected *= shape[axis]) {
    if (shape[axis] > 1 && strides[axis] != expected) return false;
  }
  return true;
}

struct HostElements {
  std::span<std::byte> bytes;
  Shape shape;
};

HostElements host_elements(nb::handle tensor, DType dtype) {
  dlpack::Description found;
  if (library().exchange->describe(tensor.ptr(), &found) != 0) throw nb::python_error();
  const std::span<const std::int64_t> shape(found.shape, static_cast<std::size_t>(found.ndim));
  std::size_t count = 1;
  for (const std::int64_t length : shape) count *= length;
  if (count == 0) return {{}, {shape.begin(), shape.end()}};
  if (found.device.device_type != dlpack::kHost || found.data == nullptr ||
      found.dtype.bits != 8 * size_bytes(dtype) ||
      !is_row_major(shape, {found.strides, shape.size()})) {
    throw UsageError("this tensor has no plain elements on the CPU; move a clone() of it");
  }
  return {{static_cast<std::byte*>(found.data) + found.byte_offset, count * size_bytes(dtype)},
          {shape.begin(), shape.end()}};
}

Tensor through_view(const Tensor& contents, const Cell& cell, const Geometry& geometry) {
  const DeviceScope scope(contents.device());
  Integers integers;
  const View view(*cell.packing, geometry, integers);
  return view.read(contents, {integers.begin(), integers.end()});
}

void read_from(const Tensor& array, std::uint64_t offset_bytes, std::span<std::byte> bytes) {
  const nb::gil_scoped_release released;
  if (!node_of(array).buffer) evaluate({array});
  Backend& backend = DeviceAccess::backend(array.device());
  Buffer& buffer = *node_of(array).buffer;
  Ledger::of(backend).require_sound(buffer);
  backend.read({&buffer, offset_bytes}, bytes);
  backend.wait();
}

thread_local std::exception_ptr deferred_transfer_error;

void raise_deferred_transfer_error() {
  if (deferred_transfer_error)
    std::rethrow_exception(std::exchange(deferred_transfer_error, nullptr));
}

}  // namespace

void defer_transfer_error(std::exception_ptr error) { deferred_transfer_error = std::move(error); }

// Consecutive elements need no kernel to gather them.
void read_elements(Tape& tape, const Placement& from, std::span<std::byte> bytes) {
  const Cell& cell = *from.cell;
  const auto [contents, was_cut_out] = tape.start_work_for(cell);
  {
    const Exclusive lock;
    const Tensor copy = tape.runner().on_host(contents);
    const Tensor& source = copy.defined() ? copy : contents;
    if (is_row_major(from.geometry.shape, from.geometry.strides) &&
        is_row_major(cell.packing->shape, cell.packing->strides())) {
      read_from(source, from.geometry.offset * size_bytes(source.dtype()), bytes);
    } else {
      read_from(through_view(source, cell, from.geometry), 0, bytes);
    }
  }
  if (was_cut_out) tape.start_finished_work();
}

std::shared_ptr<Cell> upload_cell(Tape& tape, std::span<const std::byte> bytes, Packing packing,
                                  const Element& element) {
  tape.note_upload(bytes.size());
  std::shared_ptr<Cell> cell = make_cell(std::move(packing), element);
  const Integers& shape = cell->packing->shape;
  const Exclusive lock;
  const DeviceScope scope(tape.home());
  HostCopies& copies = tape.runner().host_copies;
  const nb::gil_scoped_release released;
  cell->array = Tensor::from_bytes(bytes, {shape.begin(), shape.end()}, element.stored);
  copies.offer(cell->array, bytes);
  return cell;
}

nb::object upload(Tape& tape, nb::handle source, const Axes& order, const Element& element) {
  raise_deferred_transfer_error();
  const HostElements host = host_elements(source, element.stored);
  return tensor_for(
      upload_cell(tape, host.bytes, {{host.shape.begin(), host.shape.end()}, order}, element));
}

bool download(Tape& tape, nb::handle tensor, nb::handle destination) {
  raise_deferred_transfer_error();
  const Placement from = placement_of(tensor);
  if (!from.has_cell_dtype) return false;
  const HostElements host = host_elements(destination, from.cell->element.stored);
  if (host.shape != Shape(from.geometry.shape.begin(), from.geometry.shape.end()))
    throw ShapeError("download: the two tensors differ in shape");
  if (!host.bytes.empty()) read_elements(tape, from, host.bytes);
  return true;
}

nb::object read_item(Tape& tape, nb::handle tensor) {
  raise_deferred_transfer_error();
  const Placement from = placement_of(tensor);
  if (!from.has_cell_dtype || from.cell->element.carried) return nb::none();
  if (std::ranges::count(from.geometry.shape, 1) != std::ssize(from.geometry.shape))
    throw ShapeError("item: the tensor is not one number; reduce it first");
  const DType dtype = from.cell->element.stored;
  std::array<std::byte, sizeof(std::uint64_t)> bytes{};
  read_elements(tape, from, std::span(bytes).first(size_bytes(dtype)));
  const Scalar number = load_scalar(bytes.data(), dtype);
  if (dtype == DType::Bool) return nb::bool_(number.as<bool>());
  if (is_floating(dtype)) return nb::float_(number.as<double>());
  if (is_unsigned(dtype)) return nb::int_(number.as<std::uint64_t>());
  return nb::int_(number.as<std::int64_t>());
}

Tensor read_array(Tape& tape, const Cell& cell, nb::handle tensor) {
  const Tensor contents = tape.contents(cell);
  const Exclusive lock;
  const Geometry geometry = placement_of(tensor).geometry;
  Tensor array = through_view(contents, cell, geometry);
  // A batch from a stored data set stays known to the host, as the data set is.
  const Tensor copy = tape.runner().host_copies.find(contents);
  if (copy.defined() && array.size() < copy.size())
    tape.runner().host_copies.keep(array, through_view(copy, cell, geometry));
  return array;
}

}  // namespace winesap::python::pytorch
