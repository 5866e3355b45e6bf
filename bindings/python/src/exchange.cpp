/// Elements on their way from and to other libraries, by DLPack or the buffer protocol.
#include <nanobind/ndarray.h>

#include <algorithm>
#include <memory>

#include "backend/backend.hpp"
#include "binding.hpp"
#include "graph/gradient_sources.hpp"
#include "graph/node.hpp"
#include "graph/shape.hpp"
#include "runtime/ledger.hpp"
#include "winesap/error.hpp"

namespace winesap::python {
namespace {

nb::dlpack::dtype dlpack_type(DType dtype) {
  using Code = nb::dlpack::dtype_code;
  Code code = is_unsigned(dtype) ? Code::UInt : Code::Int;
  if (dtype == DType::Bool) code = Code::Bool;
  if (is_floating(dtype)) code = dtype == DType::BFloat16 ? Code::Bfloat : Code::Float;
  return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * size_bytes(dtype)), 1};
}

using HostArray = nb::ndarray<nb::ro, nb::device::cpu>;

DType dtype_of(const HostArray& array) {
  for (int code = 0; code <= static_cast<int>(DType::Float64); ++code) {
    if (dlpack_type(static_cast<DType>(code)) == array.dtype()) return static_cast<DType>(code);
  }
  throw TypeError("the array's elements are not bools, integers or real floats of 16 to 64 bits");
}

Shape lengths_of(const HostArray& array) {
  return {array.shape_ptr(), array.shape_ptr() + array.ndim()};
}

std::span<const std::byte> bytes_of(const HostArray& array) {
  return {static_cast<const std::byte*>(array.data()), array.nbytes()};
}

Tensor import_elements(const nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>& contiguous) {
  const HostArray array(contiguous);
  return Tensor::from_bytes(bytes_of(array), lengths_of(array), dtype_of(array));
}

/// Whether kernels can read the elements where they are: row-major, aligned, and bools 0 or 1.
bool is_plain(const HostArray& array) {
  if (array.size() == 0) return true;
  std::int64_t stride = 1;
  for (std::size_t axis = array.ndim(); axis-- > 0; stride *= array.shape_ptr()[axis]) {
    if (array.shape(axis) > 1 && array.stride(axis) != stride) return false;
  }
  if (dtype_of(array) == DType::Bool) return std::ranges::max(bytes_of(array)) <= std::byte{1};
  return reinterpret_cast<std::uintptr_t>(array.data()) % array.itemsize() == 0;
}

/// None if the default device cannot use the elements where they are.
Tensor borrow_elements(const HostArray& array) {
  const DType dtype = dtype_of(array);
  check_shape("from_dlpack", lengths_of(array));
  if (!is_plain(array)) return {};
  const Device device = default_device();
  std::shared_ptr<Buffer> buffer =
      DeviceAccess::backend(device).borrow(bytes_of(array), std::make_shared<HostArray>(array));
  return buffer ? make_data(std::move(buffer), lengths_of(array), dtype, device) : Tensor();
}

/// `owner` lives as long as any array that another library makes from the result.
template <class... Access, class Owner>
nb::object lend(std::byte* elements, const Tensor& model, std::unique_ptr<Owner> owner) {
  const nb::capsule keeper(owner.release(),
                           [](void* kept) noexcept { delete static_cast<Owner*>(kept); });
  const std::vector<std::size_t> shape(model.shape().begin(), model.shape().end());
  return nb::ndarray<nb::array_api, Access...>(elements, shape.size(), shape.data(), keeper,
                                               nullptr, dlpack_type(model.dtype()),
                                               nb::device::cpu::value)
      .cast();
}

nb::object copy_elements(const Tensor& x) {
  const std::size_t size = static_cast<std::size_t>(x.size()) * size_bytes(x.dtype());
  // One byte more, since consumers refuse a null pointer even to no elements.
  auto bytes = std::make_unique<std::vector<std::byte>>(size + 1);
  std::byte* const elements = bytes->data();
  {
    const nb::gil_scoped_release released;
    x.read_bytes({elements, size});
  }
  return lend(elements, x, std::move(bytes));
}

/// Read-only, and None if the host cannot reach the elements. A buffer that has a second owner is
/// never updated in place, so they stay as they are.
nb::object share_elements(const Tensor& x) {
  auto buffer = std::make_unique<std::shared_ptr<Buffer>>();
  {
    const nb::gil_scoped_release released;
    const std::scoped_lock lock(graph_mutex());
    require_readable(x);
    evaluate({x});
    *buffer = node_of(x).buffer;
    Backend& backend = DeviceAccess::backend(x.device());
    Ledger::of(backend).require_sound(**buffer);
    if ((*buffer)->host_address() != nullptr) backend.wait();
  }
  std::byte* const elements = (*buffer)->host_address();
  return elements == nullptr ? nb::none() : lend<nb::ro>(elements, x, std::move(buffer));
}

/// Sets DLPACK_FLAG_BITMASK_IS_COPIED, for which nanobind has no argument.
void mark_as_copy(const nb::capsule& exported) {
  /// The start of a DLManagedTensorVersioned.
  struct Header {
    std::uint32_t major_version;
    std::uint32_t minor_version;
    void* manager;
    void (*deleter)(Header*);
    std::uint64_t flags;
  };
  constexpr std::uint64_t kIsCopied = 2;
  // Before version 1 there are no flags, and the capsule has another name.
  if (PyCapsule_IsValid(exported.ptr(), "dltensor_versioned") == 0) return;
  static_cast<Header*>(exported.data())->flags |= kIsCopied;
}

}  // namespace

void bind_exchange(nb::module_& module) {
  module.def("mark_as_copy", mark_as_copy,
             nb::sig("def mark_as_copy(exported: object, /) -> None"));
  define_waiting(module, "import_elements", import_elements,
                 nb::sig("def import_elements(source: object, /) -> winesap._array.Array"));
  define(module, "borrow_elements", borrow_elements, nb::arg().noconvert(),
         nb::sig("def borrow_elements(source: object, /) -> winesap._array.Array | None"));
  module.def("copy_elements", copy_elements,
             nb::sig("def copy_elements(x: winesap._array.Array, /) -> typing.Any"));
  module.def("share_elements", share_elements,
             nb::sig("def share_elements(x: winesap._array.Array, /) -> typing.Any"));
}

}  // namespace winesap::python
