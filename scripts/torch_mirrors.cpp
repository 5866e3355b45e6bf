// Compares bindings/python/src/pytorch/libtorch.hpp with the headers of one release of PyTorch. It
// prints that release's entry for winesap/torch/_device/native.py. See scripts/check-torch-release.
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/native/TypeProperties.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>

#include <cstring>
#include <iostream>

#include "pytorch/libtorch.hpp"

namespace {

namespace ours = winesap::python::pytorch::libtorch;
using Guard = c10::impl::DeviceGuardImplInterface;

template <class A, class B>
constexpr bool is_same_number(A a, B b) {
  return sizeof(a) == sizeof(b) && static_cast<int>(a) == static_cast<int>(b);
}

using Tag = ours::Value::Tag;
using TheirTag = c10::IValue::Tag;
static_assert(sizeof(c10::IValue) == sizeof(ours::Value));
static_assert(offsetof(c10::IValue, tag) == offsetof(ours::Value, tag));
static_assert(is_same_number(TheirTag::None, Tag::None) &&
              is_same_number(TheirTag::Tensor, Tag::Tensor) &&
              is_same_number(TheirTag::Double, Tag::Double) &&
              is_same_number(TheirTag::Int, Tag::Int) &&
              is_same_number(TheirTag::Bool, Tag::Bool) &&
              is_same_number(TheirTag::String, Tag::String) &&
              is_same_number(TheirTag::GenericList, Tag::List) &&
              is_same_number(TheirTag::Device, Tag::Device));
static_assert(std::is_same_v<c10::Stack, std::vector<c10::IValue>>);

constexpr std::size_t kFirst = offsetof(ours::Counted<void*>, first);
static_assert(offsetof(c10::detail::ListImpl, list) == kFirst);
static_assert(offsetof(c10::ivalue::ConstantString, str_) == kFirst);
static_assert(offsetof(c10::TensorImpl, storage_) == kFirst);
static_assert(offsetof(c10::StorageImpl, data_ptr_.ptr_.data_) == kFirst);
static_assert(sizeof(at::Tensor) == sizeof(ours::TensorHandle));

static_assert(sizeof(c10::OperatorHandle) == sizeof(ours::Operator));
static_assert(!std::is_trivially_destructible_v<c10::OperatorHandle>);
static_assert(offsetof(c10::OperatorHandle, operatorDef_) == 0);
static_assert(offsetof(c10::Dispatcher::OperatorDef, op) == 0);
static_assert(offsetof(c10::KernelFunction, boxed_kernel_func_.functor_) == 0);
static_assert(offsetof(c10::KernelFunction, boxed_kernel_func_.boxed_kernel_func_) ==
              offsetof(ours::KernelFunction, boxed));
static_assert(offsetof(c10::KernelFunction, unboxed_kernel_func_) ==
              offsetof(ours::KernelFunction, unboxed));
static_assert(offsetof(c10::KernelFunction, sym_unboxed_kernel_func_) ==
              offsetof(ours::KernelFunction, unboxed_with_symbols));
static_assert(std::is_same_v<c10::BoxedKernel::InternalBoxedKernelFunction,
                             void(c10::OperatorKernel*, const c10::OperatorHandle&,
                                  c10::DispatchKeySet, c10::Stack*)>);
static_assert(sizeof(c10::DispatchKey) == sizeof(ours::DispatchKey));
static_assert(sizeof(c10::DispatchKeySet) == sizeof(ours::DispatchKeySet));
static_assert(sizeof(c10::impl::ExcludeDispatchKeyGuard) <= sizeof(ours::ExcludedKeys));

static_assert(is_same_number(c10::kByte, ours::ScalarType::UInt8) &&
              is_same_number(c10::kHalf, ours::ScalarType::Float16) &&
              is_same_number(c10::kFloat, ours::ScalarType::Float32) &&
              is_same_number(c10::kBFloat16, ours::ScalarType::BFloat16) &&
              is_same_number(c10::kPrivateUse1, ours::DeviceType::PrivateUse1));
static_assert(sizeof(at::native::ResultTypeState) == sizeof(ours::Promotion));
static_assert(offsetof(at::native::ResultTypeState, wrappedResult) ==
              offsetof(ours::Promotion, number));
static_assert(sizeof(c10::Device) == 2 && sizeof(c10::Stream) == 16 &&
              std::is_trivially_copyable_v<c10::Stream>);

struct Probe : Guard {
  virtual void after_all() {}
};

/// By the Itanium ABI. On x86 the offset is one more, which the division drops.
template <class Method>
std::size_t slot_of(Method method) {
  std::size_t offset = 0;
  std::memcpy(&offset, &method, sizeof(offset));
  return offset / sizeof(void*);
}

}  // namespace

int main() {
  const std::array slots{slot_of(&Guard::type),
                         slot_of(&Guard::exchangeDevice),
                         slot_of(&Guard::getDevice),
                         slot_of(&Guard::setDevice),
                         slot_of(&Guard::uncheckedSetDevice),
                         slot_of(&Guard::getStream),
                         slot_of(&Guard::exchangeStream)};
  if (slots != std::array<std::size_t, 7>{0, 1, 2, 3, 4, 5, 9}) {
    std::cerr << "the device guard's methods have moved; see interposition.cpp\n";
    return 1;
  }
  std::cout << "the mirrors hold; a device guard has " << slot_of(&Probe::after_all)
            << " methods\n";
}
