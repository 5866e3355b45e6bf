#include "cells.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>

#include "winesap/error.hpp"

namespace winesap::python::pytorch {
namespace {

/// Libraries tell storages apart by address, so each gets a range where no memory can be. The
/// ranges of a region have one length, so an address leads to its storage with no search.
struct Region {
  std::uint64_t first_address;
  std::uint64_t range_bytes;
  std::uint64_t range_count;
};
constexpr Region kUsualRegion{1ULL << 61U, 1ULL << 36U, 1ULL << 25U};
constexpr Region kHugeRegion{1ULL << 62U, 1ULL << 52U, 1ULL << 10U};

/// Of the ways to make a tensor that all releases have, only DLPack gives the storage its true
/// size, which views are checked against, and tells when the storage dies.
struct Storage {
  /// Null while it is free.
  std::shared_ptr<Cell> cell;
  Storage* next_free = nullptr;
  dlpack::ManagedTensor managed;
};

/// Storages are made and found with the GIL. They die on any thread, with or without it.
class Storages {
 public:
  explicit Storages(const Region& region) : region_(region) {}

  Storage& take() {
    if (free_ == nullptr) free_ = freed_.exchange(nullptr, std::memory_order_acquire);
    return free_ != nullptr ? *std::exchange(free_, free_->next_free) : add();
  }

  void give_back(Storage& storage) {
    storage.cell.reset();
    storage.next_free = freed_.load(std::memory_order_relaxed);
    while (!freed_.compare_exchange_weak(storage.next_free, &storage, std::memory_order_release)) {
    }
  }

  /// The cell or null, and how many bytes into its storage the address lies.
  std::pair<Cell*, std::uint64_t> locate(std::uint64_t address) const {
    const std::uint64_t index =
        (address - region_.first_address) >> std::countr_zero(region_.range_bytes);
    return {index < all_.size() ? all_[index]->cell.get() : nullptr,
            address & (region_.range_bytes - 1)};
  }

 private:
  Storage& add();

  Region region_;
  std::vector<std::unique_ptr<Storage>> all_;
  Storage* free_ = nullptr;
  /// Those that have died since `free_` was last filled.
  std::atomic<Storage*> freed_ = nullptr;
};

Storages& storages_at(std::uint64_t address) {
  // They outlive PyTorch's static tensors.
  static auto* const all = new std::array{Storages(kUsualRegion), Storages(kHugeRegion)};
  return (*all)[address >= kHugeRegion.first_address ? 1 : 0];
}

void release_storage(dlpack::ManagedTensor* managed) {
  // By then the device may be gone.
  if (Py_IsInitialized() == 0) return;
  storages_at(reinterpret_cast<std::uint64_t>(managed->description.data))
      .give_back(*static_cast<Storage*>(managed->context));
}

Storage& Storages::add() {
  if (all_.size() == region_.range_count) {
    throw MemoryError("the device cannot hold so many tensors; delete some, or join small ones");
  }
  const std::uint64_t address = region_.first_address + all_.size() * region_.range_bytes;
  Storage& storage = *all_.emplace_back(std::make_unique<Storage>());
  storage.managed.context = &storage;
  storage.managed.deleter = release_storage;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): nothing is ever read there.
  storage.managed.description.data = reinterpret_cast<void*>(address);
  storage.managed.description.device = {dlpack::kExternalDevice, 0};
  return storage;
}

/// Nothing for a tensor that DLPack has no words for, such as a sparse one.
std::optional<dlpack::Description> describe(nb::handle tensor) {
  dlpack::Description description;
  if (library().exchange->describe(tensor.ptr(), &description) == 0) return description;
  PyErr_Clear();
  return std::nullopt;
}

/// A tensor with no elements has no address of its own, so that of its storage is asked for.
template <class StorageAddress>
Placement place(const dlpack::Description& found, const StorageAddress& storage_address) {
  if (found.device.device_type != dlpack::kExternalDevice) return {};
  const auto rank = static_cast<std::size_t>(found.ndim);
  Geometry geometry{{found.shape, rank}, {found.strides, rank}};
  const std::uint64_t address =
      std::ranges::count(geometry.shape, 0) > 0
          ? storage_address()
          : reinterpret_cast<std::uint64_t>(found.data) + found.byte_offset;
  const auto [cell, offset_bytes] = storages_at(address).locate(address);
  if (offset_bytes > 0) {
    geometry.offset = static_cast<std::int64_t>(offset_bytes * 8 / found.dtype.bits);
  }
  return {cell, geometry, cell != nullptr && found.dtype == dlpack_dtype(cell->element)};
}

/// Null unless the tensor is a float32 scalar on the CPU, as an optimizer's counts are.
float* float_in(nb::handle tensor) {
  const std::optional<dlpack::Description> found = describe(tensor);
  const bool is_float = found && found->device.device_type == dlpack::kHost && found->ndim == 0 &&
                        found->dtype == nb::dtype<float>() && found->data != nullptr;
  return is_float ? static_cast<float*>(found->data) + found->byte_offset / sizeof(float) : nullptr;
}

}  // namespace

