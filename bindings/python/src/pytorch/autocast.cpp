#include "autocast.hpp"

#include <algorithm>
#include <span>
#include <unordered_map>
#include <utility>

#include "interposition.hpp"

namespace winesap::python::pytorch {
namespace {

struct CastPolicy {
  libtorch::KernelFunction in_python;
  std::size_t argument_count;
  bool narrows;
  AutocastKeys keys;
};

/// By functor. It changes only while the device is being registered.
std::unordered_map<void*, CastPolicy>& cast_policies() {
  static auto* const all = new std::unordered_map<void*, CastPolicy>;
  return *all;
}

/// Nothing unless autocast may convert the argument.
std::optional<libtorch::ScalarType> castable_dtype(const libtorch::Value& argument) {
  using Code = nanobind::dlpack::dtype_code;
  if (argument.tag != libtorch::Value::Tag::Tensor || !libtorch::is_defined(argument.tensor())) {
    return std::nullopt;
  }
  const std::optional<dlpack::Description> found = libtorch::describe(argument.tensor());
  if (!found || found->device.device_type != dlpack::kExternalDevice) return std::nullopt;
  const auto code = static_cast<Code>(found->dtype.code);
  if (code == Code::Bfloat) return libtorch::ScalarType::BFloat16;
  if (code != Code::Float || found->dtype.bits == 64) return std::nullopt;
  return found->dtype.bits == 16 ? libtorch::ScalarType::Float16 : libtorch::ScalarType::Float32;
}

/// The caller may share such a list, so its items cannot be replaced.
bool is_tensor_list(const libtorch::Value& argument) {
  return argument.tag == libtorch::Value::Tag::List &&
         std::ranges::count(argument.items(), libtorch::Value::Tag::Tensor, &libtorch::Value::tag) >
             0;
}

void autocast_kernel(void* functor, const libtorch::Operator& op, libtorch::DispatchKeySet given,
                     libtorch::Stack* stack) {
  const libtorch::Functions& torch = libtorch::functions;
  const auto& [in_python, argument_count, narrows, keys] = cast_policies().at(functor);
  const std::span arguments = std::span(*stack).last(argument_count);
  if ((given & ~keys.usual_bits) != 0 || std::ranges::any_of(arguments, is_tensor_list)) {
    return in_python.call(op, given, *stack);
  }
  const libtorch::ExcludedKeys excluded(keys.autocast_bits);
  const libtorch::ScalarType dtype = narrows
                                         ? torch.autocast_dtype(libtorch::DeviceType::PrivateUse1)
                                         : libtorch::ScalarType::Float32;
  for (libtorch::Value& argument : arguments) {
    if (castable_dtype(argument).value_or(dtype) == dtype) continue;
    const auto cast = torch.convert(argument.tensor(), dtype, false, false, std::nullopt);
    libtorch::drop(std::exchange(argument, libtorch::Value::of({cast.impl})));
  }
  const libtorch::DispatchKey next =
      (given & keys.autograd_bits) != 0 ? keys.autograd : keys.device;
  torch.effective_kernel(op.entry, torch.dispatcher(), next)
      .call(op, given & ~keys.autocast_bits, *stack);
}

}  // namespace

void interpose_autocast(const std::string& op, std::size_t argument_count, bool narrows,
                        const AutocastKeys& keys) {
  const libtorch::KernelFunction in_python = interpose(op, keys.autocast, autocast_kernel);
  cast_policies()[in_python.functor] = {in_python, argument_count, narrows, keys};
}

}  // namespace winesap::python::pytorch
