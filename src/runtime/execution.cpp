#include "runtime/execution.hpp"

#include <algorithm>
#include <utility>

#include "graph/node.hpp"
#include "graph/node_map.hpp"
#include "graph/walk.hpp"
#include "runtime/budget.hpp"
#include "runtime/diagnostics.hpp"
#include "runtime/early_read.hpp"
#include "runtime/forked_plan.hpp"
#include "runtime/pace.hpp"
#include "runtime/partitioned_plan.hpp"
#include "runtime/profiler.hpp"
#include "support/environment.hpp"
#include "support/text.hpp"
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

std::vector<std::size_t> find_last_writes(const compiler::Program& program) {
  std::vector<std::size_t> written_until(program.buffers.size());
  for (std::size_t number = 0; number < program.launches.size(); ++number) {
    for (const compiler::Group& group : program.launches[number].groups) {
      for (const compiler::BufferId id : stored_buffers(group)) written_until[id] = number + 1;
    }
  }
  return written_until;
}

compiler::Target target_for(const Backend& backend, Tier tier) {
  compiler::Target target = backend.target();
  // These would multiply the kernels that uncompiled work needs.
  if (tier != Tier::Specialized) {
    target.affords_epilogue_reduction = nullptr;
    target.has_epilogue_broadcast = false;
    // Lavapipe compiles a kernel with one in a second, and with sixteen in many minutes.
    if (backend.info().kind == DeviceKind::Software) target.most_shared_reductions = 1;
  }
  if (tier == Tier::Light) {
    target.overwrites_temporaries = false;
    target.costs.sparse_rows = INT32_MAX;
    target.matmul_parts = nullptr;
    target.reduction_parts = target.scatter_parts = nullptr;
  }
  return target;
}

}  // namespace

Plan::Plan(compiler::Computation computation, Device device, Tier tier, bool fuse, int most_forks)
    : backend_(DeviceAccess::backend(device)), tier_(tier), overwrites_(computation.inputs.size()) {
  for (const compiler::BufferId input : computation.overwritten_inputs) overwrites_[input] = 1;
  bool has_cuts = false;
  NodeSet inputs;
  for (const Tensor& input : computation.inputs) inputs.insert(node_of(input));
  const auto is_given = [&](const Node& node) { return node.buffer || inputs.contains(node); };
  visit_in_order(computation.outputs, is_given, [&](const Tensor& tensor) {
    require_dtype(backend_, tensor.dtype());
    has_cuts |= !node_of(tensor).buffer && is_cut(node_of(tensor));
  });
  if (has_cuts && most_forks > 0)
    fork_ = ForkedPlan::make(computation, device, tier, fuse, most_forks - 1);
  if (fork_) return;
  if (has_cuts) stages_ = std::make_unique<PartitionedPlan>(computation, device, tier, fuse);
  program_ = std::make_shared<const compiler::Program>(
      compiler::compile(computation, target_for(backend_, tier), fuse));
}

Plan::~Plan() = default;

const compiler::Program& Plan::program() const {
  return fork_ ? fork_->larger_branch().program() : *program_;
}

Executable& Plan::executable() {
  if (fork_) return fork_->larger_branch().executable();
  if (!executable_) executable_ = backend_.prepare(program_, tier_);
  return *executable_;
}

void Plan::prepare() {
  if (fork_ || executable_) return;
  if (stages_) stages_->prepare();
  // A program that does not fit may give way to one that recomputes.
  const bool fits = backend_.has_room(layout().output_bytes + layout().arena_bytes);
  if (parts_.empty() && fits) executable();
}

void Plan::make_room(std::uint64_t other_bytes) {
  if (fork_) {
    fork_->make_room(other_bytes);
    return;
  }
  compiler::Program fitted = fit_or_refuse(*program_, backend_, other_bytes);
  if (fitted.arena_bytes() == program_->arena_bytes()) return;
  program_ = std::make_shared<const compiler::Program>(std::move(fitted));
  executable_.reset();
  written_until_.clear();
  layout_ = {};
}

const Plan::Layout& Plan::layout() {
  const std::uint64_t binding = program_->symbols ? program_->symbols->binding() : 1;
  if (std::exchange(layout_.binding, binding) == binding) return layout_;
  layout_.offsets.clear();
  for (const compiler::ProgramBuffer& buffer : program_->buffers) {
    layout_.offsets.push_back(buffer.offset_bytes.current());
  }
  layout_.output_bytes = bytes_in_role(*program_, Role::Output);
  layout_.arena_bytes = std::max(layout_.arena_bytes, program_->arena_bytes());
  return layout_;
}

