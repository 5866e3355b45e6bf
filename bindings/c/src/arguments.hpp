/// From C's arguments to C++ values. `name` is that of the parameter, for the error.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "errors.hpp"
#include "handles.hpp"

namespace winesap::c {

template <class Handle>
auto& required(Handle* handle, const char* name) {
  if (handle == nullptr) refuse(name, "is NULL; did the call that was to make it fail?");
  return handle->value;
}

template <class Item>
std::span<Item> to_span(Item* items, size_t count, const char* name) {
  if (items == nullptr && count > 0) refuse(name, "is NULL, but its count is not 0");
  return {items, count};
}

template <class Item>
std::vector<Item> to_vector(const Item* items, size_t count, const char* name) {
  const std::span<const Item> all = to_span(items, count, name);
  return {all.begin(), all.end()};
}

template <class Handle>
auto values_of(Handle* const* handles, size_t count, const char* name) {
  std::vector<decltype(Handle::value)> values;
  for (const Handle* handle : to_span(handles, count, name)) {
    if (handle == nullptr) refuse(name, "has an item that is NULL");
    values.push_back(handle->value);
  }
  return values;
}

template <class Value>
std::optional<Value> if_given(const Value* value) {
  return value == nullptr ? std::nullopt : std::optional(*value);
}

template <class Handle>
auto value_if_given(const Handle* handle) {
  return if_given(handle == nullptr ? nullptr : &handle->value);
}

[[noreturn]] void refuse_module(const char* name, const char* wanted);

template <class Kind>
const Kind& module_of(const winesap_module* handle, const char* name, const char* wanted) {
  const auto* found = dynamic_cast<const Kind*>(required(handle, name).get());
  if (found == nullptr) refuse_module(name, wanted);
  return *found;
}

Tensor tensor_if_given(const winesap_tensor* handle);
std::optional<Size2d> size_if_given(const winesap_size2d* size);
Device device_or_default(const winesap_device* handle);
random::Generator generator_or_default(const winesap_generator* handle);

std::int32_t narrowed(std::int64_t value, const char* name);
Axes to_axes(const std::int64_t* axes, size_t count, const char* name);
std::string to_text(const char* text, const char* name);
Scalar to_scalar(const winesap_scalar& scalar, const char* name);
Operand to_operand(const winesap_operand& operand, const char* name);
nn::StateDict to_state(const char* const* names, winesap_tensor* const* tensors, size_t count,
                       const char* name);

}  // namespace winesap::c
