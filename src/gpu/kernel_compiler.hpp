/// From requests to pipelines. Kernels are written side by side, and those that are new are
/// compiled in the background, so that the programs of one step share the cores.
#pragma once

#include <future>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "gpu/kernels/launch.hpp"
#include "support/recent_cache.hpp"
#include "support/task_queue.hpp"

namespace winesap::gpu {

/// A kernel that is ready to run. Its instructions have been dropped.
struct ReadyKernel {
  kernels::LaunchKernel launch;
  /// Null if the driver refused the kernel, for the reason in `failure`.
  std::shared_ptr<const Pipeline> pipeline;
  std::string failure;
  /// Empty unless launches are blocking.
  std::string name;
};

/// A kernel that the driver may still be compiling.
class PendingKernel {
 public:
  /// Waits for the driver. It may be called once.
  ReadyKernel finish();

 private:
  friend class KernelCompiler;

  ReadyKernel kernel_;
  /// A refusal is a DeviceError.
  std::shared_future<std::shared_ptr<const Pipeline>> pipeline_;
};

/// As the profiler and error messages give it.
std::string name_kernel(std::span<const compiler::Group> groups,
                        const std::optional<kernels::Tiling>& tiling);

class KernelCompiler {
 public:
  /// The driver must outlive it.
  explicit KernelCompiler(Driver& driver);

  std::vector<PendingKernel> start(std::span<const kernels::Request> requests);

 private:
  using Future = std::shared_future<std::shared_ptr<const Pipeline>>;

  Driver& driver_;
  RecentCache<Future> generic_pipelines_;
  RecentCache<Future> specialized_pipelines_;
  /// Last, so that its destructor has waited for the tasks before the others run.
  TaskQueue queue_;
};

}  // namespace winesap::gpu
