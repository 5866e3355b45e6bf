/// The base of `Array`, the dtypes, and the conversions of binding.hpp.
#include <array>

#include "array_scope.hpp"
#include "binding.hpp"
#include "graph/checks.hpp"
#include "graph/node.hpp"
#include "graph/scalar.hpp"
#include "graph/scopes.hpp"
#include "graph/sizes.hpp"
#include "shutdown.hpp"

namespace winesap::python {
namespace {

/// Set once, when the package is imported, and never released.
struct PackageObjects {
  nb::handle array_type;
  nb::handle variable_type;
  nb::handle number_type;
  nb::handle convert;
} package;

Tensor value_of(Handle& handle) {
  if (!handle.variable) return ArrayScope::read(handle);
  const Exclusive exclusive;
  return handle.variable->value();
}

/// Every write in place comes through here.
void assign(Handle& handle, const Tensor& value) {
  if (handle.variable) return handle.variable->assign(value);
  if (ArrayScope::hold_back(handle, value)) return;
  // Of a trace only the results and the variables outlive the call, and those have their guards.
  handle.tensor = TransformScope::is_tracing() ? value : written_in_place(handle.tensor, value);
}

/// Unlike a constant, which is built into kernels, this is data.
Tensor upload_number(Scalar number, DType dtype, const std::string& device) {
  std::array<std::byte, sizeof(double)> bytes{};
  store_scalar(bytes.data(), dtype, number);
  const DeviceScope scope{Device(device)};
  return Tensor::from_bytes({bytes.data(), size_bytes(dtype)}, {}, dtype);
}

const Shape& shape_of(const Handle& handle) {
  return handle.variable ? handle.variable->shape() : handle.tensor.shape();
}

void bind_handle(nb::module_& module) {
  nb::class_<Handle> handle(module, "Handle");
  handle.def(
      "__init__",
      [](Handle* self, const Tensor& value, bool variable) {
        new (self) Handle(variable ? Handle{{}, Variable(value)} : Handle{value, std::nullopt});
      },
      nb::arg("value"), nb::arg("variable") = false);
  handle.def_prop_ro("shape", [](const Handle& self) {
    nb::list lengths;
    for (const Size length : shape_of(self)) lengths.append(simplest(length));
    return nb::typed<nb::tuple, int, nb::ellipsis>(nb::tuple(lengths));
  });
  handle.def_prop_ro("ndim", [](const Handle& self) { return shape_of(self).size(); });
  handle.def_prop_ro("dtype", [](const Handle& self) {
    return self.variable ? self.variable->dtype() : self.tensor.dtype();
  });
  handle.def_prop_ro("_device_id", [](const Handle& self) {
    return (self.variable ? self.variable->device() : self.tensor.device()).id();
  });
  handle.def_prop_ro("_traced", [](Handle& self) { return node_of(value_of(self)).traced; });
  handle.def("_value", value_of);
  define(handle, "_assign", assign);
}

}  // namespace

Exclusive::Exclusive() {
  if (graph_mutex().try_lock()) return;
  const nb::gil_scoped_release released;
  graph_mutex().lock();
}

Exclusive::~Exclusive() { graph_mutex().unlock(); }

bool is_traced_number(nb::handle object) { return object.type().is(package.number_type); }

Handle* handle_in(nb::handle object) {
  static auto* const type = reinterpret_cast<PyTypeObject*>(nb::type<Handle>().ptr());
  const bool is_handle = PyObject_TypeCheck(object.ptr(), type) != 0 && nb::inst_ready(object);
  return is_handle ? nb::inst_ptr<Handle>(object) : nullptr;
}

std::optional<Tensor> to_tensor(nb::handle object, bool convert) {
  if (Handle* handle = handle_in(object)) return value_of(*handle);
  if (convert && !object.is_none())
    return to_tensor(call_python([&] { return package.convert(object); }), false);
  return std::nullopt;
}

std::optional<Scalar> to_scalar(nb::handle object) {
  if (is_traced_number(object)) {
    return to_scalar(call_python([&] { return object.attr("_guarded")(); }));
  }
  if (PyBool_Check(object.ptr())) return object.ptr() == Py_True;
  if (PyFloat_Check(object.ptr())) return PyFloat_AsDouble(object.ptr());
  if (!PyLong_Check(object.ptr())) return std::nullopt;
  if (std::int64_t whole = 0; nb::try_cast(object, whole)) return whole;
  if (std::uint64_t whole = 0; nb::try_cast(object, whole)) return whole;
  return std::nullopt;
}

std::optional<Operand> to_operand(nb::handle object, bool convert) {
  if (const std::optional<Scalar> number = to_scalar(object)) {
    switch (number->dtype()) {
      case DType::Bool: return number->as<bool>();
      case DType::Int64: return number->as<std::int64_t>();
      case DType::UInt64: return number->as<std::uint64_t>();
      default: return number->as<double>();
    }
  }
  if (std::optional<Tensor> tensor = to_tensor(object, convert)) return std::move(*tensor);
  return std::nullopt;
}

std::optional<TracedOperand> to_traced_operand(nb::handle object, bool convert) {
  if (is_traced_number(object)) {
    const nb::object present = object.attr("_present");
    if (to_scalar(present)) return TracedOperand{*to_operand(present, false), object};
    return TracedOperand{*to_tensor(object, true), {}};
  }
  std::optional<Operand> operand = to_operand(object, convert);
  return operand ? std::optional(TracedOperand{std::move(*operand), {}}) : std::nullopt;
}

Operand TracedOperand::as(DType dtype, Device device) const {
  if (!number) return present;
  return nb::cast<Tensor>(
      call_python([&] { return number.attr("_as_array")(dtype, device.id()); }));
}

std::optional<Variable> to_variable(nb::handle object) noexcept {
  const Handle* handle = handle_in(object);
  return handle == nullptr ? std::nullopt : handle->variable;
}

nb::handle to_python(Handle handle) noexcept {
  if (!handle.variable && !handle.tensor.defined()) return nb::none().release();
  nb::object array = nb::inst_alloc(handle.variable ? package.variable_type : package.array_type);
  new (nb::inst_ptr<Handle>(array)) Handle(std::move(handle));
  nb::inst_mark_ready(array);
  return array.release();
}

void bind_arrays(nb::module_& module) {
  nb::enum_<DType> dtypes(module, "DType");
  for (int code = 0; code <= static_cast<int>(DType::Float64); ++code) {
    const auto dtype = static_cast<DType>(code);
    dtypes.value(std::string(to_string(dtype)).c_str(), dtype);
  }
  module.def("promote_types", promote_types);
  module.def("size_bytes", size_bytes);
  bind_handle(module);
  define(module, "upload_number", upload_number);
  module.def("set_package_objects",
             [](nb::handle array, nb::handle variable, nb::handle number, nb::handle convert) {
               package = {array.inc_ref(), variable.inc_ref(), number.inc_ref(), convert.inc_ref()};
             });
}

}  // namespace winesap::python
