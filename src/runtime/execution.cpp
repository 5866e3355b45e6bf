#include "runtime/execution.hpp"

#include <algorithm>
#include <utility>

#include "graph/node.hpp"
#include "graph/walk.hpp"
#include "platform/environment.hpp"
#include "platform/text.hpp"
#include "runtime/budget.hpp"
#include "runtime/diagnostics.hpp"
#include "runtime/pace.hpp"
#include "runtime/prelude.hpp"
#include "runtime/profiler.hpp"
#include "winesap/error.hpp"

namespace winesap {
namespace {

using Role = compiler::ProgramBuffer::Role;

constexpr std::uint64_t kGuardBytes = 256;
/// As a float of any width this is a NaN, so reading a guard or an unwritten element shows too.
constexpr std::byte kGuardByte{0xFF};

thread_local int guard_scopes = 0;

void check_guards(Backend& backend, Buffer& guarded, std::size_t id) {
  std::vector<std::byte> zone(kGuardBytes);
  for (const std::uint64_t offset : {std::uint64_t{0}, guarded.size_bytes() - kGuardBytes}) {
    backend.read({&guarded, offset}, zone);
    if (std::any_of(zone.begin(), zone.end(), [](std::byte b) { return b != kGuardByte; })) {
      throw InternalError(text("a kernel wrote {} buffer b{} on {}",
                               offset == 0 ? "before" : "past", id, backend.info().id));
    }
  }
}

void log_launches(const Backend& backend, const compiler::Program& program) {
  for (const compiler::Launch& launch : program.launches) {
    log_line(LogLevel::Kernels,
             text("{}: {}", backend.info().id, join(launch.groups, " + ", compiler::summarize)));
  }
}

compiler::Target target_for(const Backend& backend, Tier tier) {
  compiler::Target target = backend.target();
  if (tier == Tier::Light) {
    target.product_parts = nullptr;
    target.reduction_parts = target.scatter_parts = nullptr;
  }
  return target;
}

}  // namespace

Plan::Plan(compiler::Computation computation, Device device, Tier tier, bool fuse)
    : backend_(DeviceAccess::backend(device)), tier_(tier) {
  bool has_loops = false;
  for (const Tensor& tensor : pending_order(computation.outputs)) {
    require_dtype(backend_, tensor.dtype());
    has_loops |= node_of(tensor).op == Op::Loop;
  }
  if (has_loops) prelude_ = std::make_unique<Prelude>(computation, device, tier, fuse);
  program_ = std::make_shared<const compiler::Program>(
      compiler::compile(computation, target_for(backend_, tier), fuse));
  output_bytes_ = bytes_in_role(*program_, Role::Output);
}

Plan::~Plan() = default;

Executable& Plan::executable() {
  if (!executable_) executable_ = backend_.prepare(program_, tier_);
  return *executable_;
}

void Plan::make_room(std::uint64_t other_bytes) {
  compiler::Program fitted = fit_or_refuse(*program_, backend_, other_bytes);
  if (fitted.arena_bytes == program_->arena_bytes) return;
  program_ = std::make_shared<const compiler::Program>(std::move(fitted));
  executable_.reset();
}

Buffers Plan::run(Buffers inputs) {
  Buffers buffers = std::move(inputs);
  if (prelude_) {
    std::vector<Placement> given;
    for (const std::shared_ptr<Buffer>& buffer : buffers) given.push_back({buffer.get()});
    for (std::shared_ptr<Buffer>& added : prelude_->run(given)) buffers.push_back(std::move(added));
  }
  if (!backend_.has_room(output_bytes_ + program_->arena_bytes)) {
    const std::uint64_t held_bytes = backend_.memory_stats().current_bytes;
    const std::uint64_t own_bytes =
        bytes_in_role(*program_, Role::Input) + bytes_in_role(*program_, Role::State);
    make_room(held_bytes - std::min(held_bytes, own_bytes));
  }

  const std::vector<compiler::ProgramBuffer>& declared = program_->buffers;
  buffers.resize(declared.size());
  for (std::size_t id = 0; id < declared.size(); ++id) {
    if (declared[id].role == Role::Output)
      buffers[id] = backend_.allocate(declared[id].size_bytes());
  }

  if (guard_scopes > 0) {
    run_guarded(buffers);
  } else {
    const std::shared_ptr<Buffer> arena = backend_.allocate(program_->arena_bytes);
    std::vector<Placement> placements(declared.size());
    for (std::size_t id = 0; id < declared.size(); ++id) {
      placements[id] = {buffers[id] ? buffers[id].get() : arena.get(), declared[id].offset_bytes};
    }
    start(placements);
  }

  Buffers outputs;
  outputs.reserve(program_->outputs.size());
  for (const compiler::BufferId id : program_->outputs) outputs.push_back(buffers[id]);
  return outputs;
}

void Plan::run_at(std::span<const Placement> inputs, std::span<const Placement> outputs) {
  const std::vector<compiler::ProgramBuffer>& declared = program_->buffers;
  std::vector<Placement> placements(inputs.begin(), inputs.end());
  const Buffers added = prelude_ ? prelude_->run(inputs) : Buffers();
  for (const std::shared_ptr<Buffer>& buffer : added) placements.push_back({buffer.get()});
  const std::shared_ptr<Buffer> arena = backend_.allocate(program_->arena_bytes);
  for (std::size_t id = placements.size(); id < declared.size(); ++id) {
    placements.push_back({arena.get(), declared[id].offset_bytes});
  }
  for (std::size_t place = 0; place < outputs.size(); ++place) {
    placements[program_->outputs[place]] = outputs[place];
  }
  start(placements);
}

std::int64_t Plan::launch_count() const {
  return std::ssize(program_->launches) + (prelude_ ? prelude_->launch_count() : 0);
}

std::uint64_t Plan::peak_bytes() const {
  return compiler::peak_bytes(*program_) + (prelude_ ? prelude_->peak_bytes() : 0);
}

std::uint64_t Plan::scratch_bytes() const {
  return program_->arena_bytes + (prelude_ ? prelude_->peak_bytes() : 0);
}

std::string Plan::describe() const {
  return (prelude_ ? prelude_->describe() : "") + compiler::to_string(*program_);
}

void Plan::start(std::span<const Placement> placements) {
  if (log_enabled(LogLevel::Kernels)) log_launches(backend_, *program_);
  if (ProfilerAccess::any_running()) {
    ProfilerAccess::run_and_record(backend_, *program_, executable(), placements);
  } else if (Executable& ready = executable(); is_gentle()) {
    start_gently(backend_, [&] { ready.run(placements); });
  } else {
    ready.run(placements);
  }
}

void Plan::run_guarded(const Buffers& buffers) {
  const std::vector<compiler::ProgramBuffer>& declared = program_->buffers;
  Buffers guarded(declared.size());
  std::vector<Placement> placements(declared.size());
  for (std::size_t id = 0; id < declared.size(); ++id) {
    placements[id] = {buffers[id].get()};
    if (declared[id].role == Role::Input) continue;
    const std::uint64_t size_bytes = declared[id].size_bytes();
    guarded[id] = backend_.allocate(size_bytes + 2 * kGuardBytes);
    backend_.write({guarded[id].get()}, std::vector(guarded[id]->size_bytes(), kGuardByte));
    placements[id] = {guarded[id].get(), kGuardBytes};
    if (declared[id].role == Role::State) {
      backend_.copy({buffers[id].get()}, placements[id], size_bytes);
    }
  }
  start(placements);
  for (std::size_t id = 0; id < declared.size(); ++id) {
    if (!guarded[id]) continue;
    check_guards(backend_, *guarded[id], id);
    if (buffers[id]) backend_.copy(placements[id], {buffers[id].get()}, declared[id].size_bytes());
  }
}

void require_dtype(const Backend& backend, DType dtype) {
  if (backend.supports(dtype)) return;
  throw TypeError(text("{} has no {}; convert to float32, or use the device \"cpu\"",
                       backend.info().id, to_string(dtype)));
}

void throw_index_errors(Backend& backend) {
  if (!backend.take_index_error()) return;
  throw IndexError(
      text("an index or a label was out of range in work on {} since the last read; "
           "check them against the axis length or the number of classes",
           backend.info().id));
}

GuardedAllocations::GuardedAllocations() { ++guard_scopes; }
GuardedAllocations::~GuardedAllocations() { --guard_scopes; }

}  // namespace winesap