void Plan::place_temporaries(std::span<Placement> placements, std::size_t input_count,
                             Buffer& arena) const {
  for (std::size_t id = input_count; id < placements.size(); ++id) {
    if (placements[id].buffer != nullptr) continue;
    const compiler::BufferId lender = program_->buffers[id].lender;
    placements[id] = lender < 0 ? Placement{&arena} : placements[lender];
    placements[id].offset_bytes += layout_.offsets[id];
  }
}

void Plan::reserve_arena() {
  if (program_) layout();
}

void Plan::require_room() {
  const auto fits = [&] { return backend_.has_room(layout().output_bytes + layout().arena_bytes); };
  if (fits()) return;
  layout_ = {};
  if (fits()) return;
  const std::uint64_t held_bytes = backend_.memory_stats().current_bytes;
  const std::uint64_t own_bytes =
      bytes_in_role(*program_, Role::Input) + bytes_in_role(*program_, Role::State);
  make_room(held_bytes - std::min(held_bytes, own_bytes));
}

Buffers Plan::run(Buffers inputs, std::span<const Placement> last_inputs,
                  std::span<const Placement> first_outputs, EarlyRead* early) {
  if (fork_) return fork_->run(std::move(inputs), last_inputs, first_outputs);
  Buffers buffers = std::move(inputs);
  std::vector<Placement> placements(program_->buffers.size());
  auto next = placements.begin();
  for (const std::shared_ptr<Buffer>& buffer : buffers) (next++)->buffer = buffer.get();
  next = std::ranges::copy(last_inputs, next).out;
  if (stages_) {
    prepare();
    buffers.resize(next - placements.begin());
    for (std::shared_ptr<Buffer>& added : stages_->run({placements.begin(), next})) {
      (next++)->buffer = buffers.emplace_back(std::move(added)).get();
    }
  }
  const std::size_t input_count = next - placements.begin();
  require_room();

  const std::vector<compiler::ProgramBuffer>& declared = program_->buffers;
  placements.resize(declared.size());
  auto id = program_->outputs.begin();
  for (const Placement& place : first_outputs) placements[*id++] = place;
  Buffers outputs(program_->outputs.end() - id);
  for (std::shared_ptr<Buffer>& output : outputs) {
    const bool is_state = declared[*id].role == Role::State;
    output = is_state ? std::move(buffers[*id]) : backend_.allocate(declared[*id].size_bytes());
    placements[*id++].buffer = output.get();
  }

  if (guard_scopes > 0) {
    run_guarded(placements);
    return outputs;
  }
  const std::shared_ptr<Buffer> arena = backend_.allocate(layout().arena_bytes);
  place_temporaries(placements, input_count, *arena);
  early != nullptr ? start_for(*early, placements) : start(placements);
  return outputs;
}

void Plan::run_at(std::span<const Placement> inputs, std::span<const Placement> outputs,
                  const std::function<void(std::size_t)>& on_started) {
  const std::vector<compiler::ProgramBuffer>& declared = program_->buffers;
  std::vector<Placement> placements(inputs.begin(), inputs.end());
  const Buffers added = stages_ ? stages_->run(inputs) : Buffers();
  for (const std::shared_ptr<Buffer>& buffer : added) placements.push_back({buffer.get()});
  const std::shared_ptr<Buffer> arena = backend_.allocate(layout().arena_bytes);
  const std::size_t input_count = placements.size();
  placements.resize(declared.size());
  for (std::size_t place = 0; place < outputs.size(); ++place) {
    placements[program_->outputs[place]] = outputs[place];
  }
  place_temporaries(placements, input_count, *arena);
  if (parts_.empty()) start(placements);
  for (std::size_t number = 0; number < parts_.size(); ++number) {
    Part& part = parts_[number];
    if (!part.executable) part.executable = backend_.prepare(part.program, tier_);
    start(*part.program, *part.executable, placements);
    if (number + 1 < parts_.size()) on_started(number);
  }
}

