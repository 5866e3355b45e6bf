/// A program as kernels on a GPU.
#pragma once

#include "gpu/engine.hpp"

namespace winesap::gpu {

class GpuExecutable final : public Executable {
 public:
  /// `tilings` has an entry for each launch, or none at all. They replace those of the estimate.
  GpuExecutable(Engine& engine, std::shared_ptr<const compiler::Program> program, Tier tier,
                std::span<const std::optional<kernels::Tiling>> tilings = {});
  ~GpuExecutable() override;

  void run(std::span<const Placement> placements) override;
  std::vector<LaunchTime> profile(std::span<const Placement> placements) override;
  std::string describe_kernels() const override;

 private:
  void make_kernels();
  /// Once the device has been opened anew, old kernels and old buffers must not reach it.
  void catch_up_with_faults(std::span<const Placement> placements);
  /// Replaces a kernel that did not compile by one with no variants.
  void simplify(std::size_t launch);
  void find_regions(const ReadyKernel& kernel, std::span<const Placement> placements,
                    std::vector<Region>& regions);
  std::string name_of(std::size_t launch) const;

  Engine& engine_;
  kernels::Machine plain_machine_;
  std::shared_ptr<const compiler::Program> program_;
  std::size_t interruptible_launches_;
  /// These three have an entry for each launch.
  std::vector<kernels::Request> requests_;
  std::vector<ReadyKernel> kernels_;
  std::vector<double> estimated_seconds_;
  std::vector<Region> regions_;
  /// The engine's, when the kernels were made.
  int fault_count_ = 0;
  int fork_depth_ = fork_depth();
};

}  // namespace winesap::gpu
