/// The few parts of PyTorch's C++ interface that take Python out of a usual op, found at run time.
///
/// The stable C ABI cannot serve: its kernels get no `Scalar`, as `add` takes, cannot tell a Python
/// number from a tensor, and turn each error into a RuntimeError. So the types here mirror
/// PyTorch's own, and are used only with the releases that winesap/torch/_device/native.py lists.
/// None of this needs the GIL.
#pragma once

#include <array>
#include <bit>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "dlpack.hpp"

namespace winesap::python::pytorch::libtorch {

/// A C++ object with a destructor, which a function returns through memory, never in registers.
template <class Fields>
struct Returned : Fields {
  ~Returned() {}  // NOLINT(modernize-use-equals-default): it must not be trivial.
};

/// What each object with a count of references begins with: c10::intrusive_ptr_target.
template <class First>
struct Counted {
  void* methods;
  std::uint64_t references;
  First first;
};

/// at::Tensor. Its TensorImpl begins with the storage, and that with its address.
struct TensorHandle {
  Counted<Counted<std::uint64_t>*>* impl;

  std::uint64_t storage_address() const { return impl->first->first; }
};

/// c10::IValue. Whoever takes one off a stack passes it on, or drops it.
struct Value {
  enum class Tag : std::uint32_t {  // NOLINT(performance-enum-size): as PyTorch has it.
    None = 0,
    Tensor = 1,
    Double = 3,
    Int = 5,
    Bool = 10,
    String = 12,
    List = 14,
    Device = 18,
  };

  std::int64_t bits = 0;
  Tag tag = Tag::None;

  static Value of(TensorHandle tensor) {
    return {std::bit_cast<std::int64_t>(tensor), Tag::Tensor};
  }
  TensorHandle tensor() const { return std::bit_cast<TensorHandle>(bits); }
  const std::string& text() const { return std::bit_cast<Counted<std::string>*>(bits)->first; }
  const std::vector<Value>& items() const {
    return std::bit_cast<Counted<std::vector<Value>>*>(bits)->first;
  }
  /// Whether it holds no reference.
  bool is_plain() const {
    return tag == Tag::None || tag == Tag::Double || tag == Tag::Int || tag == Tag::Bool ||
           tag == Tag::Device;
  }
};

/// A boxed kernel replaces its arguments, which are the last values, by its results.
using Stack = std::vector<Value>;

using DispatchKey = std::uint16_t;
using DispatchKeySet = std::uint64_t;

/// c10::OperatorHandle.
struct Operator {
  void* entry;
  void* iterator;
};

using BoxedKernel = void (*)(void* functor, const Operator& op, DispatchKeySet keys, Stack* stack);

/// The beginning of c10::KernelFunction.
struct KernelFunction {
  void* functor;
  BoxedKernel boxed;
  void* unboxed;
  void* unboxed_with_symbols;

  void call(const Operator& op, DispatchKeySet keys, Stack& stack) const {
    boxed(functor, op, keys, &stack);
  }
};

enum class ScalarType : std::int8_t { UInt8 = 0, Float16 = 5, Float32 = 6, BFloat16 = 15 };
enum class DeviceType : std::int8_t { PrivateUse1 = 20 };

/// at::native::ResultTypeState: the dtypes that operands promote to, by their kind.
struct Promotion {
  ScalarType with_axes = ScalarType::UInt8;
  ScalarType number = ScalarType::UInt8;
  ScalarType without_axes = ScalarType::UInt8;
};

/// They throw as PyTorch's functions do.
struct Functions {
  void* (*dispatcher)();
  Returned<Operator> (*find_operator)(void* dispatcher, const char* name, const char* overload);
  KernelFunction& (*registered_kernel)(void* entry, DispatchKey key);
  /// The one that a call with this key as its first gets, which may be a composite or a fallback.
  const KernelFunction& (*effective_kernel)(void* entry, void* dispatcher, DispatchKey key);
  void (*update_dispatch_table)(void* entry, void* dispatcher, DispatchKey key);

  std::int32_t (*is_defined)(const TensorHandle& tensor, bool* answer);
  bool (*is_negated)(const TensorHandle& tensor);
  /// The last argument came with 2.14. Earlier releases never look at it.
  void (*describe)(const TensorHandle& tensor, dlpack::Description* description, bool read_only);
  Promotion (*promote)(const TensorHandle& tensor, const Promotion& so_far);
  Returned<TensorHandle> (*import_tensor)(dlpack::ManagedTensor* tensor,
                                          std::function<void(void*)> deleter);
  Returned<TensorHandle> (*convert)(const TensorHandle& tensor, ScalarType dtype, bool non_blocking,
                                    bool copy, std::optional<std::int8_t> memory_format);
  std::int32_t (*delete_value)(Value* value);

  ScalarType (*default_dtype)();
  ScalarType (*autocast_dtype)(DeviceType device);
  int (*graph_task_id)();
  void (*begin_excluding)(void* guard, DispatchKeySet keys);
  void (*end_excluding)(void* guard);
  /// The device guard of each DeviceType.
  void** device_guards;
};

/// All are null unless `load` has succeeded.
inline constinit Functions functions{};

/// `library` is the path of a loaded one that depends on libtorch. False if it lacks a function, or
/// was built with another C++ library.
bool load(const std::string& library);

/// `name` is as "aten::add.Tensor".
Operator find_operator(const std::string& name);

bool is_defined(TensorHandle tensor);
/// It points into the tensor. Nothing for one that DLPack has no words for, such as a sparse one.
std::optional<dlpack::Description> describe(TensorHandle tensor);
void drop(Value value);

/// While it lives, this thread's ops pass over the kernels for these keys.
class ExcludedKeys {
 public:
  explicit ExcludedKeys(DispatchKeySet keys) { functions.begin_excluding(guard_.data(), keys); }
  ~ExcludedKeys() { functions.end_excluding(guard_.data()); }
  ExcludedKeys(const ExcludedKeys&) = delete;
  ExcludedKeys& operator=(const ExcludedKeys&) = delete;

 private:
  std::array<std::uint64_t, 2> guard_{};
};

}  // namespace winesap::python::pytorch::libtorch
