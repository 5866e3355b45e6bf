/// What a compiled function checks on every call. In Python it would cost as much as a small step.
#include <algorithm>
#include <span>

#include "binding.hpp"
#include "graph/node.hpp"

namespace winesap::python {
namespace {

/// The item of a dict, or the attribute of anything else.
bool still_holds(PyObject* owner, PyObject* key, PyObject* seen, PyObject* missing) {
  if (PyDict_CheckExact(owner)) {
    PyObject* const present = PyDict_GetItem(owner, key);
    return (present == nullptr ? missing : present) == seen;
  }
  return nb::getattr(owner, key, missing).ptr() == seen;
}

bool has_same_items(PyObject* dict, PyObject* keys_and_values) {
  if (2 * PyDict_Size(dict) != PyTuple_GET_SIZE(keys_and_values)) return false;
  PyObject* const* seen = PySequence_Fast_ITEMS(keys_and_values);
  PyObject* key = nullptr;
  PyObject* value = nullptr;
  for (Py_ssize_t position = 0; PyDict_Next(dict, &position, &key, &value) != 0; seen += 2) {
    if (key != seen[0] || value != seen[1]) return false;
  }
  return true;
}

bool has_same_contents(PyObject* owner, PyObject* seen) {
  if (PyDict_Check(owner)) return has_same_items(owner, seen);
  if (const Handle* array = handle_in(owner)) {
    return same_node(array->tensor, nb::inst_ptr<Handle>(seen)->tensor);
  }
  PyObject* const* items = PySequence_Fast_ITEMS(owner);
  return PyList_GET_SIZE(owner) == PyTuple_GET_SIZE(seen) &&
         std::equal(items, items + PyList_GET_SIZE(owner), PySequence_Fast_ITEMS(seen));
}

/// Compares by identity. A check is (owner, key, value), or (owner, contents) for a whole list,
/// dict or plain array. `missing` stands for a value that is not there.
bool unchanged(const nb::list& checks, nb::handle missing) {
  for (const nb::handle check : checks) {
    PyObject* const* parts = PySequence_Fast_ITEMS(check.ptr());
    const bool holds = PyTuple_GET_SIZE(check.ptr()) == 2
                           ? has_same_contents(parts[0], parts[1])
                           : still_holds(parts[0], parts[1], parts[2], missing.ptr());
    if (!holds) return false;
  }
  return true;
}

bool are_plain_arrays(const nb::tuple& objects) {
  const std::span items(PySequence_Fast_ITEMS(objects.ptr()), objects.size());
  return std::ranges::all_of(items, [](PyObject* object) {
    const Handle* array = handle_in(object);
    return array != nullptr && !array->variable;
  });
}

}  // namespace

void bind_guards(nb::module_& module) {
  module.def("unchanged", unchanged,
             nb::sig("def unchanged(checks: list[typing.Any], missing: object, /) -> bool"));
  module.def("are_plain_arrays", are_plain_arrays,
             nb::sig("def are_plain_arrays(objects: tuple[object, ...], /) -> bool"));
}

}  // namespace winesap::python
