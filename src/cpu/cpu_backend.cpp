#include "cpu/cpu_backend.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstring>
#include <utility>

#include "backend/interruptible_launches.hpp"
#include "cpu/allocator.hpp"
#include "cpu/job.hpp"
#include "cpu/kernels/instruction_set.hpp"
#include "cpu/native/native.hpp"
#include "platform/forks.hpp"
#include "platform/memory.hpp"
#include "platform/processor.hpp"
#include "support/interruption.hpp"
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

std::byte* address_of(Placement placement) {
  if (placement.buffer == nullptr) return nullptr;
  return placement.buffer->host_address() + placement.offset_bytes;
}

DeviceInfo info_for(const Options& options) {
  const int threads = options.thread_count;
  return {.id = options.id,
          .name = processor().name,
          .kind = DeviceKind::Cpu,
          .memory_bytes = processor().usable_memory_bytes,
          .driver = text("{}, {} thread{}", instruction_set(), threads, threads == 1 ? "" : "s")};
}

/// Whether the group uses float64, takes an exact remainder, or names a subnormal number itself.
bool needs_subnormals(const compiler::Group& group) {
  return std::ranges::any_of(group.expressions, [](const compiler::Expression& value) {
    if (value.dtype != DType::Float32) return value.dtype == DType::Float64;
    return value.op == Op::Remainder || std::fpclassify(value.constant.as<float>()) == FP_SUBNORMAL;
  });
}

/// How much of its variables a program may copy before each run, so that it can be stopped after it
/// has written them. A short one ends soon anyway, and a long one never notices the copy.
std::uint64_t bytes_worth_saving(const compiler::Program& program) {
  constexpr double kLongProgramPoints = 0x1p32;
  constexpr double kPointsForEachByte = 0x1p16;
  double points = 0;
  for (const compiler::Launch& launch : program.launches) {
    for (const compiler::Group& group : launch.groups)
      points += static_cast<double>(point_count(group));
  }
  return points < kLongProgramPoints ? 0 : static_cast<std::uint64_t>(points / kPointsForEachByte);
}

/// Groups run one after another, each on all the threads that it is worth.
class HostExecutable final : public Executable {
 public:
  HostExecutable(std::shared_ptr<const compiler::Program> program, ThreadPool& pool,
                 Accelerate& accelerate)
      : program_(std::move(program)),
        pool_(pool),
        interruptible_(find_interruptible_launches(*program_, bytes_worth_saving(*program_))) {
    for (const compiler::Launch& launch : program_->launches) {
      std::vector<Task>& tasks = launches_.emplace_back();
      for (const compiler::Group& group : launch.groups) {
        tasks.push_back(
            {&group,
             make_speculative_job({group, program_->buffers}, {pool.thread_count(), accelerate}),
             !needs_subnormals(group)});
      }
    }
  }

  void run(std::span<const Placement> placements) override {
    locate_buffers(placements);
    run_interruptible_launches();
    for (const std::vector<Task>& tasks : std::span(launches_).subspan(interruptible_.count))
      run_launch(tasks);
  }

  std::vector<LaunchTime> profile(std::span<const Placement> placements) override {
    locate_buffers(placements);
    std::vector<LaunchTime> times;
    for (const std::vector<Task>& tasks : launches_) {
      const auto start = std::chrono::steady_clock::now();
      run_launch(tasks);
      const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
      times.push_back({name_of(tasks), elapsed.count()});
    }
    return times;
  }

  std::string describe_kernels() const override {
    std::string lines;
    for (const std::vector<Task>& tasks : launches_) {
      for (const Task& task : tasks)
        lines += text("{}: {}\n", summarize(*task.group), task.job->describe());
    }
    return lines;
  }

 private:
  struct Task {
    const compiler::Group* group;
    std::unique_ptr<Job> job;
    bool flushes_subnormals;
  };

  static std::string name_of(const std::vector<Task>& tasks) {
    return join(tasks, ", ", [](const Task& task) { return summarize(*task.group); });
  }

  void locate_buffers(std::span<const Placement> placements) {
    addresses_.resize(placements.size());
    std::transform(placements.begin(), placements.end(), addresses_.begin(), address_of);
  }

  void run_interruptible_launches() {
    std::vector<std::vector<std::byte>> copies;
    for (const compiler::BufferId id : interruptible_.saved)
      copies.emplace_back(addresses_[id], addresses_[id] + program_->buffers[id].size_bytes());
    pool_.set_interruptible(true);
    try {
      for (const std::vector<Task>& tasks : std::span(launches_).first(interruptible_.count)) {
        check_for_interruption();
        run_launch(tasks);
      }
    } catch (...) {
      pool_.set_interruptible(false);
      for (std::size_t i = 0; i < copies.size(); ++i)
        std::ranges::copy(copies[i], addresses_[interruptible_.saved[i]]);
      throw;
    }
    pool_.set_interruptible(false);
  }

  void run_launch(const std::vector<Task>& tasks) const {
    for (const Task& task : tasks) task.job->run({pool_, addresses_, task.flushes_subnormals});
  }

  std::shared_ptr<const compiler::Program> program_;
  ThreadPool& pool_;
  InterruptibleLaunches interruptible_;
  std::vector<std::vector<Task>> launches_;
  std::vector<std::byte*> addresses_;
};

/// Every call does its work before it returns.
class HostBackend final : public Backend {
 public:
  explicit HostBackend(const Options& options)
      : info_(info_for(options)),
        pool_(options.thread_count),
        accelerate_(options.accelerate, pool_) {
    // Jobs cut long sums into parts themselves. Operands that are plain loads are read in place.
    target_.transform_cost = 60;
    target_.lower_natively = lower_natively;
    target_.stores_padded_images = true;
    target_.computes_in_operands = false;
    target_.rounds_as_if_fixed = true;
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
    return std::make_unique<HostExecutable>(std::move(program), pool_, accelerate_);
  }

  void wait() override { require_clean_fork(); }

 private:
  std::uint64_t offered_bytes() override {
    return std::min(info_.memory_bytes,
                    memory_stats().current_bytes + cached_bytes() + available_memory_bytes());
  }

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
