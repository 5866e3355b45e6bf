#include "cells.hpp"

#include <nanobind/ndarray.h>

#include <map>

#include "platform/forks.hpp"
#include "winesap/error.hpp"

namespace winesap::python::pytorch {
namespace {

/// Libraries tell storages apart by address, so each gets a range where no memory can be.
constexpr std::uint64_t kFirstAddress = std::uint64_t{1} << 54U;
constexpr std::uint64_t kLastAddress = std::uint64_t{1} << 62U;
constexpr std::uint64_t kAddressAlignment = 256;

/// DLPack's DLManagedTensor. Of the ways that Python has to make a tensor, only DLPack gives the
/// storage its true size, which PyTorch's own views check, and tells when the storage dies.
struct ManagedTensor {
  nb::dlpack::dltensor description;
  void* context = nullptr;
  void (*deleter)(ManagedTensor*) = nullptr;
};

struct Storage {
  std::uint64_t end = 0;
  std::shared_ptr<Cell> cell;
  ManagedTensor managed;
};

/// Storages die on any thread, with or without the GIL.
struct Storages {
  std::recursive_mutex mutex;
  std::map<std::uint64_t, Storage> by_address;
  std::uint64_t next_address = kFirstAddress;
};

Storages& storages() {
  static auto* const all = [] {
    auto* made = new Storages;  // Outlives PyTorch's static tensors.
    hold_across_forks(made->mutex);
    return made;
  }();
  return *all;
}

void release_storage(ManagedTensor* managed) {
  // By then the device may be gone.
  if (Py_IsInitialized() == 0) return;
  Storages& all = storages();
  std::unique_lock lock(all.mutex);
  const auto dead =
      all.by_address.extract(reinterpret_cast<std::uint64_t>(managed->description.data));
  lock.unlock();
}

/// The caller holds the lock. Addresses come round again in a long run, past the storages that
/// live.
std::uint64_t free_address(Storages& all, std::uint64_t size_bytes) {
  std::uint64_t address = all.next_address > kLastAddress ? kFirstAddress : all.next_address;
  for (auto taken = all.by_address.lower_bound(address);
       taken != all.by_address.end() && taken->first < address + size_bytes; ++taken) {
    address = taken->second.end;
  }
  all.next_address = address + size_bytes;
  return address;
}

ManagedTensor& add_storage(std::shared_ptr<Cell> cell) {
  const std::uint64_t used_bytes = cell->packing.size() * size_bytes(cell->element.stored);
  const std::uint64_t range_bytes = (used_bytes / kAddressAlignment + 1) * kAddressAlignment;
  Storages& all = storages();
  const std::scoped_lock lock(all.mutex);
  const std::uint64_t address = free_address(all, range_bytes);
  Storage& storage = all.by_address[address];
  storage.end = address + range_bytes;
  storage.cell = std::move(cell);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): nothing is ever read there.
  storage.managed.description.data = reinterpret_cast<void*>(address);
  storage.managed.deleter = release_storage;
  return storage.managed;
}

nb::dlpack::dtype dlpack_dtype(const Element& element) {
  using Code = nb::dlpack::dtype_code;
  const DType dtype = element.stored;
  Code code = is_unsigned(dtype) ? Code::UInt : Code::Int;
  if (dtype == DType::Bool) code = Code::Bool;
  if (is_floating(dtype)) code = dtype == DType::BFloat16 ? Code::Bfloat : Code::Float;
  if (element.is_complex) code = Code::Complex;
  return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * size_bytes(dtype)), 1};
}

nb::object own_or_raise(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

/// A name that is looked up for every tensor of every op.
class Attribute {
 public:
  explicit Attribute(const char* name) : name_(PyUnicode_InternFromString(name)) {}
  nb::object of(nb::handle owner) const {
    return own_or_raise(PyObject_GetAttr(owner.ptr(), name_));
  }
  nb::object call(nb::handle owner) const {
    return own_or_raise(PyObject_CallMethodNoArgs(owner.ptr(), name_));
  }

 private:
  PyObject* name_;
};

Integers integers_in(const nb::object& tuple) {
  Integers integers;
  integers.reserve(nb::len(tuple));
  for (const nb::handle item : nb::borrow<nb::tuple>(tuple)) {
    integers.push_back(nb::cast<std::int64_t>(item));
  }
  return integers;
}

}  // namespace

const Tensor& Cell::contents() const {
  if (!array.defined()) {
    throw DeviceError("this tensor has no elements, since the work that computed it failed");
  }
  return array;
}

nb::object tensor_for(std::shared_ptr<Cell> cell) {
  constexpr std::int32_t kExternalDevice = 12;
  Integers shape = cell->packing.shape;
  Integers strides = cell->packing.strides();
  const nb::dlpack::dtype dtype = dlpack_dtype(cell->element);
  ManagedTensor& managed = add_storage(std::move(cell));
  managed.description.device = {kExternalDevice, 0};
  managed.description.ndim = static_cast<std::int32_t>(shape.size());
  managed.description.dtype = dtype;
  // PyTorch copies these two.
  managed.description.shape = shape.data();
  managed.description.strides = strides.data();
  return library().from_dlpack(own_or_raise(PyCapsule_New(&managed, "dltensor", nullptr)));
}

std::shared_ptr<Cell> cell_at(std::uint64_t address) {
  Storages& all = storages();
  const std::scoped_lock lock(all.mutex);
  auto found = all.by_address.upper_bound(address);
  if (found == all.by_address.begin()) return nullptr;
  --found;
  return address < found->second.end ? found->second.cell : nullptr;
}

std::shared_ptr<Cell> cell_of(nb::handle tensor) {
  static const Attribute kAddress("data_ptr");
  static const Attribute kStorage("untyped_storage");
  const auto address = nb::cast<std::uint64_t>(kAddress.call(tensor));
  // A tensor with no elements has no address of its own.
  return cell_at(address != 0 ? address
                              : nb::cast<std::uint64_t>(kAddress.call(kStorage.call(tensor))));
}

Geometry geometry_of(nb::handle tensor) {
  static const Attribute kShape("shape");
  static const Attribute kStrides("stride");
  static const Attribute kOffset("storage_offset");
  return {integers_in(kShape.of(tensor)), integers_in(kStrides.call(tensor)),
          nb::cast<std::int64_t>(kOffset.call(tensor))};
}

nb::handle dtype_of_tensor(nb::handle tensor) {
  static const Attribute kDtype("dtype");
  // PyTorch keeps its dtypes alive.
  return kDtype.of(tensor).ptr();
}

}  // namespace winesap::python::pytorch
