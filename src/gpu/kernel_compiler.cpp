#include "gpu/kernel_compiler.hpp"

#include <algorithm>
#include <chrono>
#include <thread>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "gpu/launch_blocking.hpp"
#include "platform/processor.hpp"
#include "support/environment.hpp"
#include "support/parallel.hpp"
#include "support/stopwatch.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"

namespace winesap::gpu {
namespace {

using SharedPipeline = std::shared_ptr<const Pipeline>;

/// A specialized kernel seldom serves another plan, and each plan keeps its own alive.
constexpr std::size_t kCachedGenericPipelines = 2048;
constexpr std::size_t kCachedSpecializedPipelines = 256;

/// Slow cores help too, as no task waits for another.
std::size_t compiling_threads() {
  const Processor& chip = processor();
  if (chip.usable_cores < chip.fast_cores) return chip.usable_cores;
  return std::max(std::thread::hardware_concurrency(), 1U);
}

/// A compiler may only have been out of order for a moment, so such a kernel is tried again.
bool was_refused(const std::shared_future<SharedPipeline>& pipeline) {
  if (pipeline.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return false;
  try {
    pipeline.get();
    return false;
  } catch (...) {
    return true;
  }
}

SharedPipeline compile_kernel(Driver& driver, const ir::Kernel& kernel, const std::string& name) {
  const KernelAnnouncement announcement(kCompilingKernel, name);
  const Stopwatch stopwatch;
  ++compiled_kernel_count();
  SharedPipeline pipeline = driver.compile(kernel);
  if (log_enabled(LogLevel::Kernels)) {
    log_line(LogLevel::Kernels, text("compiled a {} of {} instructions in {:.1f} ms", kernel.name,
                                     kernel.instructions.size(), stopwatch.seconds() * 1e3));
  }
  return pipeline;
}

/// The task drops the instructions when it has run.
std::pair<TaskQueue::Task, std::shared_future<SharedPipeline>> compiling_task(Driver& driver,
                                                                              ReadyKernel& ready) {
  const auto result = std::make_shared<std::promise<SharedPipeline>>();
  const std::size_t length = ready.launch.kernel.instructions.size();
  auto compile = [&driver, result, kernel = std::move(ready.launch.kernel), name = ready.name] {
    try {
      result->set_value(compile_kernel(driver, kernel, name));
    } catch (...) {
      result->set_exception(std::current_exception());
    }
  };
  return {{length, std::move(compile)}, result->get_future().share()};
}

}  // namespace

ReadyKernel PendingKernel::finish() {
  try {
    kernel_.pipeline = pipeline_.get();
  } catch (const DeviceError& error) {
    kernel_.failure = error.what();
  }
  return std::move(kernel_);
}

std::string name_kernel(std::span<const compiler::Group> groups,
                        const std::optional<kernels::Tiling>& tiling) {
  return join(groups, " + ", compiler::summarize) +
         (tiling ? " in tiles of " + to_string(*tiling) : "");
}

KernelCompiler::KernelCompiler(Driver& driver)
    : driver_(driver),
      generic_pipelines_(kCachedGenericPipelines),
      specialized_pipelines_(kCachedSpecializedPipelines),
      queue_(compiling_threads()) {}

// The kernels are written before this returns, as that needs the sizes that are bound now.
std::vector<PendingKernel> KernelCompiler::start(std::span<const kernels::Request> requests) {
  std::vector<PendingKernel> pending(requests.size());
  std::vector<std::string> keys(requests.size());
  const auto write = [&](std::size_t place) {
    ReadyKernel& kernel = pending[place].kernel_;
    kernel.launch = kernels::write_kernel(requests[place]);
    keys[place] = ir::serialize(kernel.launch.kernel);
    if (is_launch_blocking())
      kernel.name = name_kernel(requests[place].groups, kernel.launch.tiling);
  };
  // Starting threads takes longer than writing a few kernels.
  run_side_by_side(requests.size(), write, std::min(requests.size() / 4, compiling_threads()));

  std::vector<TaskQueue::Task> tasks;
  // There may be more of them than a cache holds.
  std::unordered_map<std::string_view, Future> found;
  for (std::size_t place = 0; place < pending.size(); ++place) {
    Future& pipeline = found[keys[place]];
    if (!pipeline.valid()) {
      const bool is_specialized = requests[place].tier == Tier::Specialized;
      Future& cached =
          (is_specialized ? specialized_pipelines_ : generic_pipelines_).insert(keys[place], {});
      if (!cached.valid() || was_refused(cached))
        std::tie(tasks.emplace_back(), cached) = compiling_task(driver_, pending[place].kernel_);
      pipeline = cached;
    }
    pending[place].pipeline_ = pipeline;
    pending[place].kernel_.launch.kernel = {};
  }
  if (is_launch_blocking()) {
    for (const TaskQueue::Task& task : tasks) task.run();
  } else {
    queue_.add(std::move(tasks));
  }
  return pending;
}

}  // namespace winesap::gpu
