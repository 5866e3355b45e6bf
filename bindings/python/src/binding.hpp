/// What every file of the extension module needs: the conversions, and the way to define a
/// function.
///
/// Tensors cross as instances of the Python class `Array`, so Python code never wraps or unwraps.
/// An undefined tensor is `None`.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <exception>
#include <optional>

#include "sizes.hpp"
#include "winesap/ops/elementwise.hpp"
#include "winesap/variable.hpp"

namespace winesap::python {

namespace nb = nanobind;

/// Holds the graph lock, and never waits for it while holding the GIL. A thread that traces holds
/// the graph lock and needs the GIL, so any other order would deadlock.
class Exclusive {
 public:
  Exclusive();
  ~Exclusive();
  Exclusive(const Exclusive&) = delete;
  Exclusive& operator=(const Exclusive&) = delete;
};

/// Defines a function that builds graphs.
template <class Scope, class Body, class... Extras>
void define(Scope& scope, const char* name, Body&& body, const Extras&... extras) {
  scope.def(name, std::forward<Body>(body), nb::call_guard<Exclusive>(), extras...);
}

/// Defines a function that may run work or wait for it. Other Python threads go on meanwhile, so
/// the body takes the GIL itself before it touches a Python object.
template <class Scope, class Body, class... Extras>
void define_waiting(Scope& scope, const char* name, Body&& body, const Extras&... extras) {
  scope.def(name, std::forward<Body>(body), nb::call_guard<nb::gil_scoped_release>(), extras...);
}

std::uint64_t next_handle_serial();

/// The base of `Array`: a tensor that assignment replaces, or a variable.
struct Handle {
  Tensor tensor;
  std::optional<Variable> variable;
  /// Tells an `ArrayScope` whether the array was made within it.
  std::uint64_t serial = next_handle_serial();
};

/// An operand that may be a number among the arguments of a compiled function.
struct TracedOperand {
  /// For such a number, its value in the call that is being traced.
  Operand present;
  nb::handle number;

  /// The operand, with such a number as an input of the program.
  Operand as(DType dtype, Device device) const;
};

/// Null unless `object` is an array or a variable.
Handle* handle_in(nb::handle object);

/// These give nothing if `object` is of another kind. With `convert`, NumPy arrays and lists count,
/// and their conversion may throw.
std::optional<Tensor> to_tensor(nb::handle object, bool convert);
std::optional<Scalar> to_scalar(nb::handle object);
std::optional<Operand> to_operand(nb::handle object, bool convert);
std::optional<TracedOperand> to_traced_operand(nb::handle object, bool convert);
std::optional<Variable> to_variable(nb::handle object) noexcept;
/// A new reference to an `Array`, or to a `Variable` if the handle holds one.
nb::handle to_python(Handle handle) noexcept;

inline Tensor or_undefined(const std::optional<Tensor>& tensor) {
  return tensor.value_or(Tensor());
}

using MaybeTensors = std::vector<std::optional<Tensor>>;
inline Tensors or_undefined(const MaybeTensors& given) {
  Tensors tensors;
  for (const std::optional<Tensor>& tensor : given) tensors.push_back(or_undefined(tensor));
  return tensors;
}

void allow_interruption();
void bind_array_scope(nb::module_& module);
void bind_arrays(nb::module_& module);
void bind_checks(nb::module_& module);
void bind_data(nb::module_& module);
void bind_control(nb::module_& module);
void bind_devices(nb::module_& module);
void bind_distributed(nb::module_& module);
void bind_exchange(nb::module_& module);
void bind_guards(nb::module_& module);
void bind_indexing(nb::module_& module);
void bind_layers(nb::module_& module);
void bind_nn(nb::module_& module);
void bind_numerics(nb::module_& module);
void bind_ops(nb::module_& module);
void bind_optim(nb::module_& module);
void bind_saved_model(nb::module_& module);
void bind_sizes(nb::module_& module);
void bind_shared_numerics(nb::module_& module);
void bind_torch(nb::module_& module);
void bind_traces(nb::module_& module);
void bind_training(nb::module_& module);
void bind_transforms(nb::module_& module);
void bind_vision(nb::module_& module);

/// nanobind's own macro for a caster needs a type with a default constructor.
template <class Held>
struct Caster {
  using Value = Held;
  template <class T>
  using Cast = nb::detail::movable_cast_t<T>;
  template <class T>
  bool can_cast() const {
    return !failure;
  }
  explicit operator Held*() { return &get(); }
  explicit operator Held&() { return get(); }
  explicit operator Held&&() { return std::move(get()); }

  /// nanobind lets nothing throw while it matches arguments. A failure is kept until the value is
  /// used, so that the caller sees its cause, such as a dtype that the device lacks.
  template <class Convert>
  bool hold(const Convert& convert) noexcept {
    try {
      held = convert();
    } catch (...) {
      failure = std::current_exception();
    }
    return held || failure;
  }
  Held& get() {
    if (failure) std::rethrow_exception(failure);
    return *held;
  }
  static bool converts(std::uint32_t flags) {
    return (flags & static_cast<std::uint32_t>(nb::detail::cast_flags::convert)) != 0;
  }

  std::optional<Held> held;
  std::exception_ptr failure;
};

}  // namespace winesap::python

namespace nanobind::detail {

template <>
struct type_caster<winesap::Tensor> : winesap::python::Caster<winesap::Tensor> {
  static constexpr auto Name = const_name("winesap._array.Array");
  bool from_python(handle object, std::uint32_t flags, cleanup_list* /*cleanup*/) noexcept {
    return hold([&] { return winesap::python::to_tensor(object, converts(flags)); });
  }
  static handle from_cpp(winesap::Tensor tensor, rv_policy /*policy*/,
                         cleanup_list* /*cleanup*/) noexcept {
    return winesap::python::to_python({std::move(tensor), std::nullopt});
  }
};

template <>
struct type_caster<winesap::Variable> : winesap::python::Caster<winesap::Variable> {
  static constexpr auto Name = const_name("winesap._array.Variable");
  bool from_python(handle object, std::uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    return hold([&] { return winesap::python::to_variable(object); });
  }
  static handle from_cpp(winesap::Variable variable, rv_policy /*policy*/,
                         cleanup_list* /*cleanup*/) noexcept {
    return winesap::python::to_python({{}, std::move(variable)});
  }
};

template <>
struct type_caster<winesap::Operand> : winesap::python::Caster<winesap::Operand> {
  static constexpr auto Name = const_name("winesap._array.Array | float");
  bool from_python(handle object, std::uint32_t flags, cleanup_list* /*cleanup*/) noexcept {
    return hold([&] { return winesap::python::to_operand(object, converts(flags)); });
  }
};

template <>
struct type_caster<winesap::python::TracedOperand>
    : winesap::python::Caster<winesap::python::TracedOperand> {
  static constexpr auto Name = const_name("winesap._array.Array | float");
  bool from_python(handle object, std::uint32_t flags, cleanup_list* /*cleanup*/) noexcept {
    return hold([&] { return winesap::python::to_traced_operand(object, converts(flags)); });
  }
};

template <>
struct type_caster<winesap::Scalar> : winesap::python::Caster<winesap::Scalar> {
  static constexpr auto Name = const_name("float");
  bool from_python(handle object, std::uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    return hold([&] { return winesap::python::to_scalar(object); });
  }
};

}  // namespace nanobind::detail
