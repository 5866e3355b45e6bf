#include "interception.hpp"

#include <array>
#include <unordered_map>
#include <utility>

// What Python calls here counts references by hand. It may end a daemon thread beneath these
// frames, and a destructor would then run without the GIL.

namespace winesap::python::pytorch {
namespace {

struct InterceptedCall {
  PyCFunctionWithKeywords original;
  PyObject* rewrite;
  Trigger trigger;
  PyObject* usual;
  PyTypeObject* device_type;
  /// Of a function. A method or a constructor has the earlier one's trampoline as its original.
  const InterceptedCall* earlier = nullptr;

  bool may_name_device(PyObject* value) const {
    if (!PyUnicode_Check(value) && !PyLong_CheckExact(value) && Py_TYPE(value) != device_type) {
      return false;
    }
    const int is_usual = PySet_Contains(usual, value);
    if (is_usual < 0) PyErr_Clear();
    return is_usual != 1;
  }

  bool is_triggered_by(PyObject* name, PyObject* value) const {
    const auto is_named = [name](const char* text) {
      return PyUnicode_CompareWithASCIIString(name, text) == 0;
    };
    if (trigger == Trigger::PinMemory) return value == Py_True && is_named("pin_memory");
    return may_name_device(value) && (trigger == Trigger::AnyArgument || is_named("device"));
  }

  bool is_triggered(PyObject* args, PyObject* kwargs) const {
    if (trigger == Trigger::Always) return true;
    const bool is_any = trigger == Trigger::AnyArgument;
    for (Py_ssize_t i = 0; is_any && i < PyTuple_GET_SIZE(args); ++i) {
      if (may_name_device(PyTuple_GET_ITEM(args, i))) return true;
    }
    PyObject* name = nullptr;
    PyObject* value = nullptr;
    for (Py_ssize_t at = 0; kwargs != nullptr && PyDict_Next(kwargs, &at, &name, &value) != 0;) {
      if (is_triggered_by(name, value)) return true;
    }
    return false;
  }

  PyObject* pass_on(PyObject* self, PyObject* args, PyObject* kwargs) const {
    return earlier == nullptr ? original(self, args, kwargs) : earlier->call(self, args, kwargs);
  }

  PyObject* call(PyObject* self, PyObject* args, PyObject* kwargs) const {
    if (!is_triggered(args, kwargs)) return pass_on(self, args, kwargs);
    PyObject* const owner = self == nullptr ? Py_None : self;
    PyObject* const pair = kwargs == nullptr
                               ? PyObject_CallFunction(rewrite, "OO{}", owner, args)
                               : PyObject_CallFunction(rewrite, "OOO", owner, args, kwargs);
    if (pair == nullptr || !PyTuple_CheckExact(pair)) return pair;
    PyObject* result = nullptr;
    if (PyArg_ParseTuple(pair, "O!O!", &PyTuple_Type, &args, &PyDict_Type, &kwargs) != 0) {
      result = pass_on(self, args, PyDict_Size(kwargs) == 0 ? nullptr : kwargs);
    }
    Py_DECREF(pair);
    return result;
  }
};

template <class To, class From>
To cast_function(From function) {
  return reinterpret_cast<To>(reinterpret_cast<void (*)()>(function));
}

/// A method or a constructor is not told which one it is, so each gets a function of its own.
constexpr std::size_t kTrampolineCount = 48;
constinit std::array<InterceptedCall, kTrampolineCount> trampoline_calls{};

template <std::size_t Index>
PyObject* trampoline(PyObject* self, PyObject* args, PyObject* kwargs) {
  return trampoline_calls[Index].call(self, args, kwargs);
}

template <std::size_t... Indices>
constexpr auto list_trampolines(std::index_sequence<Indices...> /*indices*/) {
  return std::array<PyCFunctionWithKeywords, kTrampolineCount>{trampoline<Indices>...};
}

PyCFunctionWithKeywords trampoline_for(const InterceptedCall& call) {
  static constexpr auto kAll = list_trampolines(std::make_index_sequence<kTrampolineCount>());
  static constinit std::size_t used = 0;
  trampoline_calls.at(used) = call;
  return kAll[used++];
}

std::unordered_map<PyObject*, const InterceptedCall*>& intercepted_functions() {
  static auto* const functions = new std::unordered_map<PyObject*, const InterceptedCall*>;
  return *functions;
}

PyObject* keywords_as_dict(PyObject* const* values, PyObject* names) {
  PyObject* const kwargs = PyDict_New();
  for (Py_ssize_t i = 0; kwargs != nullptr && i < PyTuple_GET_SIZE(names); ++i) {
    if (PyDict_SetItem(kwargs, PyTuple_GET_ITEM(names, i), values[i]) != 0) {
      Py_DECREF(kwargs);
      return nullptr;
    }
  }
  return kwargs;
}

/// A function's hash comes from its C function, which must therefore stay. Python prefers this
/// entry.
PyObject* call_intercepted_function(PyObject* function, PyObject* const* values, std::size_t flags,
                                    PyObject* names) {
  const Py_ssize_t count = PyVectorcall_NARGS(flags);
  PyObject* const args = PyTuple_New(count);
  if (args == nullptr) return nullptr;
  for (Py_ssize_t i = 0; i < count; ++i) PyTuple_SET_ITEM(args, i, Py_NewRef(values[i]));
  PyObject* const kwargs = names == nullptr ? nullptr : keywords_as_dict(values + count, names);
  PyObject* result = nullptr;
  if (names == nullptr || kwargs != nullptr) {
    const InterceptedCall* const call = intercepted_functions().find(function)->second;
    result = call->call(PyCFunction_GET_SELF(function), args, kwargs);
  }
  Py_DECREF(args);
  Py_XDECREF(kwargs);
  return result;
}

PyCFunctionWithKeywords function_with_keywords(const PyMethodDef& method) {
  if ((method.ml_flags & ~METH_STATIC) != (METH_VARARGS | METH_KEYWORDS)) {
    throw nb::type_error((std::string(method.ml_name) + " takes no tuple and dict").c_str());
  }
  return cast_function<PyCFunctionWithKeywords>(method.ml_meth);
}

struct InterceptedAnswer {
  PyObject* amend;
  PyObject* askers;
  PyObject* name_key;

