#include "interposition.hpp"

#include <algorithm>

namespace winesap::python::pytorch {
namespace {

/// c10::Device and c10::Stream. There is one of each.
struct OnlyDevice {
  libtorch::DeviceType type = libtorch::DeviceType::PrivateUse1;
  std::int8_t index = 0;
};
struct OnlyStream {
  OnlyDevice device;
  std::int64_t id = 0;
};

libtorch::DeviceType guard_type(void* /*guard*/) { return libtorch::DeviceType::PrivateUse1; }
OnlyDevice exchange_device(void* /*guard*/, OnlyDevice /*device*/) { return {}; }
OnlyDevice current_device(void* /*guard*/) { return {}; }
void set_device(void* /*guard*/, OnlyDevice /*device*/) {}
OnlyStream current_stream(void* /*guard*/, OnlyDevice /*device*/) { return {}; }
OnlyStream exchange_stream(void* /*guard*/, OnlyStream /*stream*/) { return {}; }

template <class Change>
void change_kernel(const std::string& name, libtorch::DispatchKey key, const Change& change) {
  const libtorch::Functions& torch = libtorch::functions;
  void* const entry = libtorch::find_operator(name).entry;
  change(torch.registered_kernel(entry, key), entry);
  torch.update_dispatch_table(entry, torch.dispatcher(), key);
}

}  // namespace

libtorch::KernelFunction interpose(const std::string& op, libtorch::DispatchKey key,
                                   libtorch::BoxedKernel front) {
  libtorch::KernelFunction behind{};
  change_kernel(op, key, [&](libtorch::KernelFunction& kernel, void* /*entry*/) {
    behind = kernel;
    kernel.boxed = front;
  });
  return behind;
}

void share_view_kernel(const std::string& op, libtorch::DispatchKey key,
                       libtorch::DispatchKey cpu_key) {
  change_kernel(op, key, [&](libtorch::KernelFunction& kernel, void* entry) {
    libtorch::KernelFunction shared = libtorch::functions.registered_kernel(entry, cpu_key);
    // A kernel from Python has no unboxed form. The functor of any other has no state.
    if (shared.unboxed == nullptr && shared.unboxed_with_symbols == nullptr) return;
    shared.functor = kernel.functor;
    kernel = shared;
  });
}

void answer_for_device_guard(std::size_t method_count) {
  // In the Itanium ABI an offset and the type come before the methods.
  constexpr std::size_t kHeaderLength = 2;
  constexpr std::size_t kExchangeStream = 9;
  void* const guard =
      libtorch::functions.device_guards[static_cast<int>(libtorch::DeviceType::PrivateUse1)];
  void**& methods = *static_cast<void***>(guard);
  // The guard lives as long as the process.
  void** const whole = new void*[kHeaderLength + method_count];
  std::copy(methods - kHeaderLength, methods + method_count, whole);
  void** const table = whole + kHeaderLength;
  const auto address = [](auto* function) { return reinterpret_cast<void*>(function); };
  std::ranges::copy(
      std::array{address(guard_type), address(exchange_device), address(current_device),
                 address(set_device), address(set_device), address(current_stream)},
      table);
  table[kExchangeStream] = address(exchange_stream);
  methods = table;
}

}  // namespace winesap::python::pytorch
