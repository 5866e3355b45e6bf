/// Sizes and shapes cross as ints and lists of ints.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/vector.h>

#include "winesap/size.hpp"

namespace nanobind::detail {

template <>
struct type_caster<winesap::Size> {
  NB_TYPE_CASTER(winesap::Size, const_name("int"))
  bool from_python(handle object, std::uint32_t flags, cleanup_list* cleanup) noexcept {
    make_caster<std::int64_t> plain;
    if (!plain.from_python(object, flags, cleanup)) return false;
    value = plain.value;
    return true;
  }
  static handle from_cpp(winesap::Size size, rv_policy /*policy*/,
                         cleanup_list* /*cleanup*/) noexcept {
    return PyLong_FromLongLong(size);
  }
};

template <>
struct type_caster<winesap::Shape> : list_caster<winesap::Shape, winesap::Size> {};

}  // namespace nanobind::detail
