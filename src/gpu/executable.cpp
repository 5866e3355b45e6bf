#include "gpu/executable.hpp"

#include <deque>
#include <new>

#include "backend/interruptible_launches.hpp"
#include "platform/environment.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"

namespace winesap::gpu {
namespace {

/// A guess that is right within a few times, which is enough to size submissions.
double guess_seconds(const kernels::Machine& machine, const compiler::Launch& launch) {
  constexpr double kLaunchSeconds = 3e-6;
  constexpr double kProductsPerUnitSecond = 1e11;
  constexpr double kExpressionsPerUnitSecond = 1e10;
  double unit_seconds = 0;
  for (const compiler::Group& group : launch.groups) {
    const auto points = static_cast<double>(point_count(group));
    if (group.anchor == compiler::Anchor::Matmul) {
      unit_seconds += points / kProductsPerUnitSecond;
    } else if (group.anchor == compiler::Anchor::Native) {
      unit_seconds += points * group.native.cost_per_point / kProductsPerUnitSecond;
    } else {
      unit_seconds +=
          points * static_cast<double>(group.expressions.size()) / kExpressionsPerUnitSecond;
    }
  }
  // A software device's units are a CPU's cores.
  const double slowness = machine.unrolls ? 1 : 100;
  return slowness * (kLaunchSeconds + unit_seconds / machine.capabilities.compute_units);
}

}  // namespace

GpuExecutable::GpuExecutable(Engine& engine, std::shared_ptr<const compiler::Program> program,
                             Tier tier, std::span<const std::optional<kernels::Tiling>> tilings)
    : engine_(engine),
      plain_machine_(engine.machine().without_variants()),
      program_(std::move(program)),
      interruptible_launches_(find_interruptible_launches(*program_, 0).count) {
  for (const compiler::Launch& launch : program_->launches) {
    const auto tiling = tilings.empty() ? std::nullopt : tilings[requests_.size()];
    requests_.push_back({&engine.machine(), program_->buffers, launch.groups, tier, tiling});
    estimated_seconds_.push_back(guess_seconds(engine.machine(), launch));
  }
  make_kernels();
}

// A forked child must not release what its parent's driver made.
GpuExecutable::~GpuExecutable() {
  if (fork_depth_ != fork_depth()) new (std::nothrow) std::vector(std::move(kernels_));
}

void GpuExecutable::make_kernels() {
  kernels_ = engine_.make_ready(requests_);
  for (std::size_t launch = 0; launch < kernels_.size(); ++launch) {
    if (!kernels_[launch].pipeline) simplify(launch);
  }
  fault_count_ = engine_.fault_count();
}

void GpuExecutable::catch_up_with_faults(std::span<const Placement> placements) {
  if (engine_.fault_count() == 0) return;
  for (const Placement& placement : placements) GpuBuffer::require_kept(placement);
  if (fault_count_ != engine_.fault_count()) make_kernels();
}

void GpuExecutable::simplify(std::size_t launch) {
  const std::string name = name_of(launch);
  const std::string failure = kernels_[launch].failure;
  kernels::Request& request = requests_[launch];
  request.machine = &plain_machine_;
  request.tiling.reset();
  kernels_[launch] = std::move(engine_.make_ready({&request, 1})[0]);
  if (!kernels_[launch].pipeline) throw DeviceError(failure);
  log_line(LogLevel::Warning,
           text("{} runs a simpler, slower kernel for {}, as the first choice did not compile: {}",
                engine_.info().id, name, failure));
}

void GpuExecutable::find_regions(const ReadyKernel& kernel, std::span<const Placement> placements,
                                 std::vector<Region>& regions) {
  regions.clear();
  for (const compiler::BufferId id : kernel.launch.buffers) {
    regions.push_back(GpuBuffer::region_of(placements[id]));
  }
}

void GpuExecutable::run(std::span<const Placement> placements) {
  catch_up_with_faults(placements);
  for (std::size_t launch = 0; launch < kernels_.size(); ++launch) {
    find_regions(kernels_[launch], placements, regions_);
    engine_.dispatch(kernels_[launch], regions_,
                     {program_->launches[launch].barrier, estimated_seconds_[launch],
                      launch < interruptible_launches_});
  }
  engine_.submit_if_due();
}

std::vector<LaunchTime> GpuExecutable::profile(std::span<const Placement> placements) {
  catch_up_with_faults(placements);
  std::vector<std::vector<Region>> regions(kernels_.size());
  std::deque<std::vector<std::uint32_t>> parameters;
  std::vector<Dispatch> dispatches;
  for (std::size_t number = 0; number < kernels_.size(); ++number) {
    const kernels::LaunchKernel& launch = kernels_[number].launch;
    find_regions(kernels_[number], placements, regions[number]);
    for (std::uint32_t turn = 0; turn < launch.turns; ++turn) {
      parameters.push_back(launch.parameters);
      if (launch.turns > 1) parameters.back()[launch.turn_parameter] = turn;
      dispatches.push_back({kernels_[number].pipeline.get(), regions[number], parameters.back(), 0,
                            launch.group_count});
    }
  }
  const std::vector<double> seconds = engine_.driver().time(dispatches);
  auto next = seconds.begin();
  std::vector<LaunchTime> times;
  for (std::size_t number = 0; number < kernels_.size(); ++number) {
    times.push_back({name_of(number)});
    for (std::uint32_t turn = 0; turn < kernels_[number].launch.turns; ++turn) {
      times.back().seconds += *next++;
    }
  }
  return times;
}

std::string GpuExecutable::name_of(std::size_t launch) const {
  const std::optional<kernels::Tiling>& tiling = kernels_[launch].launch.tiling;
  return join(program_->launches[launch].groups, " + ", compiler::summarize) +
         (tiling ? " in tiles of " + to_string(*tiling) : "");
}

std::string GpuExecutable::describe_kernels() const {
  std::string description;
  for (std::size_t launch = 0; launch < kernels_.size(); ++launch) {
    const kernels::LaunchKernel written = kernels::write_kernel(requests_[launch]);
    description += text("// launch {}: {}, {} groups\n{}\n", launch, name_of(launch),
                        written.group_count, engine_.driver().describe(written.kernel));
  }
  return description;
}

}  // namespace winesap::gpu
