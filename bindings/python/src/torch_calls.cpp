/// What PyTorch's device does for each tensor of each op. It uses PyTorch's objects as Python
/// would, and so links against none of it.
#include <bit>

#include "binding.hpp"
#include "graph/scopes.hpp"

namespace winesap::python {
namespace {

nb::object own_or_raise(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

/// Kept until the process ends.
nb::handle interned_name(const char* name) { return PyUnicode_InternFromString(name); }

nb::object attribute_of(nb::handle object, nb::handle name) {
  return own_or_raise(PyObject_GetAttr(object.ptr(), name.ptr()));
}

nb::object call_method(nb::handle object, nb::handle name) {
  return own_or_raise(PyObject_CallMethodNoArgs(object.ptr(), name.ptr()));
}

/// Turns arguments into a key that is equal exactly when they differ in no more than the elements
/// of their tensors. Its numbers are packed, as tuples of them take long to hash and to compare.
class CallKey {
 public:
  /// With a list for `numbers`, floats go there, and are no part of the key.
  CallKey(nb::handle tensor_type, nb::handle cells, nb::handle numbers)
      : tensor_type_(reinterpret_cast<PyTypeObject*>(tensor_type.ptr())),
        cells_(nb::borrow<nb::list>(cells)),
        numbers_(numbers) {}

  void add(nb::handle value) {
    PyObject* const object = value.ptr();
    if (PyObject_TypeCheck(object, tensor_type_)) {
      add_tensor(value);
    } else if (PyList_CheckExact(object) || PyTuple_CheckExact(object)) {
      add_items(value);
    } else if (PyFloat_CheckExact(object)) {
      add_float(value);
    } else if (PyDict_CheckExact(object)) {
      add_entries(value);
    } else {
      add_other(value);
    }
  }

  nb::tuple finish() {
    objects_.append(nb::bytes(words_.data(), words_.size() * sizeof(std::int64_t)));
    return nb::tuple(objects_);
  }

 private:
  enum Mark : std::uint8_t { kTensor, kItems, kEntries, kFloat, kWhole, kObject };

  void add_items(nb::handle sequence) {
    const Py_ssize_t count = PySequence_Fast_GET_SIZE(sequence.ptr());
    words_.insert(words_.end(), {kItems, count});
    for (Py_ssize_t i = 0; i < count; ++i) add(PySequence_Fast_GET_ITEM(sequence.ptr(), i));
  }

  void add_entries(nb::handle dictionary) {
    words_.insert(words_.end(), {kEntries, PyDict_GET_SIZE(dictionary.ptr())});
    for (const auto [name, value] : nb::borrow<nb::dict>(dictionary)) {
      objects_.append(name);
      add(value);
    }
  }

  // By its bits, since as numbers 0.0 equals -0.0, and no NaN equals another.
  void add_float(nb::handle value) {
    words_.push_back(kFloat);
    if (numbers_.is_none()) {
      words_.push_back(std::bit_cast<std::int64_t>(PyFloat_AS_DOUBLE(value.ptr())));
    } else {
      nb::borrow<nb::list>(numbers_).append(value);
    }
  }

  void add_other(nb::handle value) {
    if (std::int64_t whole = 0; PyLong_CheckExact(value.ptr()) && nb::try_cast(value, whole)) {
      words_.insert(words_.end(), {kWhole, whole});
      return;
    }
    words_.insert(words_.end(), {kObject, identity_of(value.type())});
    objects_.append(value);
  }

  /// Throws Python's AttributeError if the tensor is of another device.
  void add_tensor(nb::handle tensor) {
    static const nb::handle kStorage = interned_name("untyped_storage");
    static const nb::handle kCell = interned_name("cell");
    static const nb::handle kLayout = interned_name("layout");
    static const nb::handle kShape = interned_name("shape");
    static const nb::handle kStride = interned_name("stride");
    static const nb::handle kOffset = interned_name("storage_offset");
    static const nb::handle kDtype = interned_name("dtype");
    const nb::object cell = attribute_of(call_method(tensor, kStorage), kCell);
    cells_.append(cell);
    objects_.append(attribute_of(cell, kLayout));
    words_.insert(words_.end(), {kTensor, identity_of(attribute_of(tensor, kDtype)),
                                 nb::cast<std::int64_t>(call_method(tensor, kOffset))});
    add_items(attribute_of(tensor, kShape));
    add_items(call_method(tensor, kStride));
  }

  /// For types and dtypes, which outlive the keys.
  static std::int64_t identity_of(nb::handle object) {
    return reinterpret_cast<std::intptr_t>(object.ptr());
  }

  PyTypeObject* tensor_type_;
  nb::list cells_;
  nb::handle numbers_;
  std::vector<std::int64_t> words_;
  nb::list objects_;
};

/// Gives each variable the array at its place, and puts there what the variable held.
void swap_with_variables(const nb::typed<nb::list, Tensor>& arrays,
                         const std::vector<std::size_t>& places, const Variables& variables) {
  for (std::size_t i = 0; i < variables.size(); ++i) {
    VariableAccess::state(variables[i]).is_loan = true;
    const Tensor held = variables[i].value();
    variables[i].assign(nb::cast<Tensor>(arrays[places.at(i)]));
    arrays[places[i]] = held;
  }
}

}  // namespace

void bind_torch_calls(nb::module_& module) {
  using namespace nb::literals;
  module.def(
      "call_key",
      [](const nb::tuple& values, nb::handle tensor_type, const nb::list& cells,
         nb::handle numbers) {
        CallKey key(tensor_type, cells, numbers);
        key.add(values);
        return key.finish();
      },
      "values"_a, "tensor_type"_a, "cells"_a, "numbers"_a.none(),
      nb::sig("def call_key(values: object, tensor_type: type, cells: object, numbers: object) -> "
              "object"));
  define(module, "swap_with_variables", swap_with_variables);
  module.def("dlpack_capsule", [](std::uintptr_t address) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the caller's structure is one of ctypes.
    return own_or_raise(PyCapsule_New(reinterpret_cast<void*>(address), "dltensor", nullptr));
  });
}

}  // namespace winesap::python