  /// Negative with an error.
  int is_asker_listed() const {
    PyObject* const globals = PyEval_GetGlobals();
    PyObject* const name = globals == nullptr ? nullptr : PyDict_GetItem(globals, name_key);
    if (name == nullptr || !PyUnicode_Check(name)) return 0;
    PyObject* const entry = PyObject_GetItem(askers, name);
    if (entry == nullptr) return -1;
    const bool is_listed = entry == Py_True;
    Py_DECREF(entry);
    return is_listed ? 1 : 0;
  }

  /// Takes over the reference to `answer`.
  PyObject* amended(PyObject* self, PyObject* answer) const {
    const int is_listed = answer == nullptr ? 0 : is_asker_listed();
    if (is_listed == 0) return answer;
    PyObject* const result =
        is_listed < 0 ? nullptr : PyObject_CallFunctionObjArgs(amend, self, answer, nullptr);
    Py_DECREF(answer);
    return result;
  }
};

struct InterceptedAttribute {
  InterceptedAnswer answer;
  PyGetSetDef original;
  PyGetSetDef replacement;
};

PyObject* get_intercepted_attribute(PyObject* self, void* closure) {
  const auto& attribute = *static_cast<const InterceptedAttribute*>(closure);
  return attribute.answer.amended(self, attribute.original.get(self, attribute.original.closure));
}

struct InterceptedStr {
  InterceptedAnswer answer;
  reprfunc original;
};
constinit InterceptedStr intercepted_str{};

PyObject* get_intercepted_str(PyObject* self) {
  return intercepted_str.answer.amended(self, intercepted_str.original(self));
}

}  // namespace

void intercept_calls(nb::handle target, nb::handle rewrite, Trigger trigger, nb::handle usual,
                     nb::handle device_type) {
  if (!PyAnySet_Check(usual.ptr())) throw nb::type_error("the usual arguments must be a set");
  InterceptedCall call{nullptr, rewrite.inc_ref().ptr(), trigger, usual.inc_ref().ptr(),
                       reinterpret_cast<PyTypeObject*>(device_type.inc_ref().ptr())};
  PyObject* const object = target.inc_ref().ptr();
  if (PyCFunction_Check(object)) {
    auto* const function = reinterpret_cast<PyCFunctionObject*>(object);
    call.original = function_with_keywords(*function->m_ml);
    const InterceptedCall*& latest = intercepted_functions()[object];
    call.earlier = latest;
    latest = new InterceptedCall(call);
    function->vectorcall = call_intercepted_function;
  } else if (Py_TYPE(object) == &PyMethodDescr_Type) {
    PyMethodDef*& method = reinterpret_cast<PyMethodDescrObject*>(object)->d_method;
    call.original = function_with_keywords(*method);
    const auto ours = cast_function<PyCFunction>(trampoline_for(call));
    method = new PyMethodDef{method->ml_name, ours, method->ml_flags, method->ml_doc};
  } else if (PyType_Check(object)) {
    newfunc& construct = reinterpret_cast<PyTypeObject*>(object)->tp_new;
    call.original = cast_function<PyCFunctionWithKeywords>(construct);
    construct = cast_function<newfunc>(trampoline_for(call));
  } else {
    throw nb::type_error("only a built-in function, method or class can be intercepted");
  }
}

void intercept_answers(nb::handle target, nb::handle amend, nb::handle askers) {
  const InterceptedAnswer answer{amend.inc_ref().ptr(), askers.inc_ref().ptr(),
                                 PyUnicode_InternFromString("__name__")};
  PyObject* const object = target.inc_ref().ptr();
  if (Py_TYPE(object) == &PyGetSetDescr_Type) {
    PyGetSetDef*& definition = reinterpret_cast<PyGetSetDescrObject*>(object)->d_getset;
    if (definition->set != nullptr) throw nb::type_error("the attribute must be read-only");
    auto* const attribute = new InterceptedAttribute{answer, *definition, *definition};
    attribute->replacement.get = get_intercepted_attribute;
    attribute->replacement.closure = attribute;
    definition = &attribute->replacement;
  } else if (PyType_Check(object) && intercepted_str.original == nullptr) {
    reprfunc& describe = reinterpret_cast<PyTypeObject*>(object)->tp_str;
    intercepted_str = {answer, std::exchange(describe, get_intercepted_str)};
  } else {
    throw nb::type_error("only built-in attributes, and the str of one class, can be intercepted");
  }
}

}  // namespace winesap::python::pytorch
