#include "autocast.hpp"

#include <algorithm>
#include <span>
#include <unordered_map>
#include <utility>

#include "interposition.hpp"

namespace winesap::python::pytorch {
namespace {

struct CastingOp {
  libtorch::KernelFunction in_python;
  std::size_t argument_count;
  CastPolicy policy;
  AutocastKeys keys;
};

/// By functor. It changes only while the device is being registered.
std::unordered_map<void*, CastingOp>& casting_ops() {
  static auto* const all = new std::unordered_map<void*, CastingOp>;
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
bool is_castable_list(const libtorch::Value& argument) {
  const auto is_castable = [](const libtorch::Value& item) {
    return castable_dtype(item).has_value();
  };
  return argument.tag == libtorch::Value::Tag::List &&
         std::ranges::any_of(argument.items(), is_castable);
}

libtorch::ScalarType dtype_for(CastPolicy policy, std::span<const libtorch::Value> arguments) {
  if (policy == CastPolicy::Narrow) {
    return libtorch::functions.autocast_dtype(libtorch::DeviceType::PrivateUse1);
  }
  if (policy == CastPolicy::Wide) return libtorch::ScalarType::Float32;
  std::optional<libtorch::ScalarType> shared;
  for (const libtorch::Value& argument : arguments) {
    const std::optional<libtorch::ScalarType> own = castable_dtype(argument);
    if (own && shared && own != shared) return libtorch::ScalarType::Float32;
    if (own) shared = own;
  }
  return shared.value_or(libtorch::ScalarType::Float32);
}

void autocast_kernel(void* functor, const libtorch::Operator& op, libtorch::DispatchKeySet given,
                     libtorch::Stack* stack) {
  const libtorch::Functions& torch = libtorch::functions;
  const auto& [in_python, argument_count, policy, keys] = casting_ops().at(functor);
  const std::span arguments = std::span(*stack).last(argument_count);
  if ((given & ~keys.usual_bits) != 0 || std::ranges::any_of(arguments, is_castable_list)) {
    return in_python.call(op, given, *stack);
  }
  const libtorch::ExcludedKeys excluded(keys.autocast_bits);
  const libtorch::ScalarType dtype = dtype_for(policy, arguments);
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

void interpose_autocast(const std::string& op, std::size_t argument_count, CastPolicy policy,
                        const AutocastKeys& keys) {
  const libtorch::KernelFunction in_python = interpose(op, keys.autocast, autocast_kernel);
  casting_ops()[in_python.functor] = {in_python, argument_count, policy, keys};
}

}  // namespace winesap::python::pytorch