Element make_element(nb::handle dtype, DType stored) {
  using Code = nb::dlpack::dtype_code;
  if (nb::cast<bool>(dtype.attr("is_complex"))) return {dtype, stored, Code::Complex};
  const bool is_carried = nb::cast<bool>(dtype.attr("is_floating_point")) && !is_floating(stored);
  return {dtype, stored, is_carried ? std::optional(Code::Float) : std::nullopt};
}

nb::dlpack::dtype dlpack_dtype(const Element& element) {
  using Code = nb::dlpack::dtype_code;
  const DType dtype = element.stored;
  Code code = is_unsigned(dtype) ? Code::UInt : Code::Int;
  if (dtype == DType::Bool) code = Code::Bool;
  if (is_floating(dtype)) code = dtype == DType::BFloat16 ? Code::Bfloat : Code::Float;
  code = element.carried.value_or(code);
  return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * size_bytes(dtype)), 1};
}

const Tensor& Cell::contents() const {
  if (!array.defined()) {
    throw DeviceError("this tensor has no elements, since the work that computed it failed");
  }
  return array;
}

std::shared_ptr<Cell> make_cell(Packing packing, const Element& element) {
  return make_cell(std::make_shared<const Packing>(std::move(packing)), element);
}

std::shared_ptr<Cell> make_cell(std::shared_ptr<const Packing> packing, const Element& element) {
  auto cell = std::make_shared<Cell>();
  cell->packing = std::move(packing);
  cell->element = element;
  return cell;
}

dlpack::ManagedTensor& add_storage(std::shared_ptr<Cell> cell, const Integers& strides) {
  const std::uint64_t used_bytes = cell->packing->size() * size_bytes(cell->element.stored);
  const Region& region = used_bytes < kUsualRegion.range_bytes ? kUsualRegion : kHugeRegion;
  if (used_bytes >= region.range_bytes) throw MemoryError("no device holds a tensor of 4 PiB");
  Storage& storage = storages_at(region.first_address).take();
  dlpack::Description& description = storage.managed.description;
  description.ndim = static_cast<std::int32_t>(strides.size());
  description.dtype = dlpack_dtype(cell->element);
  // PyTorch copies these two.
  description.shape = const_cast<std::int64_t*>(cell->packing->shape.data());
  description.strides = const_cast<std::int64_t*>(strides.data());
  storage.cell = std::move(cell);
  return storage.managed;
}

nb::object tensor_for(std::shared_ptr<Cell> cell) {
  const Integers strides = cell->packing->strides();
  PyObject* tensor = nullptr;
  if (library().exchange->give_to_python(&add_storage(std::move(cell), strides), &tensor) != 0) {
    throw nb::python_error();
  }
  return nb::steal(tensor);
}

std::shared_ptr<Cell> cell_at(std::uint64_t address) {
  Cell* const cell = storages_at(address).locate(address).first;
  return cell != nullptr ? cell->shared_from_this() : nullptr;
}

Placement placement_of(nb::handle tensor) {
  const std::optional<dlpack::Description> found = describe(tensor);
  if (!found) return {};
  return place(*found, [&] {
    return nb::cast<std::uint64_t>(tensor.attr("untyped_storage")().attr("data_ptr")());
  });
}

Placement placement_of(libtorch::TensorHandle tensor) {
  const std::optional<dlpack::Description> found = libtorch::describe(tensor);
  return found ? placement_of(tensor, *found) : Placement();
}

Placement placement_of(libtorch::TensorHandle tensor, const dlpack::Description& description) {
  return place(description, [&] { return tensor.storage_address(); });
}

nb::list items_of(const nb::list& tensors) {
  nb::list items;
  for (const nb::handle tensor : tensors) {
    const float* const number = float_in(tensor);
    items.append(number != nullptr ? nb::float_(*number) : run_python(tensor.attr("item")));
  }
  return items;
}

void add_one_to(const nb::list& tensors) {
  for (const nb::handle tensor : tensors) {
    if (float* const number = float_in(tensor)) {
      ++*number;
    } else {
      run_python(tensor.attr("add_"), 1);
    }
  }
}

bool are_on_device(const nb::list& tensors) {
  for (const nb::handle tensor : tensors) {
    if (placement_of(tensor).cell == nullptr) return false;
  }
  return true;
}

}  // namespace winesap::python::pytorch
