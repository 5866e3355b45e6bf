#include "metal_double/api/buffer.hpp"

#include <sys/mman.h>

#include <csignal>
#include <set>

#include "metal_double/tables.hpp"

namespace metal_double {
namespace {

constexpr int kReadAndWrite = PROT_READ | PROT_WRITE;

std::set<Buffer*>& all_buffers() {
  static auto* const buffers = new std::set<Buffer*>;
  return *buffers;
}

struct sigaction earlier_fault_action;

void on_memory_fault(int signal, siginfo_t* info, void* /*context*/) {
  for (Buffer* buffer : all_buffers()) {
    require(!buffer->memory().contains(info->si_addr),
            "the CPU touched a buffer that unfinished work uses");
  }
  // The instruction runs again, and meets whoever handled faults before.
  sigaction(signal, &earlier_fault_action, nullptr);
}

Buffer* new_buffer(Handle& self, std::uint64_t length, std::uint64_t options) {
  Device& device = as_device(self);
  require(length > 0, "a buffer of zero bytes was asked for");
  const bool is_private = options == constant("MTLResourceStorageModePrivate");
  require(is_private || options == constant("MTLResourceStorageModeShared"),
          "the double models only tracked buffers that are Shared or Private, not options ",
          options);
  if (length > device.model.max_buffer_bytes) return nullptr;
  return owned(make<Buffer>(device, length, is_private));
}

}  // namespace

Buffer::Buffer(Device& device, std::uint64_t length, bool is_private)
    : device_(device), memory_(length), is_private_(is_private), protection_(kReadAndWrite) {
  device_.allocated_bytes += length;
  all_buffers().insert(this);
}

Buffer::~Buffer() {
  device_.allocated_bytes -= length();
  all_buffers().erase(this);
}

void* Buffer::contents() const {
  require(!is_private_, "the CPU asked for the contents of a private buffer");
  return memory_.start();
}

std::uint64_t Buffer::gpu_address() const {
  require(device_.model.is_metal3, "gpuAddress needs a GPU of the Metal3 family");
  return reinterpret_cast<std::uint64_t>(memory_.start());
}

void Buffer::add_claim(bool writes, int change) {
  (writes ? writers_ : readers_) += change;
  if (writers_ > 0) {
    protect(PROT_NONE);
  } else {
    protect(readers_ > 0 ? PROT_READ : kReadAndWrite);
  }
}

void Buffer::open_for_gpu() { protect(kReadAndWrite); }

void Buffer::protect(int protection) {
  if (is_private_ || std::exchange(protection_, protection) == protection) return;
  require(mprotect(memory_.start(), length(), protection) == 0, "mprotect failed");
}

void add_buffer_methods() {
  Methods{Device::kClass}.add<new_buffer>("newBufferWithLength:options:");
  const Methods methods{Buffer::kClass};
  methods.add<&Buffer::contents>("contents");
  methods.add<&Buffer::length>("length");
  methods.add<&Buffer::gpu_address>("gpuAddress");

  struct sigaction action = {};
  action.sa_sigaction = on_memory_fault;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGSEGV, &action, &earlier_fault_action);
}

}  // namespace metal_double
