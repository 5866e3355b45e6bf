#include "native_transfers.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>

#include "graph/scalar.hpp"
#include "interposition.hpp"
#include "transfers.hpp"

namespace winesap::python::pytorch {
namespace {

using ValueTag = libtorch::Value::Tag;

/// A download is copied twice, since its tensor is made only once nothing can fail.
constexpr std::size_t kLargestNativeDownloadBytes = std::size_t{64} << 10U;

struct NativeTransfers {
  Tape& tape;
  std::vector<std::pair<std::int64_t, Element>> elements;
  libtorch::Operator empty_like;
  libtorch::KernelFunction empty_like_on_cpu;
  libtorch::KernelFunction item_behind = {};
  libtorch::KernelFunction copy_behind = {};
};
constinit NativeTransfers* native_transfers = nullptr;

/// The arguments of `_to_copy`. Without `non_blocking` they are those of `empty_like`.
enum CopyArgument : std::uint8_t {
  kCopySource,
  kCopyDType,
  kCopyLayout,
  kCopyDevice,
  kCopyPinMemory,
  kCopyNonBlocking,
  kCopyMemoryFormat,
  kCopyArgumentCount,
};

/// A tensor with elements of a served dtype, in row-major order with the usual strides.
struct PlainTensor {
  dlpack::Description description;
  std::int64_t scalar_type;
  const Element& element;
  std::size_t count;
};

std::optional<PlainTensor> as_plain(const libtorch::Value& value) {
  if (value.tag != ValueTag::Tensor || !libtorch::is_defined(value.tensor())) return std::nullopt;
  const std::optional<dlpack::Description> found = libtorch::describe(value.tensor());
  if (!found || found->data == nullptr || libtorch::functions.is_negated(value.tensor()))
    return std::nullopt;
  std::int64_t count = 1;
  for (std::int32_t axis = found->ndim; axis-- > 0; count *= found->shape[axis]) {
    if (found->strides[axis] != count || found->shape[axis] == 0) return std::nullopt;
  }
  for (const auto& [scalar_type, element] : native_transfers->elements) {
    if (dlpack_dtype(element) == found->dtype)
      return PlainTensor{*found, scalar_type, element, static_cast<std::size_t>(count)};
  }
  return std::nullopt;
}

bool changes_only_device(std::span<const libtorch::Value> arguments, std::int64_t scalar_type) {
  constexpr std::int64_t kStrided = 0;
  constexpr std::int64_t kPreserveFormat = 1;
  const auto is_absent_or = [&](CopyArgument which, std::int64_t usual) {
    return arguments[which].tag == ValueTag::None || arguments[which].bits == usual;
  };
  return arguments[kCopyDevice].tag == ValueTag::Device && is_absent_or(kCopyDType, scalar_type) &&
         is_absent_or(kCopyLayout, kStrided) && is_absent_or(kCopyPinMemory, 0) &&
         is_absent_or(kCopyMemoryFormat, kPreserveFormat);
}

/// False if it has thrown, and the kernel behind must raise that.
template <class Work>
bool attempt(const Work& work) {
  return call_python([&] {
    try {
      return work();
    } catch (const std::exception&) {
      defer_transfer_error(std::current_exception());
      return false;
    }
  });
}

void pass_on(const libtorch::KernelFunction& behind, const libtorch::Operator& op,
             libtorch::DispatchKeySet keys, libtorch::Stack& stack) {
  struct ForgetError {
    ~ForgetError() { defer_transfer_error(nullptr); }
  } const forget;
  behind.call(op, keys, stack);
}

bool try_item(libtorch::Stack& stack) {
  const std::optional<PlainTensor> source = as_plain(stack.back());
  if (!source || source->count != 1) return false;
  const DType dtype = source->element.stored;
  std::array<std::byte, sizeof(std::int64_t)> bytes{};
  const nb::gil_scoped_acquire held;
  const Placement from = placement_of(stack.back().tensor(), source->description);
  if (!from.has_cell_dtype || !attempt([&] {
        read_elements(native_transfers->tape, from, std::span(bytes).first(size_bytes(dtype)));
        return true;
      })) {
    return false;
  }
  const Scalar number = load_scalar(bytes.data(), dtype);
  libtorch::Value result{std::bit_cast<std::int64_t>(number.as<double>()), ValueTag::Double};
  if (!is_floating(dtype))
    result = {number.as<std::int64_t>(), dtype == DType::Bool ? ValueTag::Bool : ValueTag::Int};
  libtorch::drop(std::exchange(stack.back(), result));
  return true;
}

bool try_download(const PlainTensor& source, libtorch::DispatchKeySet keys,
                  libtorch::Stack& stack) {
  const std::size_t size = source.count * size_bytes(source.element.stored);
  if (size > kLargestNativeDownloadBytes) return false;
  std::vector<std::byte> bytes(size);
  const auto arguments = stack.end() - kCopyArgumentCount;
  {
    const nb::gil_scoped_acquire held;
    const Placement from = placement_of(arguments[kCopySource].tensor(), source.description);
    if (!from.has_cell_dtype || !attempt([&] {
          read_elements(native_transfers->tape, from, bytes);
          return true;
        })) {
      return false;
    }
  }
  stack.erase(arguments + kCopyNonBlocking);
  native_transfers->empty_like_on_cpu.call(native_transfers->empty_like, keys, stack);
  const dlpack::Description made = libtorch::describe(stack.back().tensor()).value();
  std::memcpy(static_cast<std::byte*>(made.data) + made.byte_offset, bytes.data(), size);
  return true;
}

bool try_upload(const PlainTensor& source, libtorch::Stack& stack) {
  const dlpack::Description& given = source.description;
  const std::span bytes(static_cast<const std::byte*>(given.data) + given.byte_offset,
                        source.count * size_bytes(source.element.stored));
  Packing packing{{given.shape, given.shape + given.ndim}, Axes(given.ndim)};
  std::iota(packing.order.begin(), packing.order.end(), 0);
  const Integers strides = packing.strides();
  const nb::gil_scoped_acquire held;
  dlpack::ManagedTensor* storage = nullptr;
  const bool is_done = attempt([&] {
    Tape& tape = native_transfers->tape;
    if (!DeviceAccess::backend(tape.home()).supports(source.element.stored)) return false;
    storage = &add_storage(upload_cell(tape, bytes, std::move(packing), source.element), strides);
    return true;
  });
  if (!is_done) return false;
  const libtorch::Value result =
      libtorch::Value::of({libtorch::functions.import_tensor(storage, {}).impl});
  stack.resize(stack.size() - kCopyArgumentCount + 1);
  libtorch::drop(std::exchange(stack.back(), result));
  return true;
}

bool try_copy(libtorch::DispatchKeySet keys, libtorch::Stack& stack) {
  const std::span arguments = std::span(stack).last(kCopyArgumentCount);
  if (arguments[kCopyDevice].tag != ValueTag::Device) return false;
  // A c10::Device is its type and then its index, which is -1 if it names none.
  const auto device = std::bit_cast<std::array<std::int8_t, 8>>(arguments[kCopyDevice].bits);
  const std::optional<PlainTensor> source = as_plain(arguments[kCopySource]);
  if (!source || device[1] > 0 || !changes_only_device(arguments, source->scalar_type))
    return false;
  const std::int32_t from = source->description.device.device_type;
  if (from == dlpack::kExternalDevice && device[0] == 0) return try_download(*source, keys, stack);
  return from == dlpack::kHost &&
         device[0] == static_cast<std::int8_t>(libtorch::DeviceType::PrivateUse1) &&
         try_upload(*source, stack);
}

void item_in_front(void* /*functor*/, const libtorch::Operator& op, libtorch::DispatchKeySet keys,
                   libtorch::Stack* stack) {
  if (!try_item(*stack)) pass_on(native_transfers->item_behind, op, keys, *stack);
}

void copy_in_front(void* /*functor*/, const libtorch::Operator& op, libtorch::DispatchKeySet keys,
                   libtorch::Stack* stack) {
  if (!try_copy(keys, *stack)) pass_on(native_transfers->copy_behind, op, keys, *stack);
}

}  // namespace

void interpose_transfers(Tape& tape, libtorch::DispatchKey key, libtorch::DispatchKey cpu_key,
                         std::vector<std::pair<std::int64_t, Element>> elements) {
  const libtorch::Functions& torch = libtorch::functions;
  const libtorch::Operator empty_like = libtorch::find_operator("aten::empty_like");
  native_transfers =
      new NativeTransfers{tape, std::move(elements), empty_like,
                          torch.effective_kernel(empty_like.entry, torch.dispatcher(), cpu_key)};
  native_transfers->item_behind = interpose("aten::_local_scalar_dense", key, item_in_front);
  native_transfers->copy_behind = interpose("aten::_to_copy", key, copy_in_front);
}

}  // namespace winesap::python::pytorch
