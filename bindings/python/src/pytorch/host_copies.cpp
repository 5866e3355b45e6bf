#include "host_copies.hpp"

#include "backend/backend.hpp"

namespace winesap::python::pytorch {
namespace {

/// Masks, tokens and labels are of these. Others are mostly weights and images, unless small.
bool holds_indices(DType dtype) {
  return dtype == DType::Bool || dtype == DType::Int32 || dtype == DType::Int64;
}

constexpr std::uint64_t kLargestIndexCopyBytes = std::uint64_t{8} << 20U;
constexpr std::uint64_t kLargestOtherCopyBytes = std::uint64_t{64} << 10U;
constexpr std::uint64_t kMostCopiedBytes = std::uint64_t{64} << 20U;
/// About what the nodes and the bookkeeping of one copy take.
constexpr std::uint64_t kCopyOverheadBytes = 1024;

}  // namespace

void HostCopies::offer(const Tensor& array, std::span<const std::byte> bytes) {
  const std::uint64_t most_bytes =
      holds_indices(array.dtype()) ? kLargestIndexCopyBytes : kLargestOtherCopyBytes;
  if (array.device().info().kind == DeviceKind::Cpu || bytes.size() > most_bytes) return;
  const Device cpu("cpu");
  if (!DeviceAccess::backend(cpu).has_room(bytes.size())) return;
  const DeviceScope scope(cpu);
  keep(array, Tensor::from_bytes(bytes, array.shape(), array.dtype()));
}

void HostCopies::keep(const Tensor& array, const Tensor& copy) {
  const std::shared_ptr<Node>& node = TensorAccess::pointer(array);
  if (!by_address_.emplace(node.get(), copy).second) return;
  const std::uint64_t bytes =
      static_cast<std::uint64_t>(copy.size()) * size_bytes(copy.dtype()) + kCopyOverheadBytes;
  copies_.push_back({node, node.get(), bytes});
  held_bytes_ += bytes;
  if (held_bytes_ <= sweep_bytes_) return;

  for (auto next = copies_.begin(); next != copies_.end();) {
    if (const auto one = next++; one->original.expired()) drop(one);
  }
  while (held_bytes_ > kMostCopiedBytes / 2) drop(copies_.begin());
  sweep_bytes_ = 2 * held_bytes_;
}

void HostCopies::drop(std::list<Copy>::iterator copy) {
  held_bytes_ -= copy->size_bytes;
  by_address_.erase(copy->address);
  copies_.erase(copy);
}

Tensor HostCopies::find(const Tensor& array) const {
  const auto found = by_address_.find(TensorAccess::pointer(array).get());
  return found == by_address_.end() ? Tensor() : found->second;
}

}  // namespace winesap::python::pytorch
