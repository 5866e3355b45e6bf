#include "boxed_call.hpp"

#include <algorithm>

#include "arguments.hpp"

namespace winesap::python::pytorch {
namespace {

/// What follows a tensor's tag in a key.
enum TensorKind : std::uint8_t { kUndefinedTensor, kHostTensor, kDeviceTensor };

}  // namespace

bool BoxedCall::read(const libtorch::Operator& op, std::span<const libtorch::Value> arguments) {
  key.assign({std::bit_cast<std::int64_t>(op.entry),
              static_cast<std::int64_t>(libtorch::functions.default_dtype())});
  floats.clear();
  cells.clear();
  identities.clear();
  return std::ranges::all_of(arguments, [&](const libtorch::Value& one) { return add(one); });
}

void BoxedCall::append_floats() {
  for (const double one : floats) key.push_back(std::bit_cast<std::int64_t>(one));
}

/// With their count.
template <class Range>
void BoxedCall::add_all(const Range& words) {
  key.push_back(std::ssize(words));
  for (const auto word : words) key.push_back(word);
}

bool BoxedCall::add(const libtorch::Value& value) {
  using Tag = libtorch::Value::Tag;
  key.push_back(static_cast<std::int64_t>(value.tag));
  switch (value.tag) {
    case Tag::None: return true;
    case Tag::Tensor: return add_tensor(value.tensor());
    case Tag::Double: floats.push_back(std::bit_cast<double>(value.bits)); return true;
    case Tag::Int:
    case Tag::Bool:
    case Tag::Device: key.push_back(value.bits); return true;
    case Tag::String: add_all(value.text()); return true;
    case Tag::List:
      key.push_back(std::ssize(value.items()));
      return std::ranges::all_of(value.items(),
                                 [&](const libtorch::Value& one) { return add(one); });
  }
  return false;
}

bool BoxedCall::add_tensor(libtorch::TensorHandle tensor) {
  if (!libtorch::is_defined(tensor)) {
    key.push_back(kUndefinedTensor);
    return true;
  }
  const std::optional<dlpack::Description> found = libtorch::describe(tensor);
  if (!found || libtorch::functions.is_negated(tensor)) return false;
  const bool is_on_host = found->device.device_type == dlpack::kHost;
  key.push_back(is_on_host ? kHostTensor : kDeviceTensor);
  key.push_back(std::bit_cast<std::uint32_t>(found->dtype));
  const auto [cell, geometry, has_cell_dtype] = placement_of(tensor, *found);
  add_all(std::span(found->shape, found->ndim));
  add_all(std::span(found->strides, found->ndim));
  if (is_on_host) return add_host_tensor(tensor, *found);
  if (!has_cell_dtype || cell->element.carried || is_excerpt(*cell, geometry)) return false;
  key.push_back(geometry.offset);
  add_all(cell->packing->shape);
  add_all(cell->packing->order);
  cells.push_back(cell);
  identities.push_back(geometry.identity());
  return true;
}

/// Only one with no elements, or one that wraps a Python number, has none that must be uploaded.
bool BoxedCall::add_host_tensor(libtorch::TensorHandle tensor,
                                const dlpack::Description& description) {
  if (description.ndim > 0)
    return std::count(description.shape, description.shape + description.ndim, 0) > 0;
  const bool is_float = description.dtype == nb::dtype<double>();
  if (!is_float && description.dtype != nb::dtype<std::int64_t>()) return false;
  if (libtorch::functions.promote(tensor, {}).number == libtorch::Promotion().number) return false;
  const std::int64_t bits = *static_cast<const std::int64_t*>(description.data);
  if (is_float) {
    floats.push_back(std::bit_cast<double>(bits));
  } else {
    key.push_back(bits);
  }
  return true;
}

}  // namespace winesap::python::pytorch
