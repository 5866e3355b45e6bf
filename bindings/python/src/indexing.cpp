/// The commonest keys of `x[key]`, which cost several times as much to resolve in Python.
#include <algorithm>
#include <span>

#include "binding.hpp"
#include "graph/sizes.hpp"
#include "winesap/ops/views.hpp"

namespace winesap::python {
namespace {

using KeyParts = std::span<PyObject* const>;

bool is_plain_slice(PyObject* part) {
  const auto* const slice = reinterpret_cast<PySliceObject*>(part);
  return PySlice_Check(part) && !is_traced_number(slice->start) && !is_traced_number(slice->stop);
}

bool is_plain_part(PyObject* part) {
  return PyLong_CheckExact(part) || is_plain_slice(part) || part == Py_None || part == Py_Ellipsis;
}

/// The axes that the key leaves whole, or a negative number if it is not plain or does not fit.
int count_spare_axes(const Tensor& x, KeyParts parts) {
  const auto ellipses = std::ranges::count(parts, Py_Ellipsis);
  if (ellipses > 1 || !std::ranges::all_of(parts, is_plain_part)) return -1;
  return x.ndim() -
         static_cast<int>(std::ssize(parts) - ellipses - std::ranges::count(parts, Py_None));
}

/// Undefined if the index is out of range.
Tensor keep_one(const Tensor& x, int axis, nb::handle part) {
  std::int64_t index = 0;
  const std::int64_t length = x.dim(axis);
  if (!nb::try_cast(part, index) || index < -length || index >= length) return {};
  if (index < 0) index += length;
  return slice(x, axis, index, index + 1);
}

Tensor keep_range(const Tensor& x, int axis, nb::handle part) {
  const auto whole = static_cast<std::size_t>(x.dim(axis));
  const auto [start, stop, step, count] = nb::borrow<nb::slice>(part).compute(whole);
  if (count == 0) return slice(x, axis, 0, 0);
  const std::int64_t last = start + static_cast<std::int64_t>(count - 1) * step;
  const Tensor kept = count == whole ? x
                                     : slice(x, axis, std::min<std::int64_t>(start, last),
                                             std::max<std::int64_t>(start, last) + 1,
                                             count == 1 ? 1 : std::abs(step));
  return step < 0 ? flip(kept, {axis}) : kept;
}

/// None unless the key is a valid one of ints, slices, `None` and `...`, and no size varies.
Tensor plain_view(Tensor x, nb::handle key) {
  PyObject* const single = key.ptr();
  const KeyParts parts = PyTuple_CheckExact(single)
                             ? KeyParts(PySequence_Fast_ITEMS(single), nb::len(key))
                             : KeyParts(&single, 1);
  const int spare = count_spare_axes(x, parts);
  if (spare < 0 || is_symbolic(x.shape())) return {};
  Shape shape;
  int axis = 0;
  for (PyObject* const part : parts) {
    if (part == Py_None) {
      shape.push_back(1);
    } else if (part == Py_Ellipsis) {
      for (int kept = 0; kept < spare; ++kept) shape.push_back(x.dim(axis++));
    } else if (PySlice_Check(part)) {
      x = keep_range(x, axis, part);
      shape.push_back(x.dim(axis++));
    } else {
      x = keep_one(x, axis++, part);
      if (!x.defined()) return {};
    }
  }
  while (axis < x.ndim()) shape.push_back(x.dim(axis++));
  return reshape(x, std::move(shape));
}

}  // namespace

void bind_indexing(nb::module_& module) {
  define(module, "plain_view", plain_view, nb::arg(), nb::arg().none(),
         nb::sig("def plain_view(x: winesap._array.Array, key: object, /) -> "
                 "winesap._array.Array | None"));
}

}  // namespace winesap::python
