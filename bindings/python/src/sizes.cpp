/// Sizes that vary, for `winesap._numbers`, which makes them act as ints.
#include "graph/sizes.hpp"

#include <cstdlib>
#include <unordered_map>

#include "binding.hpp"
#include "graph/node.hpp"
#include "graph/symbols.hpp"
#include "shutdown.hpp"

namespace winesap::python {
namespace {

/// A size that Python holds, and may keep for longer than its symbols last.
struct Formula {
  Size size;
  std::weak_ptr<Symbols> symbols;

  /// False once the trace has ended, or has been pinned to one value of it.
  bool is_in_trace() const {
    const std::shared_ptr<Symbols> alive = symbols.lock();
    return alive && simplest(size).is_symbolic();
  }
};

/// Makes the Python object for a formula. It is set when the package is imported.
nb::handle size_factory;

std::optional<Size> size_of_traced_number(nb::handle number) noexcept {
  try {
    const nb::object size = call_python([&] { return number.attr("_as_size")(); });
    if (nb::isinstance<Formula>(size)) return simplest(nb::cast<const Formula&>(size).size);
    return to_size(size, false);
  } catch (const std::exception&) {
    return std::nullopt;  // It is a float.
  }
}

}  // namespace

std::optional<Size> to_size(nb::handle object, bool convert) noexcept {
  if (is_traced_number(object)) return size_of_traced_number(object);
  std::int64_t value = 0;
  return nb::try_cast(object, value, convert) ? std::optional<Size>(value) : std::nullopt;
}

nb::handle from_size(Size size) noexcept {
  try {
    size = simplest(size);
    if (!size.is_symbolic()) return PyLong_FromLongLong(size.current());
    return call_python([&] { return size_factory(Formula{size, Symbols::of(size)}); }).release();
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
  return {};
}

nb::handle from_sizes(const Shape& sizes) noexcept {
  nb::object list = nb::steal(PyList_New(std::ssize(sizes)));
  std::unordered_map<std::int64_t, nb::handle> formulas;
  for (std::size_t i = 0; list.is_valid() && i < sizes.size(); ++i) {
    nb::handle unshared;
    nb::handle& item = sizes[i].is_symbolic() ? formulas[sizes[i].identity()] : unshared;
    item = item.is_valid() ? item.inc_ref() : from_size(sizes[i]);
    if (!item.is_valid()) return {};
    PyList_SET_ITEM(list.ptr(), i, item.ptr());
  }
  return list.release();
}

void bind_sizes(nb::module_& module) {
  nb::class_<Formula>(module, "Formula")
      .def("is_in_trace", &Formula::is_in_trace)
      .def("current", [](const Formula& self) { return self.size.current(); })
      .def("pin", [](const Formula& self) { return static_cast<std::int64_t>(self.size); });
  module.def("set_size_factory", [](nb::handle factory) { size_factory = factory.inc_ref(); });
  module.def("as_size", [](Size a) { return a; });
  module.def("current_size", [](Size a) { return a.current(); });
  module.def("largest_magnitude",
             [](Size a) { return std::max(std::abs(a.lower_bound()), std::abs(a.upper_bound())); });
  module.def("add_sizes", [](Size a, Size b) { return a + b; });
  module.def("multiply_sizes", [](Size a, Size b) { return a * b; });
  module.def("divide_sizes", [](Size a, Size b) { return winesap::floor_divide(a, b); });
  module.def("smaller", smaller);
  module.def("larger", larger);
  module.def("is_less", [](Size a, Size b) { return a < b; });
  module.def("is_equal", [](Size a, Size b) { return a == b; });
  module.def("is_same", [](Size a, Size b) { return is_same(a, b); });
  define(module, "size_as_tensor", [](Size size, DType dtype, const std::string& device) {
    return size_as_tensor(size, dtype, Device(device));
  });
}

}  // namespace winesap::python
