/// Converts between Python's callables and `std::function`. It stands in for nanobind's own
/// conversion, which a daemon thread does not survive at exit: see shutdown.hpp.
#pragma once

#include <nanobind/nanobind.h>

#include <functional>
#include <memory>

#include "shutdown.hpp"

namespace nanobind::detail {

template <class Result, class... Arguments>
struct type_caster<std::function<Result(Arguments...)>> {
  using ResultCaster = make_caster<std::conditional_t<std::is_void_v<Result>, void_type, Result>>;
  NB_TYPE_CASTER(std::function<Result(Arguments...)>, const_name("collections.abc.Callable[[") +
                                                          concat(make_caster<Arguments>::Name...) +
                                                          const_name("], ") + ResultCaster::Name +
                                                          const_name("]"))

  bool from_python(handle source, std::uint32_t flags, cleanup_list* /*cleanup*/) noexcept {
    if (source.is_none()) return (flags & static_cast<std::uint32_t>(cast_flags::convert)) != 0;
    if (PyCallable_Check(source.ptr()) == 0) return false;
    const std::shared_ptr<PyObject> callable(source.inc_ref().ptr(), release);
    value = [callable](Arguments... arguments) -> Result {
      const gil_scoped_acquire held;
      if (!held.is_valid()) winesap::python::halt_this_thread();
      const object result = winesap::python::call_python(
          [&] { return handle(callable.get())(std::forward<Arguments>(arguments)...); });
      return cast<Result>(result);
    };
    return true;
  }

  static handle from_cpp(const Value& function, rv_policy /*policy*/,
                         cleanup_list* /*cleanup*/) noexcept {
    return function ? cpp_function(function).release() : none().release();
  }

 private:
  /// The last copy may die on any thread, and after Python has.
  static void release(PyObject* callable) noexcept {
    if (Py_IsInitialized() == 0) return;
    const gil_scoped_acquire held;
    if (held.is_valid()) Py_DECREF(callable);
  }
};

}  // namespace nanobind::detail
