#include "arguments.hpp"

#include <utility>

namespace winesap::c {

void refuse_module(const char* name, const char* wanted) {
  refuse(name, (std::string("is not ") + wanted).c_str());
}

Tensor tensor_if_given(const winesap_tensor* handle) {
  return handle == nullptr ? Tensor() : handle->value;
}

std::optional<Size2d> size_if_given(const winesap_size2d* size) {
  if (size == nullptr) return std::nullopt;
  return Size2d(size->height, size->width);
}

Device device_or_default(const winesap_device* handle) {
  return handle == nullptr ? default_device() : handle->value;
}

random::Generator generator_or_default(const winesap_generator* handle) {
  return handle == nullptr ? random::default_generator() : handle->value;
}

std::int32_t narrowed(std::int64_t value, const char* name) {
  if (!std::in_range<std::int32_t>(value)) refuse(name, "does not fit in 32 bits");
  return static_cast<std::int32_t>(value);
}

Axes to_axes(const std::int64_t* axes, size_t count, const char* name) {
  Axes all;
  for (const std::int64_t axis : to_span(axes, count, name)) all.push_back(narrowed(axis, name));
  return all;
}

std::string to_text(const char* text, const char* name) {
  if (text == nullptr) refuse(name, "is NULL, and must be text");
  return text;
}

Scalar to_scalar(const winesap_scalar& scalar, const char* name) {
  switch (scalar.dtype) {
    case WINESAP_DTYPE_BOOL: return scalar.integer != 0;
    case WINESAP_DTYPE_INT64: return scalar.integer;
    case WINESAP_DTYPE_UINT64: return static_cast<std::uint64_t>(scalar.integer);
    case WINESAP_DTYPE_FLOAT64: return scalar.real;
    default:
      refuse(name, "is a NULL tensor, or a number that is not bool, int64, uint64 or float64");
  }
}

Operand to_operand(const winesap_operand& operand, const char* name) {
  if (operand.tensor != nullptr) return operand.tensor->value;
  const Scalar number = to_scalar(operand.number, name);
  switch (number.dtype()) {
    case DType::Bool: return number.as<bool>();
    case DType::Int64: return number.as<std::int64_t>();
    case DType::UInt64: return number.as<std::uint64_t>();
    default: return number.as<double>();
  }
}

nn::StateDict to_state(const char* const* names, winesap_tensor* const* tensors, size_t count,
                       const char* name) {
  const Tensors values = values_of(tensors, count, name);
  nn::StateDict state;
  for (const char* key : to_span(names, count, "the list of names")) {
    const bool is_new = state.emplace(to_text(key, "a name"), values[state.size()]).second;
    if (!is_new) refuse(key, "is among the names twice");
  }
  return state;
}

}  // namespace winesap::c
