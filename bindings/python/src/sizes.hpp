/// A size crosses as an int, or while it varies as a `winesap._numbers.Number`, which acts as one.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/vector.h>

#include <optional>

#include "winesap/size.hpp"

namespace winesap::python {

bool is_traced_number(nanobind::handle object);

/// Nothing if `object` is no integer.
std::optional<Size> to_size(nanobind::handle object, bool convert) noexcept;
/// A new reference, or null with Python's error set.
nanobind::handle from_size(Size size) noexcept;
/// Likewise a list, in which sizes with one formula are one object.
nanobind::handle from_sizes(const Shape& sizes) noexcept;

}  // namespace winesap::python

namespace nanobind::detail {

template <>
struct type_caster<winesap::Size> {
  NB_TYPE_CASTER(winesap::Size, const_name("int"))
  bool from_python(handle object, std::uint32_t flags, cleanup_list* /*cleanup*/) noexcept {
    const bool converts = (flags & static_cast<std::uint32_t>(cast_flags::convert)) != 0;
    const std::optional<winesap::Size> size = winesap::python::to_size(object, converts);
    value = size.value_or(0);
    return size.has_value();
  }
  static handle from_cpp(winesap::Size size, rv_policy /*policy*/,
                         cleanup_list* /*cleanup*/) noexcept {
    return winesap::python::from_size(size);
  }
};

template <>
struct type_caster<winesap::Shape> : list_caster<winesap::Shape, winesap::Size> {
  static handle from_cpp(const winesap::Shape& sizes, rv_policy /*policy*/,
                         cleanup_list* /*cleanup*/) noexcept {
    return winesap::python::from_sizes(sizes);
  }
};

}  // namespace nanobind::detail
