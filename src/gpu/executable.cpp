#include "gpu/executable.hpp"

#include <algorithm>
#include <deque>
#include <new>
#include <numeric>
#include <utility>

#include "backend/interruptible_launches.hpp"
#include "support/environment.hpp"
#include "support/interruption.hpp"
#include "support/parallel.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"

namespace winesap::gpu {

GpuExecutable::Duration::Duration(const kernels::Machine& machine,
                                  std::span<const compiler::Group> groups) {
  const Profile::Submissions& rates = machine.profile.submissions;
  launch_seconds = rates.launch_seconds;
  for (const compiler::Group& group : groups) {
    double unit_seconds =
        static_cast<double>(group.expressions.size()) / rates.expressions_per_core_second;
    if (group.anchor == compiler::Anchor::Matmul) {
      unit_seconds = 1 / rates.products_per_core_second;
    } else if (group.anchor == compiler::Anchor::Native) {
      unit_seconds = group.native.cost_per_point / rates.products_per_core_second;
    }
    work.emplace_back(point_count(group), unit_seconds / machine.capabilities.compute_units);
  }
}

void GpuExecutable::Duration::bind(CurrentSizes& current) {
  seconds = launch_seconds;
  for (const auto& [points, point_seconds] : work)
    seconds += static_cast<double>(current(points)) * point_seconds;
}

GpuExecutable::GpuExecutable(Engine& engine, Tuner& tuner,
                             std::shared_ptr<const compiler::Program> program, Tier tier)
    : engine_(engine),
      tuner_(tuner),
      plain_machine_(engine.machine().without_variants()),
      program_(std::move(program)),
      interruptible_launches_(find_interruptible_launches(*program_, 0).count),
      works_(program_->buffers) {
  for (const compiler::Launch& launch : program_->launches) {
    const std::size_t number = uses_.emplace_back(works_.add(launch.groups)).work;
    if (number < requests_.size()) continue;
    const Work& work = works_[number];
    requests_.push_back({&engine.machine(), work.buffers, work.groups, tier});
    durations_.emplace_back(engine.machine(), work.groups);
    const bool is_matmul = work.groups[0].anchor == compiler::Anchor::Matmul;
    if (is_matmul && tier == Tier::Specialized && tuner.mode() != Tuner::Mode::Off)
      untuned_.push_back(number);
  }
  const auto recall = [&](std::size_t place) {
    kernels::Request& matmul = requests_[untuned_[place]];
    matmul.tiling = tuner.recall(matmul);
  };
  // Each is a look at the disk, and a winner that is found there is checked against all tilings.
  run_side_by_side(untuned_.size(), recall, untuned_.size() / 8);
  std::erase_if(untuned_, [&](std::size_t work) { return requests_[work].tiling.has_value(); });
  pending_ = engine.compiler().start(requests_);
  fault_count_ = engine.fault_count();
  if (tuner.mode() != Tuner::Mode::Full) return;
  catch_up({});
  while (!untuned_.empty()) {
    check_for_interruption();
    tune(untuned_.back());
  }
}

// A forked child must not release what its parent's driver made.
GpuExecutable::~GpuExecutable() {
  if (fork_depth_ != fork_depth())
    new (std::nothrow) std::pair(std::move(kernels_), std::move(pending_));
}

void GpuExecutable::make_kernels() {
  has_kernels_ = false;
  std::vector<PendingKernel> started = std::exchange(pending_, {});
  if (std::exchange(fault_count_, engine_.fault_count()) != engine_.fault_count() ||
      started.empty())
    started = engine_.compiler().start(requests_);
  kernels_.clear();
  for (PendingKernel& kernel : started) kernels_.push_back(kernel.finish());
  for (std::size_t work = 0; work < kernels_.size(); ++work) {
    if (!kernels_[work].pipeline && requests_[work].tiling) {
      // Unlike the plainest kernel, the untuned one gives the same bits.
      requests_[work].tiling.reset();
      kernels_[work] = std::move(engine_.make_ready({&requests_[work], 1})[0]);
    }
    if (!kernels_[work].pipeline) simplify(work);
  }
  has_kernels_ = true;
}

void GpuExecutable::bind_sizes() {
  for (ReadyKernel& kernel : kernels_) kernel.launch.bind(current_);
  for (Duration& duration : durations_) duration.bind(current_);
  program_seconds_ = 0;
  for (const DistinctWork::Use& use : uses_) program_seconds_ += durations_[use.work].seconds;
}

void GpuExecutable::catch_up(std::span<const Placement> placements) {
  if (engine_.fault_count() > 0) {
    for (const Placement& placement : placements) GpuBuffer::require_kept(placement);
  }
  const bool needs_kernels = !has_kernels_ || fault_count_ != engine_.fault_count();
  if (needs_kernels) make_kernels();
  if (current_.follow(program_->symbols.get()) || needs_kernels) bind_sizes();
}

void GpuExecutable::simplify(std::size_t work) {
  const std::string name = name_of(work);
  const std::string failure = kernels_[work].failure;
  kernels::Request request = requests_[work];
  request.machine = &plain_machine_;
  kernels_[work] = std::move(engine_.make_ready({&request, 1})[0]);
  if (!kernels_[work].pipeline) throw DeviceError(failure);
  requests_[work] = request;
  std::erase(untuned_, work);
  log_line(LogLevel::Warning,
           text("{} runs a simpler, slower kernel for {}, as the first choice did not compile: {}",
                engine_.info().id, name, failure));
}

void GpuExecutable::tune_if_due() {
  const double now = tuner_.now();
  // A pause, as between a notebook's cells, is no running.
  const double longest_gap = 1 + 4 * program_seconds_;
  const double gap = now - std::exchange(last_run_time_, now);
  if (run_count_++ > 0) running_seconds_ += std::min(gap, longest_gap);
  if (running_seconds_ < Tuner::kPatienceSeconds || !tuner_.is_rested(now)) return;

  std::vector<double> seconds(kernels_.size());
  for (const DistinctWork::Use& use : uses_) seconds[use.work] += durations_[use.work].seconds;
  const std::size_t costliest =
      std::ranges::max(untuned_, {}, [&](std::size_t work) { return seconds[work]; });
  const double share = seconds[costliest] * static_cast<double>(run_count_) / running_seconds_;
  // A device that has failed before is spared work that it can do without.
  if (share >= Tuner::kLeastShare && engine_.fault_count() == 0) {
    tune(costliest);
  } else {
    untuned_.clear();
  }
}

void GpuExecutable::tune(std::size_t work) {
  std::erase(untuned_, work);
  std::optional<ReadyKernel> faster =
      tuner_.tune(requests_[work], kernels_[work], durations_[work].seconds);
  if (!faster) return;
  kernels_[work] = std::move(*faster);
  requests_[work].tiling = kernels_[work].launch.tiling;
  kernels_[work].launch.bind(current_);
}

void GpuExecutable::find_regions(std::size_t launch, std::span<const Placement> placements,
                                 std::vector<Region>& regions) const {
  const DistinctWork::Use& use = uses_[launch];
  regions.clear();
  for (const compiler::BufferId id : kernels_[use.work].launch.buffers) {
    regions.push_back(GpuBuffer::region_of(placements[use.buffers[id]]));
  }
}

void GpuExecutable::dispatch(std::span<const Placement> placements, std::size_t begin,
                             std::size_t end) {
  for (std::size_t launch = begin; launch < end; ++launch) {
    const std::size_t work = uses_[launch].work;
    find_regions(launch, placements, regions_);
    engine_.dispatch(kernels_[work], regions_,
                     {program_->launches[launch].barrier, durations_[work].seconds,
                      launch < interruptible_launches_});
  }
}

void GpuExecutable::run(std::span<const Placement> placements) {
  catch_up(placements);
  if (!untuned_.empty()) tune_if_due();
  dispatch(placements, 0, uses_.size());
  engine_.submit_if_due();
}

Delivery GpuExecutable::run_and_fetch(std::span<const Placement> placements, std::size_t launches,
                                      std::span<const Fetch> fetches) {
  catch_up(placements);
  if (!untuned_.empty()) tune_if_due();
  dispatch(placements, 0, launches);
  Delivery delivery = engine_.fetch(fetches);
  dispatch(placements, launches, uses_.size());
  engine_.submit_if_due();
  return delivery;
}

std::vector<LaunchTime> GpuExecutable::profile(std::span<const Placement> placements) {
  catch_up(placements);
  std::vector<std::vector<Region>> regions(uses_.size());
  std::deque<std::vector<std::uint32_t>> parameters;
  std::vector<Dispatch> dispatches;
  for (std::size_t number = 0; number < uses_.size(); ++number) {
    const ReadyKernel& kernel = kernels_[uses_[number].work];
    const kernels::LaunchKernel& launch = kernel.launch;
    find_regions(number, placements, regions[number]);
    for (std::uint32_t iteration = 0; iteration < launch.iterations; ++iteration) {
      parameters.push_back(launch.parameters);
      if (launch.iteration_parameter) parameters.back()[*launch.iteration_parameter] = iteration;
      dispatches.push_back(
          {kernel.pipeline.get(), regions[number], parameters.back(), 0, launch.group_count});
    }
  }
  const std::vector<double> seconds = engine_.driver().time(dispatches);
  auto next = seconds.begin();
  std::vector<LaunchTime> times;
  for (const DistinctWork::Use& use : uses_) {
    const auto end = next + kernels_[use.work].launch.iterations;
    times.push_back({name_of(use.work), std::accumulate(next, end, 0.0)});
    next = end;
  }
  return times;
}

std::string GpuExecutable::name_of(std::size_t work) const {
  return name_kernel(works_[work].groups, kernels_[work].launch.tiling);
}

std::string GpuExecutable::describe_kernels() const {
  std::string description;
  for (std::size_t launch = 0; launch < uses_.size(); ++launch) {
    const std::size_t work = uses_[launch].work;
    const kernels::LaunchKernel written = kernels::write_kernel(requests_[work]);
    description += text("// launch {}: {}, {} threadgroups\n{}\n", launch,
                        name_kernel(works_[work].groups, written.tiling), written.group_count,
                        engine_.driver().describe(written.kernel));
  }
  return description;
}

}  // namespace winesap::gpu
