#include "cpu/cpu_backend.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "cpu/allocator.hpp"
#include "cpu/executable.hpp"
#include "cpu/kernels/instruction_set.hpp"
#include "cpu/native/native.hpp"
#include "platform/forks.hpp"
#include "platform/memory.hpp"
#include "platform/processor.hpp"
#include "support/text.hpp"

namespace winesap::cpu {
namespace {

class HostBuffer final : public Buffer {
 public:
  HostBuffer(Backend& backend, std::uint64_t size_bytes, std::uint64_t spare_bytes)
      : Buffer(backend, size_bytes),
        memory_(allocate_memory(size_bytes, spare_bytes - std::min(spare_bytes, size_bytes))) {}

  std::byte* host_address() const override { return memory_.get(); }

 private:
  Memory memory_;
};

class BorrowedBuffer final : public Buffer {
 public:
  BorrowedBuffer(Backend& backend, std::span<const std::byte> bytes,
                 std::shared_ptr<const void> owner)
      : Buffer(backend, bytes.size()), data_(bytes.data()), owner_(std::move(owner)) {}

  std::byte* host_address() const override { return const_cast<std::byte*>(data_); }
  bool is_borrowed() const override { return true; }

 private:
  const std::byte* data_;
  std::shared_ptr<const void> owner_;
};

DeviceInfo info_for(const Options& options) {
  const int threads = options.thread_count;
  return {.id = options.id,
          .name = processor().name,
          .kind = DeviceKind::Cpu,
          .memory_bytes = processor().usable_memory_bytes,
          .driver = text("{}, {} thread{}", instruction_set(), threads, threads == 1 ? "" : "s")};
}

/// Every call does its work before it returns.
class HostBackend final : public Backend {
 public:
  explicit HostBackend(const Options& options)
      : info_(info_for(options)),
        pool_(options.thread_count),
        accelerate_(options.accelerate, pool_) {
    // Jobs do split-K themselves. Operands that are plain loads are read in place.
    target_.transform_cost = 60;
    target_.lower_natively = lower_natively;
    target_.native_fit = [this](const Composite& composite, const Tensors& inputs) {
      return judge_natively(composite, inputs, accelerate_);
    };
    target_.stores_padded_images = true;
    target_.computes_in_operands = false;
    target_.rounds_as_if_fixed = true;
    target_.costs.spread_operations = 4;
  }

  const DeviceInfo& info() const override { return info_; }
  const compiler::Target& target() const override { return target_; }
  bool supports(DType /*dtype*/) const override { return true; }

  std::shared_ptr<Buffer> allocate(std::uint64_t size_bytes) override {
    require_clean_fork();
    require_room(size_bytes);
    return std::make_shared<HostBuffer>(*this, size_bytes, spare_bytes());
  }

  std::shared_ptr<Buffer> borrow(std::span<const std::byte> bytes,
                                 const std::shared_ptr<const void>& owner) override {
    return std::make_shared<BorrowedBuffer>(*this, bytes, owner);
  }

  void write(Placement destination, std::span<const std::byte> bytes) override {
    std::copy(bytes.begin(), bytes.end(), address_of(destination));
  }

  void read(Placement source, std::span<std::byte> bytes) override {
    std::copy_n(address_of(source), bytes.size(), bytes.begin());
  }

  void copy(Placement source, Placement destination, std::uint64_t size_bytes) override {
    if (size_bytes > 0) std::memmove(address_of(destination), address_of(source), size_bytes);
  }

  std::unique_ptr<Executable> prepare(std::shared_ptr<const compiler::Program> program,
                                      Tier /*tier*/) override {
    return make_executable(std::move(program), pool_, accelerate_);
  }

  void wait() override { require_clean_fork(); }

 private:
  std::uint64_t offered_bytes() override {
    return std::min(info_.memory_bytes,
                    memory_stats().current_bytes + cached_bytes() + available_memory_bytes());
  }

  std::uint64_t cached_bytes() override { return cpu::cached_bytes(); }
  void release_cached() override { release_cached_memory(); }

  DeviceInfo info_;
  compiler::Target target_;
  ThreadPool pool_;
  Accelerate accelerate_;
};

}  // namespace

DeviceInfo describe() { return info_for({.thread_count = default_thread_count()}); }

std::unique_ptr<Backend> open() {
  return open({.thread_count = default_thread_count(), .accelerate = default_accelerate_options()});
}

std::unique_ptr<Backend> open(const Options& options) {
  return std::make_unique<HostBackend>(options);
}

}  // namespace winesap::cpu