// Dividing the finished program keeps its fusion, its layouts and its arena.
void Plan::divide(const std::vector<std::size_t>& group_sizes) {
  const std::vector<compiler::Launch>& launches = program_->launches;
  const std::vector<std::size_t> written_until = find_last_writes(*program_);
  std::ptrdiff_t begin = 0;
  const auto add_part = [&](std::ptrdiff_t end) {
    compiler::Program part{program_->buffers,
                           {launches.begin() + begin, launches.begin() + end},
                           program_->outputs,
                           program_->arena_size,
                           program_->symbols};
    parts_.push_back({std::make_shared<const compiler::Program>(std::move(part))});
    begin = end;
  };
  auto output = program_->outputs.begin();
  for (const std::size_t size : group_sizes) {
    std::ptrdiff_t end = begin;
    for (std::size_t i = 0; i < size; ++i)
      end = std::max(end, static_cast<std::ptrdiff_t>(written_until[*output++]));
    add_part(end);
  }
  add_part(std::ssize(launches));
}

std::size_t Plan::launches_until(std::size_t group) const {
  std::size_t count = 0;
  for (std::size_t part = 0; part <= group; ++part) count += parts_[part].program->launches.size();
  return count;
}

std::int64_t Plan::launch_count() const {
  if (fork_) return fork_->launch_count();
  return std::ssize(program_->launches) + (stages_ ? stages_->launch_count() : 0);
}

std::uint64_t Plan::peak_bytes() const {
  if (fork_) return fork_->peak_bytes();
  // The last program's outputs and arena are allocated only when the stages are over.
  return std::max(compiler::peak_bytes(*program_),
                  stages_ ? stages_->input_bytes() + stages_->peak_bytes() : 0);
}

std::uint64_t Plan::scratch_bytes() const {
  return program_->arena_bytes() + (stages_ ? stages_->peak_bytes() : 0);
}

std::string Plan::describe() const {
  if (fork_) return fork_->describe();
  return (stages_ ? stages_->describe() : "") + compiler::to_string(*program_);
}

void Plan::start(std::span<const Placement> placements) {
  start(*program_, executable(), placements);
}

void Plan::start(const compiler::Program& program, Executable& ready,
                 std::span<const Placement> placements) {
  if (log_enabled(LogLevel::Kernels)) log_launches(backend_, program);
  if (ProfilerAccess::any_running()) {
    ProfilerAccess::run_and_record(backend_, program, ready, placements);
  } else if (is_gentle()) {
    start_gently(backend_, [&] { ready.run(placements); });
  } else {
    ready.run(placements);
  }
}

void Plan::start_for(EarlyRead& early, std::span<const Placement> placements) {
  if (ProfilerAccess::any_running() || is_gentle()) return start(placements);
  if (log_enabled(LogLevel::Kernels)) log_launches(backend_, *program_);
  if (written_until_.empty()) written_until_ = find_last_writes(*program_);
  early.start(executable(), *program_, placements, written_until_);
}

void Plan::run_guarded(std::span<const Placement> given) {
  const std::vector<compiler::ProgramBuffer>& declared = program_->buffers;
  Buffers guarded(declared.size());
  std::vector<Placement> placements(given.begin(), given.end());
  for (std::size_t id = 0; id < declared.size(); ++id) {
    if (declared[id].role == Role::Input) continue;
    const std::uint64_t size_bytes = declared[id].size_bytes();
    guarded[id] = backend_.allocate(size_bytes + 2 * kGuardBytes);
    backend_.write({guarded[id].get()}, std::vector(guarded[id]->size_bytes(), kGuardByte));
    placements[id] = {guarded[id].get(), kGuardBytes};
    if (declared[id].role == Role::State) backend_.copy(given[id], placements[id], size_bytes);
  }
  start(placements);
  for (std::size_t id = 0; id < declared.size(); ++id) {
    if (!guarded[id]) continue;
    check_guards(backend_, *guarded[id], id);
    if (given[id].buffer != nullptr) {
      backend_.copy(placements[id], given[id], declared[id].size_bytes());
    }
  }
}

void require_dtype(const Backend& backend, DType dtype) {
  if (backend.supports(dtype)) return;
  throw TypeError(text("{} has no {}; convert to float32, or use the device \"cpu\"",
                       backend.info().id, to_string(dtype)));
}

GuardedAllocations::GuardedAllocations() { ++guard_scopes; }
GuardedAllocations::~GuardedAllocations() { --guard_scopes; }

}  // namespace winesap
