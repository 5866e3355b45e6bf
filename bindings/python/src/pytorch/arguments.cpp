#include "arguments.hpp"

#include <algorithm>
#include <numeric>

namespace winesap::python::pytorch {
namespace {

/// An excerpt is at most one part in so many of its storage.
constexpr std::int64_t kExcerptParts = 8;
/// Larger integers are limits and bit patterns, and no sizes.
constexpr std::int64_t kLargestSize = std::int64_t{1} << 40U;

/// As `tokens[:, -1:]` does. Its offset follows the length, so it needs no program of its own.
bool takes_last_column(const Packing& storage, const Geometry& geometry) {
  const std::size_t rank = storage.shape.size();
  return rank > 0 && geometry.shape.size() == rank && geometry.shape.back() == 1 &&
         geometry.offset == storage.shape.back() - 1 &&
         std::ranges::equal(geometry.shape.first(rank - 1),
                            std::span(storage.shape).first(rank - 1));
}

}  // namespace

bool is_excerpt(const Cell& cell, const Geometry& geometry) {
  if (geometry.offset == 0 || !(cell.array.defined() || cell.is_data_set)) return false;
  const std::int64_t size = std::accumulate(geometry.shape.begin(), geometry.shape.end(),
                                            std::int64_t{1}, std::multiplies());
  return size > 0 && !takes_last_column(*cell.packing, geometry) &&
         size <= cell.packing->size() / kExcerptParts;
}

Arguments::Arguments(const Signature& signature, nb::dict& constants, const nb::tuple& positional,
                     const nb::dict& named)
    : signature_(signature), constants_(constants) {
  constexpr std::size_t kUsualBytes = 192;
  constexpr std::size_t kUsualCount = 16;
  structure.reserve(kUsualBytes);
  leaves.reserve(kUsualCount);
  sizes.reserve(kUsualCount);
  integers.reserve(kUsualCount);
  tensors.reserve(positional.size());
  append_bytes(structure, library().default_dtype().ptr());
  for (std::size_t position = 0; position < positional.size(); ++position) {
    add(positional[position], nb::int_(position),
        std::ranges::count(signature.writes, position) > 0);
  }
  for (const auto [name, value] : named) {
    structure += '=';
    add_object(name);
    add(value, name, false);
  }
}

std::vector<nb::handle> Arguments::excerpts() const {
  std::vector<nb::handle> found;
  for (const TensorArgument& one : tensors) {
    const auto writes_it = [&](const TensorArgument& other) {
      return other.is_written && other.cell == one.cell;
    };
    if (one.is_excerpt && !one.is_written && std::ranges::none_of(tensors, writes_it)) {
      found.push_back(one.tensor);
    }
  }
  return found;
}

void Arguments::add(nb::handle value, nb::handle name, bool is_written) {
  PyObject* const object = value.ptr();
  std::int64_t whole = 0;
  if (PyObject_TypeCheck(object, reinterpret_cast<PyTypeObject*>(library().tensor_type.ptr()))) {
    add_tensor(value, is_written);
  } else if (PyList_Check(object) || PyTuple_Check(object)) {
    structure += '[';
    for (Py_ssize_t i = 0; i < PySequence_Fast_GET_SIZE(object); ++i) {
      add(PySequence_Fast_GET_ITEM(object, i), name, is_written);
    }
    structure += ']';
  } else if (PyFloat_CheckExact(object)) {
    add_float(PyFloat_AS_DOUBLE(object));
  } else if (PyLong_CheckExact(object) && nb::try_cast(value, whole)) {
    add_integer(whole, name);
  } else {
    leaves.push_back(Leaf::Constant);
    add_object(value);
  }
}

void Arguments::add_tensor(nb::handle tensor, bool is_written) {
  auto [cell, geometry, has_cell_dtype] = placement_of(tensor);
  if (!has_cell_dtype) {
    is_usual_ = false;
    return;
  }
  View view(*cell->packing, geometry, integers);
  leaves.push_back(Leaf::Tensor);
  sizes.insert(sizes.end(), geometry.shape.begin(), geometry.shape.end());
  structure += {'t', static_cast<char>(cell->element.stored),
                static_cast<char>(dlpack_dtype(cell->element).code)};
  view.append_key(structure);
  const bool is_small_part = is_excerpt(*cell, geometry);
  tensors.push_back(
      {tensor, geometry.identity(), cell, std::move(view), is_written, is_small_part});
}

void Arguments::add_float(double value) {
  structure += 'f';
  leaves.push_back(signature_.takes_numbers ? Leaf::Number : Leaf::Constant);
  if (signature_.takes_numbers) return numbers.push_back(value);
  // By its bits, since as numbers 0.0 equals -0.0, and no NaN equals another.
  append_bytes(structure, value);
}

void Arguments::add_integer(std::int64_t value, nb::handle name) {
  if (value > kLargestSize || value < -kLargestSize ||
      PySet_Contains(signature_.fixed.ptr(), name.ptr()) != 0) {
    structure += 'c';
    leaves.push_back(Leaf::Constant);
    return append_bytes(structure, value);
  }
  structure += 'i';
  leaves.push_back(Leaf::Integer);
  sizes.push_back(value);
  integers.push_back(value);
}

void Arguments::add_object(nb::handle value) {
  const nb::int_ unused(constants_.size());
  PyObject* const number = PyDict_SetDefault(constants_.ptr(), value.ptr(), unused.ptr());
  if (number == nullptr) throw nb::python_error();
  structure += 'o';
  // Equal objects may differ in type, as True and 1 + 0j do.
  append_bytes(structure, value.type().ptr());
  append_bytes(structure, nb::cast<std::uint32_t>(nb::handle(number)));
}

}  // namespace winesap::python::pytorch
