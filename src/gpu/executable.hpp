/// A program as kernels on a GPU. Those of a symbolic program serve all its sizes.
#pragma once

#include "backend/distinct_work.hpp"
#include "gpu/engine.hpp"
#include "gpu/tuning.hpp"

namespace winesap::gpu {

class GpuExecutable final : public FetchingExecutable {
 public:
  GpuExecutable(Engine& engine, Tuner& tuner, std::shared_ptr<const compiler::Program> program,
                Tier tier);
  ~GpuExecutable() override;

  void run(std::span<const Placement> placements) override;
  Delivery run_and_fetch(std::span<const Placement> placements, std::size_t launches,
                         std::span<const Fetch> fetches) override;
  std::vector<LaunchTime> profile(std::span<const Placement> placements) override;
  std::string describe_kernels() const override;

 private:
  /// A guess at a launch's time that is right within a few times, which is enough to size
  /// submissions.
  struct Duration {
    Duration(const kernels::Machine& machine, std::span<const compiler::Group> groups);
    void bind(CurrentSizes& current);

    double launch_seconds = 0;
    /// For each group: its points, and the seconds that one takes.
    std::vector<std::pair<Size, double>> work;
    double seconds = 0;
  };

  /// Waits for those that were started, or else makes them anew.
  void make_kernels();
  /// Sets every kernel's parameters, grid and duration for the call in progress.
  void bind_sizes();
  /// Makes the kernels fit for a run with the sizes of the call in progress. Once the device has
  /// been opened anew, old kernels and old buffers must not reach it.
  void catch_up(std::span<const Placement> placements);
  /// Replaces a kernel that did not compile by one with no variants.
  void simplify(std::size_t work);
  /// Counts this run, and tunes the costliest matmul that is left if the time has come.
  void tune_if_due();
  void tune(std::size_t work);
  void dispatch(std::span<const Placement> placements, std::size_t begin, std::size_t end);
  void find_regions(std::size_t launch, std::span<const Placement> placements,
                    std::vector<Region>& regions) const;
  std::string name_of(std::size_t work) const;

  Engine& engine_;
  Tuner& tuner_;
  kernels::Machine plain_machine_;
  std::shared_ptr<const compiler::Program> program_;
  std::size_t interruptible_launches_;
  DistinctWork works_;
  /// One for each launch.
  std::vector<DistinctWork::Use> uses_;
  /// These three have an entry for each of `works_`.
  std::vector<kernels::Request> requests_;
  std::vector<ReadyKernel> kernels_;
  std::vector<Duration> durations_;
  /// The kernels, from when they are started until the first run waits for them.
  std::vector<PendingKernel> pending_;
  /// The matmuls that no run has tuned, and this one still may.
  std::vector<std::size_t> untuned_;
  /// Counted while there are any.
  std::int64_t run_count_ = 0;
  double running_seconds_ = 0;
  double last_run_time_ = 0;
  /// By the estimates, for the sizes that are bound.
  double program_seconds_ = 0;
  CurrentSizes current_;
  std::vector<Region> regions_;
  /// The engine's, when the kernels were started.
  int fault_count_ = 0;
  bool has_kernels_ = false;
  int fork_depth_ = fork_depth();
};

}  // namespace winesap::gpu
