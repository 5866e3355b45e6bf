/// Moves elements between the host and a device, and between devices.
#include <algorithm>

#include "graph/gradient_sources.hpp"
#include "graph/scalar.hpp"
#include "graph/scopes.hpp"
#include "graph/shape.hpp"
#include "runtime/execution.hpp"
#include "runtime/ledger.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"

namespace winesap {
namespace {

std::size_t total_bytes(const Shape& shape, DType dtype) {
  return static_cast<std::size_t>(element_count(shape)) * size_bytes(dtype);
}

void require_size(std::string_view op, std::size_t given_bytes, const Shape& shape, DType dtype) {
  if (given_bytes == total_bytes(shape, dtype)) return;
  throw ShapeError(text("{}: {}{} has {} elements in {} bytes, but {} bytes were given", op,
                        to_string(dtype), to_string(shape), element_count(shape),
                        total_bytes(shape, dtype), given_bytes));
}

}  // namespace

Tensor Tensor::from_bytes(std::span<const std::byte> bytes, Shape shape, DType dtype) {
  check_shape("Tensor::from", shape);
  require_size("Tensor::from", bytes.size(), shape, dtype);
  // Kernels rely on a bool being 0 or 1.
  std::vector<std::byte> truths;
  if (dtype == DType::Bool) {
    truths.reserve(bytes.size());
    for (const std::byte byte : bytes) truths.push_back(std::min(byte, std::byte{1}));
    bytes = truths;
  }
  const Device device = default_device();
  Backend& backend = DeviceAccess::backend(device);
  require_dtype(backend, dtype);
  const std::scoped_lock lock(graph_mutex());
  std::shared_ptr<Buffer> buffer = backend.allocate(bytes.size());
  if (!bytes.empty()) backend.write({buffer.get()}, bytes);
  return make_data(std::move(buffer), std::move(shape), dtype, device);
}

void Tensor::read_bytes(std::span<std::byte> destination) const {
  require_size("read_bytes", destination.size(), shape(), dtype());
  require_readable(*this);
  const std::scoped_lock lock(graph_mutex());
  evaluate({*this});
  Backend& backend = DeviceAccess::backend(device());
  Ledger::of(backend).require_sound(*node_->buffer);
  if (!destination.empty()) backend.read({node_->buffer.get()}, destination);
  backend.wait();
}

void Tensor::read_as(DType dtype, std::span<std::byte> destination) const {
  const DType stored = this->dtype();
  if (dtype == stored) {
    read_bytes(destination);
    return;
  }
  std::vector<std::byte> bytes(total_bytes(shape(), stored));
  read_bytes(bytes);
  const std::size_t count = bytes.size() / size_bytes(stored);
  for (std::size_t place = 0; place < count; ++place) {
    store_scalar(&destination[place * size_bytes(dtype)], dtype,
                 load_scalar(&bytes[place * size_bytes(stored)], stored));
  }
}

void Tensor::require_one_element() const {
  if (size() == 1) return;
  throw ShapeError(text("item: {} does not have one element; use to_vector", to_string(shape())));
}

Tensor Tensor::to(Device device) const {
  if (device == this->device()) return *this;
  if (node_->traced || (is_floating(dtype()) && GradientScope::covers(*node_))) {
    throw UsageError(
        text("a tensor cannot move from {} to {} inside compile or grad; move it "
             "before the call",
             this->device().id(), device.id()));
  }
  std::vector<std::byte> bytes(total_bytes(shape(), dtype()));
  read_bytes(bytes);
  const DeviceScope scope(device);
  return from_bytes(bytes, shape(), dtype());
}

void synchronize(Device device) {
  const std::scoped_lock lock(graph_mutex());
  Backend& backend = DeviceAccess::backend(device);
  // Fetching the statuses waits too, and so saves a round trip.
  Ledger::of(backend).settle();
  backend.wait();
  Ledger::of(backend).throw_unread();
}

MemoryStats memory_stats(Device device) { return DeviceAccess::backend(device).memory_stats(); }
void reset_peak_memory(Device device) { DeviceAccess::backend(device).reset_peak_memory(); }

}  // namespace winesap
